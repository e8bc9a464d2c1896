"""What the workflow needs to know: which jobs there are, their size, and what is up to date."""
