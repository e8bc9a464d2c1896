"""Snakemake finds `--logger knnexp` by this package's name."""

from knnexp.cli.display import LogHandler

__all__ = ["LogHandler"]
