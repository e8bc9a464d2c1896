"""The record of a run, and the rerun that checks it."""
