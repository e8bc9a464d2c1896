"""How the simulations draw their training sets, and follow the neighbours in them."""
