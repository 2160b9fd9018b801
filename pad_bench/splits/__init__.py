"""Divides a dataset into folds as a protocol says, and checks them for leaks. See `folds.py`."""
