"""Manifests that release 0.1.0 wrote still verify. Never write these files again."""

import pytest
from conftest import ROOT

RELEASED = ROOT / "tests" / "data" / "released"


@pytest.mark.parametrize("run", ["lectures", "own_problem", "data_set"])
def test_a_released_manifest_verifies(project, run):
    output = project.knnexp("verify", RELEASED / run / "manifest.json")
    assert output.splitlines()[-1].startswith("Reproduced")
