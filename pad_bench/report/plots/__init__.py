"""Plots. These modules import matplotlib, which is slow, so import them only when needed."""
