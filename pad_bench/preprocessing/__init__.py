"""From a sample's file to the face crops that a detector sees. Start at `pipeline.py`."""
