# snakemake --profile profiles/slurm
# Account and partition come from SBATCH_ACCOUNT and SBATCH_PARTITION. See docs/cluster.md.
__use_yte__: true
__definitions__: [import os]

executor: slurm
jobs: 200  # The most that are queued or running at once.
cores: 8  # The most for one job. Without it a dry run would show one thread for each.
retries: 2  # Each asks for more memory and time.
keep-going: true
latency-wait: 60
slurm-init-seconds-before-status-checks: 20  # And between them.
slurm-pass-command-as-script: true  # A group's command is long, and names may hold spaces.

# At most four jobs at once on the login node.
resources: {local_slots: 4}
set-resource-scopes: {local_slots: local}

default-resources:
  mem_mb: 500  # For the steps that estimate nothing themselves.
  runtime: 10
  local_slots: 1
  # The plugin would override sbatch's own variables with its own choices.
  slurm_account: "?repr(os.environ.get('SBATCH_ACCOUNT', ''))"
  slurm_partition: "?repr(os.environ.get('SBATCH_PARTITION', ''))"
