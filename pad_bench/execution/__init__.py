"""Runs planned jobs, each in a worker process, on this machine or on Slurm."""
