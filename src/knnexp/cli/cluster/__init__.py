"""Submitting to a cluster: what a group asks for, and on SLURM what becomes of each job."""
