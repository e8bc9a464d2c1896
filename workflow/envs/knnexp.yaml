# What the jobs import under `--sdm conda`. The bounds are those of pyproject.toml.
# Snakemake lends each job its own import path, and with it knnexp and Snakemake itself.
channels:
  - conda-forge
dependencies:
  - python=3.15
  - filelock>=4.7
  - jinja2>=3.1
  - joblib>=1.6
  - matplotlib-base>=3.11
  - numba>=0.68
  - numpy>=2.5
  - pandas>=3.1
  - platformdirs>=4.16
  - plotly>=7.3
  - psutil>=7.2
  - pyarrow>=27.0
  - pydantic>=2.14
  - python-calamine>=0.12
  - pyyaml>=6.0
  - rich>=15.0
  - scikit-learn>=1.10
  - scipy>=1.18
  - threadpoolctl>=3.8
