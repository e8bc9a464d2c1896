# What the jobs import under `--sdm conda`. The bounds are those of pyproject.toml.
# Snakemake lends each job its own import path, and with it knnexp and Snakemake itself.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - filelock>=3.30
  - jinja2>=3.1
  - joblib>=1.5
  - matplotlib-base>=3.11
  - numba>=0.61
  - numpy>=2.1
  - pandas>=2.2
  - platformdirs>=4
  - plotly>=6
  - psutil>=5.9
  - pyarrow>=17
  - pydantic>=2.9
  - python-calamine>=0.6
  - pyyaml>=6
  - rich>=13
  - scikit-learn>=1.6
  - scipy>=1.15
  - threadpoolctl>=3.5
