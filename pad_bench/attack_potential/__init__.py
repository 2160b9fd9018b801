"""Measures how readily face recognisers accept morphs, for `padbench vulnerability`."""
