# Snakemake reads this on every run. Keys set here win over those of --profile.
scheduler: greedy  # Starts jobs sooner than the default, which solves a linear program.
rerun-incomplete: true
nolock: true  # rules/safety.smk takes a lock that a killed run cannot leave behind.
