"""One file for each simulation. `registry` lists them."""
