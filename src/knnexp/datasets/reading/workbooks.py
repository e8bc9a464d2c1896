"""The visible sheets of an .xlsx, .xls or .ods workbook, as rows of text."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from knnexp.datasets.reading.formats import visible_sheets
from knnexp.datasets.reading.text_layout import Record

# The first and the last cell of a merged range, each as a row and a column from 0.
type Merge = tuple[tuple[int, int], tuple[int, int]]
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheet_rows(path: Path, mark: str) -> Iterator[tuple[str, list[Record]]]:
    """Yield the name and the numbered rows of each sheet. Numbers get the decimal `mark`."""

    def text(x: object) -> str:
        return str(x).removesuffix(".0").replace(".", mark) if type(x) is float else str(x).strip()

    is_ods = path.suffix.lower() == ".ods"
    for sheet in visible_sheets(path, with_merges=not is_ods):
        grid = [[*map(text, row)] for row in sheet.to_python(skip_empty_area=False)]
        merges = _ods_merges(path, sheet.name) if is_ods else sheet.merged_cell_ranges
        # A value fills its rows, and not its columns: a title across the table stays one cell.
        for (top, column), (bottom, _) in merges:
            for cells in grid[top + 1 : bottom + 1]:
                if any(cells) and column < len(cells):
                    cells[column] = grid[top][column]
        yield sheet.name, list(enumerate(grid, 1))


def _ods_merges(path: Path, name: str) -> Iterator[Merge]:
    """calamine does not report the merged cells of this format."""
    with zipfile.ZipFile(path) as archive:
        xml = archive.read("content.xml")
    if b"number-rows-spanned" not in xml:
        return
    sheets, top = ElementTree.fromstring(xml).iter(f"{_ODS}table"), 0
    for row in next(s for s in sheets if s.get(f"{_ODS}name") == name).iter(f"{_ODS}table-row"):
        column = 0
        for cell in row:
            if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                yield (top, column), (top + height - 1, column)
            column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))
