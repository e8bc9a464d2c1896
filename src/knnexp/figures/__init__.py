"""Figures. They read tables and run no studies."""
