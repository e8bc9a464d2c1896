"""From simulated cells to tables, and from tables to a verdict against theory."""
