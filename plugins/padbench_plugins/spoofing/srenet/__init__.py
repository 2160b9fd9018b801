"""SRENet, the baseline of the SiW-Mv2 dataset (Guo, Liu, Jain and Liu, ECCV 2022)."""
