"""A job is sealed only if it has used what its recipe says."""

import os

import pytest

from knnexp import KnnexpError
from knnexp.runs import seals


def test_an_edit_that_is_undone_while_the_job_works_is_seen(tmp_path):
    (file := tmp_path / "own.py").write_text("A = 1")
    os.utime(file, (1, 1))
    inputs = {str(file): seals.file_digest(file)}
    with seals.as_planned(inputs):
        pass
    with pytest.raises(KnnexpError, match=r"own\.py was changed"), seals.as_planned(inputs):
        file.write_text("A = 2")
        file.write_text("A = 1")


def test_so_is_an_edit_of_a_module_that_the_job_has_loaded(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {})
    seals.note_last_edit()
    with seals.as_planned({}):
        pass
    (tmp_path / "seals.py").touch()
    monkeypatch.setattr(seals, "__file__", str(tmp_path / "seals.py"))
    with pytest.raises(KnnexpError, match=r"seals\.py was changed"), seals.as_planned({}):
        pass
