"""The simulations, and the loop that runs their trials."""
