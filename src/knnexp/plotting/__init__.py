"""Figures, tables and their captions. This package reads tables and runs no studies.

A request from the config (`requests`) and the studies' tables (`sources`) give a choice of points
(`choice`). That is drawn (`curves`) or set as a table (`pivot`), and described (`captions`).
Making the choice needs neither matplotlib nor pandas, so a request is checked before the run.
"""
