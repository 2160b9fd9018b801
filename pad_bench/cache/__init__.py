"""The cache folder. Anything in it can be made again, so a missing or damaged entry is no error."""
