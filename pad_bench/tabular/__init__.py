"""CSV text as people and spreadsheets save it: the basis of manifests and score files."""
