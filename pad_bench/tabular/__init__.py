"""Reads CSV text as people and spreadsheets save it. Manifests and score files both use this."""
