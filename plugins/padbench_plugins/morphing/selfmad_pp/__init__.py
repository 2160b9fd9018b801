"""SelfMAD++ (Ivanovska, Todorov, Peer and Štruc, Information Fusion 127, 2026).

It trains as SelfMAD does, but fuses CLIP with a CNN that also segments the bona fide face.
"""
