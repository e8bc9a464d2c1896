"""One module for each figure of the catalog, with one function `draw`."""
