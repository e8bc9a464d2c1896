"""A table of text, as Markdown and as booktabs LaTeX."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, groupby, product
from typing import Self

from knnexp.plotting.latex import COLUMN, caption_of, escape, floating

ROWS_ON_A_PAGE = 32
# In inches. A table this wide keeps 8 pt type when it is shrunk to the text of a usual page.
WIDEST = 7.75
_WRAPPED = r">{\raggedright\arraybackslash}p{\dimexpr%s\linewidth-2\tabcolsep}"
# A tabular that is wider than the line is shrunk to it.
_FITTED = (
    "{\\sbox0{%%\n%s}%%\n"
    r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi}"
)


def _unmarked(text: str) -> str:
    return re.sub(r"([\\*_|<^`\[&$~#])", r"\\\1", " ".join(text.split()))


def _inches(text: str) -> float:
    """About the width of a cell in LaTeX's usual 10 pt type, with the space on both sides."""
    points = (3 if c in " .,()ilt" else 5 if c.isdigit() or c.islower() else 7.8 for c in text)
    return (12 + sum(points)) / 72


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

    def tabular(self) -> str:
        """It needs the packages booktabs and graphicx, and for prose also array."""
        size = len(self.headings)
        columns = "".join(_WRAPPED % width for width in self.widths)
        columns = columns or "l" * self.stubs + "r" * (size - self.stubs)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *self._head(), r"\midrule"]
        lines += [*self._body(), r"\bottomrule"]
        if self.note:
            lines.append(rf"\multicolumn{{{size}}}{{l}}{{\footnotesize {escape(self.note)}}}")
        tabular = "\n".join([*lines, r"\end{tabular}"])
        return f"{tabular if self.widths else _FITTED % tabular}\n"

    def as_float(self, name: str, has_columns: bool = False) -> str:
        """LaTeX, with the note as its caption. A table too long or too wide goes on in parts."""
        parts = self._parts_across()
        pages = [*batched(range(len(self.rows)), ROWS_ON_A_PAGE, strict=False)]
        spans = has_columns and max(map(self._width, parts)) > COLUMN
        latex = ""
        for page, (columns, rows) in enumerate(product(parts, pages), 1):
            # A later part has a number and no word, so that it suits a paper in any language.
            later = f"  \\tablename~\\thetable~({page}/{len(parts) * len(pages)})\\par\n"
            head = later if page > 1 else caption_of("tab", name, self.note)
            tabular = self._part(rows, columns).tabular()
            latex += floating("table", f"{head}  \\medskip\n{tabular}", spans)
        return latex

    def _parts_across(self) -> list[list[int]]:
        """The columns of each part. The parts are about equal, and each repeats the stubs."""
        values = range(self.stubs, len(self.headings))
        for count in range(1, len(values) + 1):
            runs = batched(values, math.ceil(len(values) / count), strict=False)
            parts = [[*range(self.stubs), *run] for run in runs]
            if max(map(self._width, parts)) <= WIDEST:
                break
        return parts

    def _width(self, columns: Iterable[int], depth: int = 0) -> float:
        """In inches. A heading is as wide as its own text, or as all that stands under it."""
        if depth == len(self.headings[0]):
            return sum(max(_inches(cells[at]) for cells in self.rows) for at in columns)
        runs = groupby(columns, lambda at: self.headings[at][depth])
        return sum(max(_inches(words), self._width(run, depth + 1)) for words, run in runs)

    def _part(self, rows: Sequence[int], columns: Sequence[int]) -> Self:
        bold = ((row, at) for row, at in self.bold if row in rows and at in columns)
        return replace(
            self,
            headings=[self.headings[at] for at in columns],
            rows=[[self.rows[row][at] for at in columns] for row in rows],
            note="",
            bold=frozenset((rows.index(row), columns.index(at)) for row, at in bold),
        )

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

    def _body(self) -> Iterator[str]:
        """Rows that start alike form a group, whose name is printed once."""
        outer = range(self.stubs - 1)
        has_groups = bool(outer) and len({cells[0] for cells in self.rows}) < len(self.rows)
        above: Sequence[str] = ()
        for row, cells in enumerate(self.rows):
            repeated = sum(cells[: at + 1] == above[: at + 1] for at in outer)
            if has_groups and above and not repeated:
                yield r"\addlinespace"
            shown = map(escape, [*[""] * repeated, *cells[repeated:]])
            yield " & ".join(self._emphasised(row, shown, r"\textbf{%s}")) + r" \\"
            above = cells
