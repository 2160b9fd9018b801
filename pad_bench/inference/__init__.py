"""Applies a trained model to images: the scoring loop, and loading a stored run's models."""
