"""Labels as classes or as quantities."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted, quoted_list
from knnexp.datasets.reading.cells import LARGEST, level_names, to_numbers
from knnexp.datasets.reading.tables import Table
from knnexp.datasets.reading.text_layout import GAPS_AMONG_NUMBERS, tidy
from knnexp.datasets.records import Data

_FEW_CLASSES = 20


def with_labels(data: Data, tables: list[Table]) -> Data:
    """Add the task, the classes and the labels of the training and the test rows in use."""
    parts = [(t, t.label, t.label.cells.filter(t.used)) for t in tables if t.label]
    texts = [cells.cast("string").to_pylist() for _, _, cells in parts]
    numbers = [np.array(to_numbers(cells, t.mark), float) for t, _, cells in parts]
    (train, label, _), rows, remarks = parts[0], len(numbers[0]), tables[0].remarks
    spellings = _class_names(texts, numbers)
    names = _one_spelling(spellings) if np.isnan(np.concatenate(numbers)).any() else spellings
    counts, title = Counter(names[:rows]), f"{train.source}, {label}"
    if len(counts) < 2:
        raise KnnexpError(f"{title} is {quoted(names[0])} in every row. Use a label that varies.")
    task = remarks.options["task"]
    if task is None and not label.is_category:
        task = "regression"
        with remarks.catching(task=task):
            task = _infer_task(title, numbers[0], len(counts))
        if len(counts) > 2 and label.is_numeric:
            reason = f"The label has {len(counts):,} different numbers, so the task is {task}."
            remarks.notes.append(f"{reason} --task changes that.")
    if task == "regression" or (label.cells.type != "string" and np.isinf(numbers[0]).any()):
        for (table, column, cells), values in zip(parts, numbers, strict=True):
            for row in np.flatnonzero(~(np.abs(values) <= LARGEST)).tolist():
                place = table.place(int(np.flatnonzero(table.used)[row]), column)
                fault = f"{place}: {quoted(str(cells[row]))} is no number that regression can use."
                raise KnnexpError(f"{fault} Correct or empty it, or give --task classification.")
        return replace(data, task=task, y=numbers[0], y_test=numbers[1] if parts[1:] else None)

    if len(counts) > max(_FEW_CLASSES, rows / 2):
        fault = f"{title} has {len(counts):,} values in {rows:,} rows: too many for classes."
        raise KnnexpError(f"{fault} Choose another label, or for amounts give --task regression.")
    unseen = sorted(set(names) - set(counts), key=_class_order)
    if unseen and len(unseen) == len(set(names[rows:])):
        fault = f"The test labels are {quoted_list(unseen)}, not {quoted_list(list(counts))}."
        raise KnnexpError(f"{fault} Name the classes alike in both files.")
    classes = (*sorted(counts, key=_class_order), *unseen)
    remarks.name("Only the test file has the label {}, so those rows count as errors.", unseen)
    remarks.name("The label {} is a class, not a gap.", sorted(GAPS_AMONG_NUMBERS & {*classes}))
    advice = None if remarks.options["task"] else "If they differ, give --task classification."
    train.check_spellings(label, sorted({*spellings}), advice, task="classification")
    position = {name: code for code, name in enumerate(classes)}
    y, y_test = np.split(np.array([position[name] for name in names], np.int64), [rows])
    data = replace(data, task="classification", classes=classes)
    return replace(data, y=y, y_test=y_test if parts[1:] else None)


def _class_names(texts: list[list[str]], numbers: list[np.ndarray]) -> list[str]:
    """Equal numbers are one class, unless one file has two spellings, such as 1.1 and 1.10."""
    files = [dict(zip(t, n.tolist(), strict=True)) for t, n in zip(texts, numbers, strict=True)]
    ways = [Counter(n for _, n in {(_spelling(t, n), n) for t, n in f.items()}) for f in files]
    codes = {number for counts in ways for number, count in counts.items() if count > 1}
    name = cache(lambda text, n: (_spelling if n in codes else _class_name)(tidy(text), n))
    return [name(text, f[text]) for f, part in zip(files, texts, strict=True) for text in part]


def _one_spelling(names: list[str]) -> list[str]:
    """Name a class such as Yes or yes by its most common spelling."""
    counts = Counter(names)
    rarest_first = sorted(sorted(counts, reverse=True), key=counts.__getitem__)
    words = level_names(pa.chunked_array([rarest_first])).to_pylist()
    usual = dict(zip(words, rarest_first, strict=True))
    renamed = {name: usual[word] for name, word in zip(rarest_first, words, strict=True)}
    return [renamed[name] for name in names]


def _spelling(text: str, number: float) -> str:
    """The spelling of a label, in which 1, 1.0, +1 and " 1" are the same."""
    text = tidy(text).replace("−", "-").removeprefix("+")
    whole = re.sub(r"[.,]0*$", "", text)
    is_plain = number.is_integer() and whole == f"{number:.0f}"
    return whole if is_plain else _class_name(text, np.nan)


def _class_name(text: str, number: float) -> str:
    if text.casefold() in ("true", "false"):
        return text.capitalize()
    # Long codes stay as they are, since two of them could round to the same float.
    if not abs(number) < 2**53 or not re.search(r"\d", text):
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def _class_order(name: str) -> tuple[float, str]:
    return (float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else np.inf), name


def _infer_task(title: str, numbers: np.ndarray, distinct: int) -> str:
    numbers = numbers[np.isfinite(numbers)]
    values, sizes = np.unique(numbers, return_counts=True)
    # A few words among many numbers are taken for typing errors, which `with_labels` reports.
    if len(values) <= max(2, distinct / 2):
        return "classification"
    rows_each, few = len(numbers) / len(values), len(values) <= _FEW_CLASSES
    is_whole, gapless = (values == values.round()).all(), np.ptp(values) + 1 == len(values)
    evenness = sizes.min() / sizes.max()
    balanced = sizes.min() >= 2 and (evenness == 1 or (evenness >= 1 / 3 and len(values) <= 100))
    if is_whole and ((few and rows_each >= 2) or (gapless and values[0] in (0, 1) and balanced)):
        return "classification"
    is_scattered = rows_each < 3 or (len(values) > 100 and not gapless)
    if (not few and is_scattered) if is_whole else (not few or rows_each < 2):
        return "regression"
    fault = f"{title} has {len(values):,} numbers, from {values[0]:g} to {values[-1]:g}."
    raise KnnexpError(f"{fault} Give --task classification or --task regression: both could fit.")
