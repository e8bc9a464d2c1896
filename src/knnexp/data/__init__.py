"""Real data sets: reading them, and measuring their geometry."""
