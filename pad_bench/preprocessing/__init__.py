"""Turns a sample's file into the face crops that a detector sees. Start at `pipeline.py`."""
