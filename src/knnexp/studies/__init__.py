"""What a study is: its grid, its options and how they are read."""
