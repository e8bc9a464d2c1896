"""A table of text, as Markdown and as booktabs LaTeX."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from knnexp.plotting.latex import escape

_WRAPPED = r">{\raggedright\arraybackslash}p{\dimexpr%s\linewidth-2\tabcolsep}"


def _unmarked(text: str) -> str:
    return re.sub(r"([\\*_|<^`\[&$~#])", r"\\\1", " ".join(text.split()))


@dataclass(frozen=True)
class PrintedTable:
    # For each column, its headings from the top down. All have the same number.
    headings: Sequence[tuple[str, ...]]
    rows: Sequence[Sequence[str]]
    note: str = ""
    # So many columns on the left name the rows. The others hold numbers.
    stubs: int = 0
    # For a table of sentences: each column's share of the line's width.
    widths: tuple[float, ...] = ()
    # The row and column of each bold cell.
    bold: frozenset[tuple[int, int]] = frozenset()
    # Sentences that the note leaves out. The report shows them under the table.
    details: tuple[str, ...] = ()

    def heading_line(self) -> list[str]:
        return [", ".join(filter(None, heading)) for heading in self.headings]

    def markdown(self) -> str:
        is_text = (self.widths or column < self.stubs for column in range(len(self.headings)))
        lines = [map(_unmarked, self.heading_line()), ["---" if t else "--:" for t in is_text]]
        for row, cells in enumerate(self.rows):
            lines.append(self._emphasised(row, map(_unmarked, cells), "**%s**"))
        text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"{text}\n{_unmarked(self.note)}\n" if self.note else text

    def tabular(self, rows: range | None = None, *, with_note: bool = True) -> str:
        """It needs the package booktabs, and for prose also array."""
        size = len(self.headings)
        columns = "".join(_WRAPPED % width for width in self.widths)
        columns = columns or "l" * self.stubs + "r" * (size - self.stubs)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *self._head(), r"\midrule"]
        lines += [*self._body(rows or range(len(self.rows))), r"\bottomrule"]
        if self.note and with_note:
            lines.append(rf"\multicolumn{{{size}}}{{l}}{{\footnotesize {escape(self.note)}}}")
        return "\n".join([*lines, r"\end{tabular}", ""])

    def _emphasised(self, row: int, cells: Iterable[str], bold: str) -> list[str]:
        return [bold % cell if (row, at) in self.bold else cell for at, cell in enumerate(cells)]

    def _head(self) -> Iterator[str]:
        """An upper heading spans the columns that share it."""
        for depth in range(1, len(self.headings[0])):
            cells, rules, first = [], "", 1
            for upper, run in groupby(heading[:depth] for heading in self.headings):
                span = len(list(run))
                cells.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(upper[-1])}}}")
                rules += rf"\cmidrule(lr){{{first}-{first + span - 1}}}" if upper[-1] else ""
                first += span
            yield " & ".join(cells) + rf" \\ {rules}"
        yield " & ".join(escape(heading[-1]) for heading in self.headings) + r" \\"

    def _body(self, rows: range) -> Iterator[str]:
        """Rows that start alike form a group, whose name is printed once."""
        outer = range(self.stubs - 1)
        has_groups = bool(outer) and len({cells[0] for cells in self.rows}) < len(self.rows)
        above: Sequence[str] = ()
        for row in rows:
            cells = self.rows[row]
            repeated = sum(cells[: at + 1] == above[: at + 1] for at in outer)
            if has_groups and above and not repeated:
                yield r"\addlinespace"
            shown = map(escape, [*[""] * repeated, *cells[repeated:]])
            yield " & ".join(self._emphasised(row, shown, r"\textbf{%s}")) + r" \\"
            above = cells
