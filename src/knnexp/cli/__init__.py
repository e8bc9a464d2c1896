"""The `knnexp` command: a thin layer over the one workflow."""
