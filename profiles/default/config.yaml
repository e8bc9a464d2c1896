# Snakemake reads this on every run. Keys set here win over those of --profile.
scheduler: greedy  # Starts jobs sooner than the default, which solves a linear program.
rerun-incomplete: true
