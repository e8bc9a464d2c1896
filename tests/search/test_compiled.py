"""Compiling, from fresh processes: the cache, other CPUs, and other releases of numba."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import knnexp
from knnexp.search.numba_internals import cpu_features, known_options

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
    return grow(grow(x)), np.empty(1)  # An array needs numba's runtime.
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


def start(package, arguments="1"):
    moved = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    environment = {name: value for name, value in os.environ.items() if name not in moved}
    environment |= {"PYTHONPATH": str(package.parent), "HOME": str(package.parent / "home")}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # Starting its threads takes time.
    code = f"""
from knnexp.outer import twice
print(*(twice(x)[0] for x in [{arguments}]), len(twice.stats().cache_hits))
"""
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code], env=environment, stdout=subprocess.PIPE, text=True
    )


def finish(job):
    """The kernel's results, and whether they all came from the cache."""
    *values, hits = job.communicate()[0].split()
    return " ".join(values), int(hits) == len(values)


def test_jobs_that_start_together_each_get_their_own_signature(install):
    expected = {"1": "3", "0.5": "2.5", "2j": "(2+2j)"}
    jobs = [start(install, argument) for argument in expected]
    assert [finish(job) for job in jobs] == [(value, False) for value in expected.values()]
    assert finish(start(install, ", ".join(expected))) == (" ".join(expected.values()), True)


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


def rename_internal(package, name):
    """As if this release of numba had no part of that name."""
    file = package / "search" / "numba_internals.py"
    assert name in file.read_text()
    file.write_text(file.read_text().replace(name, f"{name}_gone"))


def test_kernels_are_still_cached_without_the_shortcuts(install):
    rename_internal(install, "numba.core")
    assert [finish(start(install)) for _ in range(2)] == [("3", False), ("3", True)]


def test_jobs_still_take_turns_if_the_cache_cannot_be_changed(install):
    rename_internal(install, "dispatcher._cache")
    jobs = [start(install) for _ in range(2)]
    assert sorted(map(finish, jobs)) == [("3", False), ("3", True)]
    assert [*install.glob("__pycache__/outer-*.lock")]


def test_only_the_options_that_numba_has_are_used():
    assert known_options(nogil=True, no_such_option=False) == {"nogil": True}


WITHOUT_INTERNALS = """
from knnexp.search import numba_internals

numba_internals.cpu_features = list
numba_internals.known_options = lambda **options: {}
numba_internals.speed_up_loading = lambda *arguments: False
"""


def run_search_tests(chosen, features, first=""):
    arguments = ["-q", "-p", "no:cacheprovider", str(Path(__file__).with_name("test_search.py"))]
    code = f"{first}\nimport pytest; raise SystemExit(pytest.main({[*arguments, '-k', chosen]}))"
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_cpu_without_avx_and_a_numba_without_internals_give_the_same_bytes():
    run_search_tests("test_random_shapes", "", WITHOUT_INTERNALS)


@pytest.mark.skipif(
    "+avx512f" not in cpu_features(),
    reason="without AVX-512, all tests run the AVX2 code or none can",
)
def test_the_avx2_code_gives_the_same_bytes():
    run_search_tests("test_random_shapes and scan", "+avx2")
