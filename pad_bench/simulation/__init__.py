"""Simulated attacks: a portrait, then materials laid over regions, then a camera.

They exercise a pipeline. They say nothing of how a detector does on real attacks.
"""
