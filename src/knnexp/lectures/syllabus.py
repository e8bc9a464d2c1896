"""The studies that the lectures rest on, and the tables made for them."""

from knnexp.grid.study import Study

_EUCLIDEAN_ERROR = {"simulation": "knn_error", "metric": "euclidean"}
_NOISELESS = {"simulation": "epe", "estimator": "knn", "metric": "euclidean", "noise": 0}
_NOISY = {"simulation": "epe", "metric": "euclidean", "noise": 1}
_FROM_ORIGIN = {"simulation": "nn_distance", "query": "origin", "metric": "euclidean"}

# The options that make each study the lecture's. Its grid and its trials are free to change.
SETUPS: dict[str, dict[str, object]] = {
    "bayes_example": {"simulation": "knn_error", "problem": "constant", "eta": 0.8},
    "choice_of_k": _EUCLIDEAN_ERROR | {"problem": "waves", "train_error": True},
    "neighbor_convergence": {**_FROM_ORIGIN},
    "twice_bayes": _EUCLIDEAN_ERROR | {"problem": "waves"},
    "large_k": _EUCLIDEAN_ERROR | {"problem": "ramp"},
    "error_vs_dimension": _EUCLIDEAN_ERROR | {"problem": "ramp"},
    "cube_edge": {"simulation": "cube_edge"},
    "pair_distances": {"simulation": "pair_distance", "metric": "euclidean"},
    "manifold": _EUCLIDEAN_ERROR | {"problem": "manifold"},
    "full_dimension": _EUCLIDEAN_ERROR | {"problem": "waves"},
    "nn_distance": _FROM_ORIGIN | {"radius": 0.5},
    "epe_decomposition": _NOISELESS | {"target": "bump"},
    "epe_cubic": _NOISELESS | {"target": "cubic"},
    "epe_vs_linear": _NOISY | {"estimator": "knn", "target": "linear"},
    "epe_noisy_cubic": _NOISY | {"estimator": "knn", "target": "cubic"},
    "least_squares_linear": _NOISY | {"estimator": "least_squares", "target": "linear"},
    "least_squares_cubic": _NOISY | {"estimator": "least_squares", "target": "cubic"},
    "bias_variance_vs_k": {
        "simulation": "epe",
        "estimator": "knn",
        "metric": "euclidean",
        "target": "bump",
    },
    "samples_needed": _NOISELESS | {"target": "bump"},
    "faces": {"simulation": "dataset", "data": "faces"},
}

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
# Every run of the lectures has these. The report shows their findings, and the summary need not.
ROUTINE_FINDINGS = ("digits",)


def is_lecture_study(name: str, study: Study) -> bool:
    return name in SETUPS and all(getattr(study, k, None) == v for k, v in SETUPS[name].items())
