"""Simulates attacks: it lays materials over regions of a portrait, then applies a camera model.

Simulated attacks exercise a pipeline. They say nothing of how a detector does on real attacks.
The two functions that this package exports are public. Its modules are internal.
"""

from pad_bench.simulation.generated import drawn_attacks, drawn_morphs

__all__ = ["drawn_attacks", "drawn_morphs"]
