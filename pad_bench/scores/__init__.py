"""Reads and writes the score files of padbench and of other tools. See docs/evaluating.md."""
