"""From a config to a run: its plan, its paths, and what is up to date."""
