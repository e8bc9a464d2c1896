"""The studies that the lectures rest on, the tables made for them, and their titles."""

from knnexp.plotting.coordinates import as_label
from knnexp.study.grid import Study

_EUCLIDEAN_ERROR = {"simulation": "knn_error", "estimator": "knn", "metric": "euclidean"}
_AT_ORIGIN = {"simulation": "epe", "query": "origin"}
_KNN_EPE = _AT_ORIGIN | {"estimator": "knn", "metric": "euclidean"}
_NOISELESS, _NOISY = _KNN_EPE | {"noise": 0}, _KNN_EPE | {"noise": 1}
_LEAST_SQUARES = _AT_ORIGIN | {"estimator": "least_squares", "noise": 1}
_FROM_ORIGIN = {"simulation": "nn_distance", "query": "origin", "metric": "euclidean"}

# The options that make each study the lecture's. Its grid and its trials are free to change.
SETUPS: dict[str, dict[str, object]] = {
    "bayes_example": {
        "simulation": "knn_error",
        "estimator": "knn",
        "problem": "constant",
        "eta": 0.8,
    },
    "choice_of_k": _EUCLIDEAN_ERROR | {"problem": "waves", "train_error": True},
    "neighbor_convergence": {**_FROM_ORIGIN},
    "twice_bayes": _EUCLIDEAN_ERROR | {"problem": "waves"},
    "large_k": _EUCLIDEAN_ERROR | {"problem": "ramp"},
    "error_vs_dimension": _EUCLIDEAN_ERROR | {"problem": "ramp"},
    "endless_data": _EUCLIDEAN_ERROR | {"problem": "ramp"},
    "cube_edge": {"simulation": "cube_edge"},
    "pair_distances": {"simulation": "pair_distance", "metric": "euclidean"},
    "manifold": _EUCLIDEAN_ERROR | {"problem": "manifold"},
    "full_dimension": _EUCLIDEAN_ERROR | {"problem": "waves"},
    "nn_distance": _FROM_ORIGIN | {"radius": 0.5},
    "epe_decomposition": _NOISELESS | {"target": "bump"},
    "epe_cubic": _NOISELESS | {"target": "cubic"},
    "epe_vs_linear": _NOISY | {"target": "linear"},
    "epe_noisy_cubic": _NOISY | {"target": "cubic"},
    "least_squares_linear": _LEAST_SQUARES | {"target": "linear"},
    "least_squares_cubic": _LEAST_SQUARES | {"target": "cubic"},
    "bias_variance_vs_k": _KNN_EPE | {"target": "bump"},
    "samples_needed": _NOISELESS | {"target": "bump"},
    "faces": {"simulation": "dataset", "estimator": "knn", "data": "faces"},
}
# No lecture figure or claim rests on these, so all their options are free to change.
SIDE_STUDIES = ("ramp_one_dimension", "gaussians", "gaussians_any_n", "digits")

# Made from theory alone, by the functions of these names in theory_tables.py.
THEORY_TABLES = (
    "edge_lengths",
    "sampling_density",
    "vote_limits",
    "large_k_limits",
    "sample_sizes",
)
# Also written as Markdown and LaTeX.
READING_TABLES = (
    "claims",
    "edge_lengths",
    "sampling_density",
    "bayes_example",
    "epe_decomposition",
)
# The run's summary leaves out the findings on these data sets, which every run of the lectures has.
ROUTINE_FINDINGS = ("digits",)


def is_lecture_study(name: str, study: Study) -> bool:
    settings = study.settings()
    is_plain = not (study.varied() or study.k_rules() or "distribution" in settings)
    return is_plain and name in SETUPS and SETUPS[name].items() <= settings.items()


# What a reader calls each study and table, unless the config gives it a title.
TITLES = {
    "choice_of_k": "The choice of K",
    "neighbor_convergence": "The neighbour's distance as n grows",
    "twice_bayes": "The 1-NN error as n grows",
    "large_k": "A large K on the ramp",
    "error_vs_dimension": "The error on the ramp, against dimension",
    "endless_data": "More points than atoms",
    "cube_edge": "The cube that holds K points",
    "pair_distances": "Distances between random points",
    "manifold": "Points on a sheet",
    "nn_distance": "The neighbour's distance, against dimension",
    "epe_decomposition": "Bias and variance on the bump",
    "epe_cubic": "Bias and variance on the cubic",
    "epe_vs_linear": "Nearest neighbours on the noisy linear target",
    "bias_variance_vs_k": "Bias and variance on the noisy bump, against K",
    "samples_needed": "The EPE on the bump, against n",
    "edge_lengths": "Exact edge lengths",
    "sampling_density": "Points for a given density",
    "vote_limits": "Exact limits of the error, against the Bayes error",
    "large_k_limits": "Exact limits of the error, against K",
    "sample_sizes": "Exact sample sizes",
    "claims": "The lectures' claims",
}


def title_of(table: str) -> str:
    """Also of a study's further table, STUDY/PART."""
    return TITLES.get(table) or as_label(table.rpartition("/")[2])
