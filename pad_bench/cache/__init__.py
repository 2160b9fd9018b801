"""Reads and writes the cache folder.

Everything in it can be computed again, so a missing or damaged entry is not an error.
"""
