"""Quick diagnoses of made-up data sets."""

from unittest.mock import patch

import pandas as pd

from knnexp import diagnose


def briefly(data, label=None, **options):
    return diagnose(data, label, threads=1, **{"d": "all", "n": "all", "seed": 0} | options)


def without_rivals(data, label=None, **options):
    """Fitting the rivals takes most of the time."""
    with patch("knnexp.datasets.description.RIVALS", []):
        return briefly(data, label, **options)


def frame(x, **more):
    return pd.DataFrame(x).add_prefix("x").assign(**more)
