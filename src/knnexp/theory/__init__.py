"""Exact values and bounds. Nothing here draws a random number."""
