"""What any study is, and how its grid of cells is run, pooled and checked."""
