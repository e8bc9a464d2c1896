"""Where the Snakefile, the configs and the profiles are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]
LECTURE_CONFIGS = (HOME / "config" / "config.yaml", HOME / "config" / "datasets.yaml")
# The file that `knnexp init` writes, unless it is given another.
STARTER = "knnexp.yaml"
