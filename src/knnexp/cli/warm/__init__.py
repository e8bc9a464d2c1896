"""Jobs start as forks of one warm interpreter, which has already imported their libraries.

    Snakemake runs `python SCRIPT` -> handover.py -> server.py forks -> the fork runs SCRIPT

It only saves time. Wherever there is no server, the same script runs in a new interpreter.
"""
