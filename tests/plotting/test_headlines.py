"""A headline is true of the numbers under it, on any grid, or claims nothing."""

import pytest
from test_figures import LECTURES, lecture, plain, theory

from knnexp import run_study
from knnexp.lectures.catalog import CATALOG, lecture_figure
from knnexp.plotting.render import compose
from knnexp.plotting.style import styled
from knnexp.simulations.registry import parse_study

FEW = {"seed": 0, "trials": 4, "test_points": 200}
# For each figure: words of its claim, a grid that shows it, and grids that do not.
CASES = {
    "large_k": (
        "reaches",
        FEW | {"n": 3e4, "K": [1, 201]},
        [{"d": 32, "n": 1e4, "K": [1, 100]}, {"K": [1, 9]}],
    ),
    "error_vs_dimension": (
        "no sample",
        FEW | {"d": [1, 64], "n": 1e4, "K": 1},
        [{"d": [1, 2]}, {"n": 10}],
    ),
    "endless_data": (
        "each atom",
        {"d": [2, 1000], "n": [10, 1e80], "trials": 8, "test_points": 20},
        [{"d": [2, 100]}, {"n": [10, 1e9]}],
    ),
    "twice_bayes": (
        "at most twice",
        FEW | {"n": [10, 1000]},
        [{"d": 50}, {"K": 15}, {"n": [2, 3]}],
    ),
    "pair_distances": ("equally far", {"d": [2, 100], "trials": 50}, [{"d": 1}, {"d": [1, 2]}]),
    "nn_distance": ("far away", {"d": [1, 10], "n": 100, "trials": 20}, [{"d": [1, 2]}, {"K": 5}]),
    "bias_variance_vs_k": (
        "trades",
        {"d": [1, 2], "n": 200, "K": [1, 31], "trials": 9},
        [{"K": 1}, {"noise": 0}],
    ),
    "manifold": ("own dimension", FEW | {"d": [3, 30], "n": 500}, [{"d": 3}, {"d": 30}]),
    "samples_needed": ("faster than", {"d": [1, 2], "n": [10, 100], "trials": 9}, [{"K": 5}]),
    "choice_of_k": (
        "both do harm",
        FEW | {"K": [1, 15, 351]},
        [{"K": [1, 351]}, {"K": [13, 14, 15]}],
    ),
    "cube_edge": ("not local", {"d": [1, 30], "n": 1000, "K": 10}, [{"d": [1, 2]}]),
    "neighbor_convergence": ("closes in", {"d": 2, "n": [10, 1000]}, [{"n": 10}]),
    "epe_decomposition": (
        "mostly bias",
        {"d": [1, 9], "trials": 50},
        [{"d": 1, "n": [2, 1000]}],
    ),
}


def caption_of(figure, grid):
    stems = CATALOG[figure].tables
    studies = {stem: LECTURES[stem] | grid for stem in stems if stem in LECTURES}
    tables = {s: run_study(studies[s], threads=1) if s in studies else theory()[s] for s in stems}
    settings = {stem: parse_study(study).settings() for stem, study in studies.items()}
    with styled():
        return compose(lecture_figure(figure).module, tables, settings)[1]


@pytest.mark.parametrize("figure", CASES)
@pytest.mark.slow
def test_a_headline_needs_the_numbers_that_show_it(figure):
    claim, shown, others = CASES[figure]
    assert claim in caption_of(figure, shown).split(". ")[0]
    for change in others:
        assert claim not in caption_of(figure, shown | change).split(". ")[0], change


@pytest.mark.parametrize(
    "figure",
    ["epe_decomposition", "epe_cubic", "epe_vs_linear", "bias_variance_vs_k", "samples_needed", ""],
)
def test_a_figure_of_the_epe_says_that_it_is_at_the_origin(figure):
    with styled():
        page, _ = compose(*(lecture(figure) if figure else plain(simulation="epe", d=[1, 2], n=9)))
    assert any("at the origin" in " ".join(axes.get_ylabel().split()) for axes in page.axes)
