# Snakemake reads this on every run. Keys set here win over those of --profile.
logger: knnexp  # A progress bar and a summary. With --verbose or -p, Snakemake's own words.
scheduler: greedy  # Starts jobs sooner than the default, which solves a linear program.
rerun-incomplete: true
nolock: true  # The workflow takes a lock that a killed run cannot leave behind.
rerun-triggers: [mtime, software-env]  # Each job's seal covers its settings and its code.
