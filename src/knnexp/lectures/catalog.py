"""The lecture figures, in the order of the story. Importing this is cheap.

An entry here is all that the workflow and the report need. A figure with the name of a study lists
that study, and stands in for its plain plot.
"""

from typing import NamedTuple

ALGORITHM, WORKS, FAILS = "The algorithm", "Why it works", "Where it fails"
BIAS, REAL_DATA, STUDIES = "Bias and variance", "Real data", "Studies"
REQUESTED, SUPPORTING = "Figures of the config", "Supporting studies"


class Entry(NamedTuple):
    category: str
    title: str
    # The tables that it reads: their names under results/tables, without `.csv`.
    tables: tuple[str, ...] = ()
    # The module in `lectures/figures/` that draws it, where that is not named as the figure is.
    module: str = ""


CATALOG = {
    "knn_vote": Entry(ALGORITHM, "The vote, under two metrics"),
    "decision_regions": Entry(ALGORITHM, "Decision regions"),
    "choice_of_k": Entry(ALGORITHM, "The choice of K", ("choice_of_k",)),
    "neighbor_convergence": Entry(WORKS, "The neighbour closes in", ("neighbor_convergence",)),
    "twice_bayes": Entry(WORKS, "At most twice the Bayes error", ("twice_bayes", "vote_limits")),
    "large_k": Entry(WORKS, "A large K reaches the Bayes error", ("large_k", "large_k_limits")),
    "error_vs_dimension": Entry(FAILS, "Error against dimension", ("error_vs_dimension",)),
    "cube_edge": Entry(
        FAILS, "Neighbourhoods are not local", ("cube_edge", "edge_lengths"), "wide_cube"
    ),
    "sampling_density": Entry(FAILS, "Sampling density", ("sampling_density",)),
    "endless_data": Entry(FAILS, "More points than atoms", ("endless_data", "sampling_density")),
    "pair_distances": Entry(FAILS, "Distances between random points", ("pair_distances",)),
    "bias_1nn": Entry(BIAS, "Why 1-NN is biased"),
    "nn_distance": Entry(
        BIAS, "Distance to the nearest neighbour", ("nn_distance",), "far_neighbor"
    ),
    "epe_decomposition": Entry(BIAS, "Where bias dominates", ("epe_decomposition",)),
    "epe_cubic": Entry(BIAS, "Where variance dominates", ("epe_cubic",)),
    "epe_vs_linear": Entry(
        BIAS,
        "Neighbours against least squares",
        ("epe_vs_linear", "epe_noisy_cubic", "least_squares_linear", "least_squares_cubic"),
    ),
    "bias_variance_vs_k": Entry(BIAS, "K trades variance for bias", ("bias_variance_vs_k",)),
    "samples_needed": Entry(
        BIAS, "The sample that it takes", ("samples_needed", "sample_sizes", "sampling_density")
    ),
    "manifold": Entry(REAL_DATA, "Data on a manifold", ("manifold", "full_dimension")),
}

# For each kind of figure that can show any study: its category, and the module that draws it.
STUDY_FIGURES = {
    "study_plot": (STUDIES, "knnexp.plotting.study_plot"),
    "supporting": (SUPPORTING, "knnexp.plotting.study_plot"),
    "diagnosis": (REAL_DATA, "knnexp.plotting.data_figure"),
    "faces": (REAL_DATA, "knnexp.plotting.data_figure"),
}


def lecture_figure(name: str) -> Entry:
    """The catalog's entry, with the full name of its module."""
    return CATALOG[name]._replace(module=f"knnexp.lectures.figures.{CATALOG[name].module or name}")


def requested_figure(title: str, studies: tuple[str, ...]) -> Entry:
    return Entry(REQUESTED, title, studies, "knnexp.plotting.requested")


def study_figure(kind: str, title: str, tables: tuple[str, ...]) -> Entry:
    category, module = STUDY_FIGURES[kind]
    return Entry(category, title, tables, module)
