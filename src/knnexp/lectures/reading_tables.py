"""The lectures' tables that are meant for reading."""

from collections.abc import Callable

import pandas as pd

from knnexp.basics.text import INTERVAL_NOTE, number, setting
from knnexp.plotting.printed_table import PrintedTable
from knnexp.study.quantities import BAYES_LEVEL, QUANTITIES
from knnexp.uncertainty.differences import Span

# Columns of text, by their headings.
Columns = dict[str, list[str]]


def _given(table: pd.DataFrame, column: str) -> list[str]:
    return list(map(setting, table[column]))


def _exact(table: pd.DataFrame, quantity: str) -> list[str]:
    return [Span.of(row, quantity).beside(row[f"{quantity}_exact"]) for _, row in table.iterrows()]


def _measured(table: pd.DataFrame, quantity: str) -> list[str]:
    return [str(Span.of(row, quantity)) for _, row in table.iterrows()]


def _claims(table: pd.DataFrame) -> Columns:
    names = ("claim", "stated", "computed", "verdict")
    return {name.capitalize(): table[name].fillna("").tolist() for name in names}


def _edge_lengths(table: pd.DataFrame) -> Columns:
    wide = table.pivot(index="d", columns="fraction", values="edge")
    edges = {
        f"Edge for {setting(100 * float(fraction))}%": list(map(number, wide[fraction]))
        for fraction in wide.columns
    }
    return {"d": list(map(setting, wide.index)), **edges}


def _sampling_density(table: pd.DataFrame) -> Columns:
    first_past_atoms = table.query("points > atoms")["d"].min()
    rows = table[table["d"].isin([1, 2, 3, 5, 10, 20, 50, 100, first_past_atoms])]
    return {
        "d": _given(rows, "d"),
        "Points for density 5": _given(rows, "points"),
        "More than 10⁸⁰ atoms": [
            "yes" if more else "no" for more in rows["points"] > rows["atoms"]
        ],
    }


def _bayes_example(table: pd.DataFrame) -> Columns:
    return {
        **{axis: _given(table, axis) for axis in ("d", "n", "K")},
        "Simulated error": _measured(table, "error"),
        "Exact error": _exact(table, "error"),
        BAYES_LEVEL.label: _given(table, "bayes_error_exact"),
    }


def _epe_decomposition(table: pd.DataFrame) -> Columns:
    table = table.sort_values(["K", "n", "d"])
    axes = ("n", "d") if set(table["K"]) == {1} else ("K", "n", "d")
    return {
        **{axis: _given(table, axis) for axis in axes},
        **{QUANTITIES[name].label: _measured(table, name) for name in ("variance", "bias2", "epe")},
        "Exact EPE": _exact(table, "epe"),
    }


LAYOUTS: dict[str, Callable[[pd.DataFrame], Columns]] = {
    "claims": _claims,
    "edge_lengths": _edge_lengths,
    "sampling_density": _sampling_density,
    "bayes_example": _bayes_example,
    "epe_decomposition": _epe_decomposition,
}
# Shares of the line for the columns of a table of prose. Other tables hold numbers.
_PROSE_WIDTHS = {"claims": (0.35, 0.16, 0.38, 0.11)}
# The tables with simulated values in them.
_WITH_INTERVALS = ("claims", "bayes_example", "epe_decomposition")


def reading_table(name: str, table: pd.DataFrame) -> PrintedTable:
    columns = LAYOUTS[name](table)
    return PrintedTable(
        headings=[(heading,) for heading in columns],
        rows=list(zip(*columns.values(), strict=True)),
        note=INTERVAL_NOTE if name in _WITH_INTERVALS else "",
        widths=_PROSE_WIDTHS.get(name, ()),
    )
