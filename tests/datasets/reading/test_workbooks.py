"""Merged cells and hidden sheets, in each kind of workbook."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.formats import measure
from knnexp.datasets.reading.loader import load_data

# Four animals with three rows each. Their names and labels are merged cells, and so is the title.
ROWS = [[None, row + 0.5, None] for row in range(12)]
for animal in range(4):
    ROWS[3 * animal][::2] = f"A{animal}", "pq"[animal % 2]
HEADER = ["animal", "a", "y"]


def save_xlsx(path):
    book = Workbook()
    for row in [HEADER, *(["Z", i * 1.5, "pq"[i % 2]] for i in range(20))]:
        book.active.append(row)
    book.active.sheet_state, sheet = "hidden", book.create_sheet("data")
    for row in [["Mice"], HEADER, *ROWS]:
        sheet.append(row)
    for cells in ["A1:C1", *(f"{c}{top}:{c}{top + 2}" for c in "AC" for top in (3, 6, 9, 12))]:
        sheet.merge_cells(cells)
    book.active = sheet
    book.save(path)


def write_ods(path, rows):
    names = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table")
    )
    sheet = f'<table:table table:name="data">{rows}</table:table>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        root = "office:document-content"
        archive.writestr("content.xml", f"<{root} {' '.join(names)}>{sheet}</{root}>")


def save_ods(path):
    def cell(value):
        if value is None:
            return "<table:covered-table-cell/>"
        if isinstance(value, float):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        span = f'table:number-rows-spanned="{1 if value in HEADER else 3}"'
        return (
            f'<table:table-cell {span} office:value-type="string" office:string-value="{value}"/>'
        )

    blank = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    rows = (f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in [HEADER, *ROWS])
    write_ods(path, blank + "".join(rows))


def save_xls(path):
    """The file holds the same sheets as `save_xlsx`, written by xlwt."""
    shutil.copy(Path(__file__).with_name("mice.xls"), path)


@pytest.mark.parametrize(
    ("suffix", "save"), [("xlsx", save_xlsx), ("ods", save_ods), ("xls", save_xls)]
)
def test_a_merged_cell_fills_its_rows_on_the_visible_sheet(tmp_path, suffix, save):
    save(path := tmp_path / f"mice.{suffix}")
    data = load_data(path, label="y", group="animal")
    assert np.array_equal(data.X.ravel(), np.arange(12) + 0.5) and data.columns == ("a",)
    assert np.array_equal(data.groups, np.arange(12) // 3)
    assert np.array_equal(data.y, data.groups % 2)
    assert load_data(path).columns == tuple(HEADER)


def test_a_header_merged_over_two_rows_is_read_once(tmp_path):
    book = Workbook()
    for row in [["a", "y"], [], *([i + 0.5, "pq"[i % 2]] for i in range(6))]:
        book.active.append(row)
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:B2")
    book.save(path := tmp_path / "t.xlsx")
    assert load_data(path, label="y").y.tolist() == [0, 1] * 3


def test_repeated_cells_count_towards_the_limit(tmp_path):
    cell = 'office:value-type="float" office:value="1" table:number-columns-repeated="1000"'
    row = f'<table:table-row table:number-rows-repeated="1000000"><table:table-cell {cell}/>'
    write_ods(path := tmp_path / "t.ods", f"{row}</table:table-row>")
    with pytest.raises(KnnexpError, match="past the limit"):
        measure(path)
