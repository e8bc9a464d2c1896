"""From a config to a run: its plan, its paths, what is up to date, and its manifest."""
