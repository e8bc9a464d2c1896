"""The compile cache, tried from fresh processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import knnexp

pytestmark = pytest.mark.slow

KERNELS = {
    "inner.py": """
from knnexp.search.compiled import kernel

@kernel
def grow(x):
    return x + 1
""",
    "outer.py": """
import numpy as np

from knnexp.inner import grow
from knnexp.search.compiled import kernel

@kernel
def twice(x):
    return np.full(2, grow(grow(x)))
""",
}


@pytest.fixture
def install(tmp_path):
    """A small knnexp with two kernels, one of which calls the other."""
    package = tmp_path / "knnexp"
    real, needed = Path(knnexp.__file__).parent, ("compiled", "numba_internals")
    copied = ["basics/fingerprints.py", *(f"search/{name}.py" for name in needed)]
    files = {name: (real / name).read_text() for name in copied}
    files |= {f"{folder}__init__.py": "" for folder in ("", "basics/", "search/")}
    for name, text in (files | KERNELS).items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
    return package


def start(package, argument="1"):
    moved = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    environment = {name: value for name, value in os.environ.items() if name not in moved}
    environment |= {"PYTHONPATH": str(package.parent), "HOME": str(package.parent / "home")}
    code = (
        f"from knnexp.outer import twice as f; print(f({argument})[0], len(f.stats().cache_hits))"
    )
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code], env=environment, stdout=subprocess.PIPE, text=True
    )


def finish(job):
    """The kernel's result, and whether it came from the cache."""
    value, hits = job.communicate()[0].split()
    return value, hits == "1"


def test_jobs_that_start_together_each_get_their_own_signature(install):
    expected = {"1": "3", "0.5": "2.5", "2j": "(2+2j)"}
    for cached in (False, True):
        jobs = [start(install, argument) for argument in expected]
        assert [finish(job) for job in jobs] == [(value, cached) for value in expected.values()]


def test_an_edit_or_a_damaged_file_is_compiled_afresh(install):
    assert finish(start(install)) == ("3", False)
    (install / "inner.py").write_text(KERNELS["inner.py"].replace("+ 1", "+ 2"))
    assert finish(start(install)) == ("5", False)
    for saved in install.glob("__pycache__/outer-*/*/*.nbc"):
        saved.write_bytes(saved.read_bytes()[:-100])
    assert finish(start(install)) == ("5", False)


def test_an_install_and_a_home_that_cannot_be_written(install):
    # A file in a folder's place stops even root, whom permissions do not.
    home = install.parent / "home"
    (install / "__pycache__").touch()
    home.touch()
    assert finish(start(install)) == ("3", False)
    home.unlink()
    assert [finish(start(install)) for _ in range(2)] == [("3", False), ("3", True)]


@pytest.mark.parametrize("features", ["", "+avx2"])
def test_other_cpus_give_the_same_bytes(features):
    from knnexp.search.numba_internals import CPU_FEATURES

    if features and features not in CPU_FEATURES:
        pytest.skip("This CPU cannot run AVX2.")
    search_tests = Path(__file__).with_name("test_search.py")
    chosen = "test_random_shapes" + (" and scan" if features else "")
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            search_tests,
            "-k",
            chosen,
        ],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
