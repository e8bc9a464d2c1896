"""From trials to estimates: pooled moments, standard errors and 95% intervals."""
