"""Reads tables as people and spreadsheets save them. Manifests and score files both use this.

`columns.py` finds a file's columns and reads its rows, following `--column`. `labels.py` gives a
meaning to its labels, following `--label`.
"""
