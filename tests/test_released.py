"""Manifests that release 0.1.0 wrote still verify. Never write these files again."""

from pathlib import Path

import pytest

RELEASED = Path(__file__).parent / "data" / "released"


@pytest.mark.parametrize("run", ["lectures", "own_problem", "data_set"])
def test_a_released_manifest_verifies(project, run):
    output = project.knnexp("verify", RELEASED / run / "manifest.json")
    assert output.splitlines()[-1].startswith("Reproduced")
