"""Stores and finds the records and raw scores of jobs. docs/results.md describes the format."""
