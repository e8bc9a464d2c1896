"""A column that holds a vector in each cell, which is how embeddings are stored."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnexp.basics.errors import KnnexpError
from knnexp.datasets.reading.cells import Cells, is_gap, is_list
from knnexp.datasets.reading.formats import VECTOR, check_size
from knnexp.datasets.reading.tables import Column, Table
from knnexp.datasets.reading.text_layout import GAPS


def unpack(table: Table, column: Column) -> list[Column]:
    """Return a column for each element of a vector. Any other column is returned as it is."""
    if (lists := _lists(column)) is None:
        return [column]
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()  # An empty list is a gap.
    length = int(np.bincount(lengths, weights=lengths > 0).argmax())
    odd = np.flatnonzero((lengths > 0) & (lengths != length))
    if not length or len(odd) > np.count_nonzero(lengths) / 10:
        table.remarks.notes.append(f"Left out {column}: its lists differ in length.")
        return []
    advice = f"Correct or empty it, or give --ignore {column.key!r}."
    if len(odd):
        fault = f"this vector has a length of {lengths[odd[0]]:,}, and the others of {length:,}"
        raise KnnexpError(f"{table.place(odd[0], column)}: {fault}. {advice}")
    table.vectors[column.key] = length
    columns = len(table.columns) - len(table.vectors) + sum(table.vectors.values())
    check_size(table.source, table.rows, columns)
    try:
        numbers = pc.list_flatten(lists).cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowInvalid as error:
        fault = f"{table.source}, {column}: a vector holds more than numbers ({error})."
        raise KnnexpError(f"{fault} {advice}") from None
    elements = np.full((length, table.rows), np.nan)
    elements[:, lengths > 0] = numbers.reshape(-1, length).T
    if table.row_noun == "row":
        table.remarks.notes.append(f"The vectors in {column} give {length:,} features.")
    names = (f"{column.key}[{place}]" for place in range(length))
    return [
        Column(x, x, pa.chunked_array([values])) for x, values in zip(names, elements, strict=True)
    ]


def _lists(column: Column) -> Cells | None:
    """The cells as lists, if they are lists already or text such as [0.1, 0.2] or [0.1 0.2]."""
    if is_list(column.cells):
        return column.cells
    texts = column.first_texts[:10]
    if column.is_category or sum(bool(VECTOR.fullmatch(x)) for x in texts) <= len(texts) / 2:
        return None
    inner = pc.utf8_trim(pc.replace_substring(column.cells, ",", " "), "[] \r\n")
    return pc.utf8_split_whitespace(pc.if_else(is_gap(inner, GAPS), None, inner))
