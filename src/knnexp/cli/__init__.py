"""The `knnexp` command and what the workflow's rules call: all the code that knows Snakemake."""
