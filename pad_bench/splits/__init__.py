"""From a protocol file and a dataset to folds that are checked for leakage."""
