"""MAD-DDPM (Ivanovska and Štruc, IWBF 2023).

Two diffusion models learn to denoise bona fide faces: one their pixels, and one their features.
An image that they restore badly is taken for a morph.
"""
