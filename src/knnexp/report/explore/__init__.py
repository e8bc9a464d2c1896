"""The parts of the report's interactive view, which `explorer.py` puts together."""
