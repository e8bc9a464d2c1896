"""A fingerprint of code misses no import."""

import subprocess
import sys

import pytest
from conftest import ROOT

from knnexp.basics.fingerprints import PACKAGE, sources
from knnexp.simulations.registry import SIMULATIONS


@pytest.mark.parametrize(
    "code",
    [
        "import knnexp.theory.ball",
        "import os, knnexp.theory.ball as ball",
        "from knnexp.theory import law, ball",
        "from knnexp.theory.ball import *",
        "from knnexp.theory import \\\n    ball",
        "x = 1; import knnexp.theory.neighbor",
        "class A:\n  def f(self):\n    try: pass\n    except OSError: import knnexp.theory.ball",
        "from knnexp import run_study",
        "import knnexp",
    ],
)
def test_every_way_to_import(tmp_path, code):
    (script := tmp_path / "script.py").write_text(code)
    files, libraries = sources(script)
    assert {PACKAGE / "theory" / "ball.py", PACKAGE / "theory" / "__init__.py"} <= files
    assert "scipy" in libraries


MEASURE = """
import sys
from knnexp.simulations.registry import keys_of, parse_study
from knnexp.study.jobs import Job
from knnexp.study.runner import simulate
given = {"simulation": sys.argv[1], "d": 2, "n": 400, "K": 301, "trials": 1, "problem": "ramp"}
simulate(Job(parse_study({k: v for k, v in given.items() if k in keys_of(sys.argv[1])})))
print(*(m.__file__ for name, m in sys.modules.items() if name.startswith("knnexp")), sep="\\n")
"""


@pytest.mark.slow
@pytest.mark.parametrize("simulation", [name for name in SIMULATIONS if name != "dataset"])
def test_a_simulation_loads_nothing_outside_its_fingerprint(simulation):
    script = ROOT / "workflow" / "scripts" / "simulate_cells.py"
    loaded = subprocess.check_output([sys.executable, "-c", MEASURE, simulation], text=True)
    files, _ = sources(script, SIMULATIONS[simulation].partition(":")[0])
    files.add(PACKAGE / "simulations" / "registry.py")  # A job is given its class by name.
    assert set(loaded.splitlines()) <= set(map(str, files))
    assert PACKAGE / "theory" / "ball.py" not in files
