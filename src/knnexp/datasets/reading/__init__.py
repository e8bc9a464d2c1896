"""From a file as people save it to checked features and labels."""
