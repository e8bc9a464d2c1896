"""The lectures' tables that are meant for reading."""

from collections.abc import Callable

import pandas as pd

from knnexp.basics.sheets import Sheet
from knnexp.basics.text import INTERVAL_NOTE, plain
from knnexp.uncertainty.spans import Span

# Columns of text, by their headings.
Columns = dict[str, list[str]]


def _plain(table: pd.DataFrame, column: str, digits: int = 3) -> list[str]:
    return [plain(value, digits) for value in table[column]]


def _measured(table: pd.DataFrame, quantity: str) -> list[str]:
    return [str(Span.of(row, quantity)) for _, row in table.iterrows()]


def _claims(table: pd.DataFrame) -> Columns:
    names = ("claim", "stated", "computed", "verdict")
    return {name.capitalize(): table[name].fillna("").tolist() for name in names}


def _edge_lengths(table: pd.DataFrame) -> Columns:
    wide = table.pivot(index="d", columns="fraction", values="edge")
    edges = {
        f"Edge for {100 * fraction:g}%": [f"{e:.3f}" for e in wide[fraction]]
        for fraction in wide.columns
    }
    return {"d": list(map(plain, wide.index)), **edges}


def _sampling_density(table: pd.DataFrame) -> Columns:
    first_past_atoms = table.query("points > atoms")["d"].min()
    rows = table[table["d"].isin([1, 2, 3, 5, 10, 20, 50, 100, first_past_atoms])]
    return {
        "d": _plain(rows, "d"),
        "Points for density 5": _plain(rows, "points", 2),
        "More than 10⁸⁰ atoms": [
            "yes" if more else "no" for more in rows["points"] > rows["atoms"]
        ],
    }


def _bayes_example(table: pd.DataFrame) -> Columns:
    return {
        **{axis: _plain(table, axis) for axis in ("d", "n", "K")},
        "Simulated error": _measured(table, "error"),
        "Exact error": _plain(table, "error_exact", 4),
        "Bayes error": _plain(table, "bayes_error_exact", 1),
    }


def _epe_decomposition(table: pd.DataFrame) -> Columns:
    table = table.sort_values(["K", "n", "d"])
    axes = ("n", "d") if set(table["K"]) == {1} else ("K", "n", "d")
    return {
        **{axis: _plain(table, axis) for axis in axes},
        "Variance": _measured(table, "variance"),
        "Bias²": _measured(table, "bias2"),
        "EPE": _measured(table, "epe"),
        "Exact EPE": _plain(table, "epe_exact", 4),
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


def reading_table(name: str, table: pd.DataFrame) -> Sheet:
    columns = LAYOUTS[name](table)
    return Sheet(
        headings=[(heading,) for heading in columns],
        rows=list(zip(*columns.values(), strict=True)),
        note=INTERVAL_NOTE if name in _WITH_INTERVALS else "",
        widths=_PROSE_WIDTHS.get(name, ()),
    )
