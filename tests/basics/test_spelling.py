import pytest

from knnexp.basics.spelling import nearest
from knnexp.runs.config import Config
from knnexp.simulations.registry import SIMULATIONS, keys_of

KEYS = {key for name in SIMULATIONS for key in keys_of(name)}


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("trails", "trials"),
        ("k", "K"),
        ("seeds", "seed"),
        ("sead", "seed"),
        ("dtaa", "data"),
        ("n_trials", "trials"),
        ("testpoints", "test_points"),
        ("fan-out", "fan_out"),
        ("Metrics", "metric"),
    ],
)
def test_a_slip_finds_its_word(word, meant):
    assert nearest(word, KEYS) == meant


@pytest.mark.parametrize("word", ["title", "trials", "folds", "features", "labels", "scale", "m"])
def test_another_word_finds_none(word):
    assert nearest(word, Config.model_fields) is None


@pytest.mark.parametrize("word", ["samples", "none", "tables", "m", "beta1", "repeats", ""])
def test_nor_does_one_that_is_only_alike(word):
    assert nearest(word, KEYS) is None


def test_any_one_slip_in_a_long_key_is_found():
    for key in (key for key in KEYS if len(key) > 6):
        for i in range(len(key) - 1):
            head, (a, b), tail = key[:i], key[i : i + 2], key[i + 2 :]
            for slip in (b, a + a + b, b + a, "q" + b):
                assert nearest(head + slip + tail, KEYS) == key
