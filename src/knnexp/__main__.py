import sys

# `python -m` looks in the working folder first, where a random.py would stand in for Python's.
if not sys.flags.safe_path:
    del sys.path[0]

from knnexp.cli.main import main

main()
