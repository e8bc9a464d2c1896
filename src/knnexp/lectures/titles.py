"""What a reader calls the lectures' studies and tables, where the config gives no title."""

from knnexp.displays.coordinates import as_label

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
