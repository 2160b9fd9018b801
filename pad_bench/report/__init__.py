"""Presents results: as tables and notes, as tidy rows, as plots and as a static site."""
