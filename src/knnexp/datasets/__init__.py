"""Does the curse hit this data set? K-NN scores on it, its geometry, and what they mean."""
