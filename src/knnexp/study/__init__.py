"""What a study is, and how its grid of cells is validated, run, pooled and checked."""
