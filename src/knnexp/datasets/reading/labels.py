"""Labels as classes or as quantities."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from knnexp.basics.errors import KnnexpError
from knnexp.basics.text import quoted, quoted_list
from knnexp.datasets.reading.cells import LARGEST, is_gap, to_numbers
from knnexp.datasets.reading.header import GAPS_AMONG_NUMBERS
from knnexp.datasets.reading.refusals import Refusals
from knnexp.datasets.reading.tables import Table
from knnexp.datasets.reading.text_layout import tidy

TASKS = ("classification", "regression")
_FEW_CLASSES = 20


class Labels:
    """The labels of the `rows` that are in use, as text and as numbers (NaN for words)."""

    def __init__(self, table: Table, column: int, rows: np.ndarray) -> None:
        cells = table.columns[column].filter(rows)
        self.title = f"{table.source}, {table.title(column)}"
        self.place = lambda row: table.place(int(np.flatnonzero(rows)[row]), column)
        self.is_category = column in table.categories
        self.texts: list[str] = cells.cast(pa.string()).to_pylist()
        self.numbers = np.array(to_numbers(cells, table.mark or "."))
        self.number_of = dict(zip(self.texts, self.numbers.tolist(), strict=True))

    def codes(self) -> set[float]:
        """The numbers that are spelt in more than one way, as 1.1 and 1.10 or 01 and 1 are."""
        spellings = {(_spelling(text, number), number) for text, number in self.number_of.items()}
        return {number for number, ways in Counter(n for _, n in spellings).items() if ways > 1}

    def names(self, codes: set[float]) -> list[str]:
        """Return each row's class: its number, or its spelling where that tells `codes` apart."""
        names = {
            text: _spelling(text, number) if number in codes else _class_name(tidy(text), number)
            for text, number in self.number_of.items()
        }
        return [names[text] for text in self.texts]

    def quantities(self) -> np.ndarray:
        for row in np.flatnonzero(~(np.abs(self.numbers) <= LARGEST)).tolist():
            raise KnnexpError(
                f"{self.place(row)}: {quoted(self.texts[row])} is not a number that regression "
                "can use. Correct it or delete the row, or give --task classification if the "
                "labels are classes."
            )
        return self.numbers


def has_label(cells: pa.ChunkedArray, among_numbers: bool) -> np.ndarray:
    """Among names, NA and None are classes like any other."""
    return ~is_gap(cells, GAPS_AMONG_NUMBERS if among_numbers else frozenset({"", "?"}))


def _spelling(text: str, number: float) -> str:
    """1, 1.0, +1 and " 1" are spelt alike."""
    text = tidy(text).replace("−", "-").removeprefix("+")
    whole = re.sub(r"[.,]0*$", "", text)
    is_plain = number.is_integer() and whole == f"{number:.0f}"
    return whole if is_plain else _class_name(text, np.nan)


def _class_name(text: str, number: float) -> str:
    if text.casefold() in ("true", "false"):
        return text.capitalize()
    # Long codes stay as they are, since a float would merge neighbours.
    if not abs(number) < 2**53 or not re.search(r"\d", text):
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def encode_labels(
    train: Labels, test: Labels | None, task: str | None, refusals: Refusals
) -> tuple[str, tuple[str, ...], np.ndarray, np.ndarray | None, list[str]]:
    """Return the task, the classes, y, the test file's y, and notes."""
    codes = train.codes() | (test.codes() if test else set())
    names = train.names(codes)
    counts = Counter(names)
    if len(counts) < 2:
        raise KnnexpError(
            f"{train.title} is {quoted(names[0])} in every row, so there is nothing to predict. "
            "Use a label with two or more values."
        )
    notes = []
    if task is None and not train.is_category:
        task = _infer_task(train, counts, refusals)
        if task == "regression":
            notes.append(
                f"The label has {len(counts):,} different numbers, so the task is regression."
            )
        elif len(counts) > 2 and np.isfinite(train.numbers).all():
            notes.append(
                f"The label's {len(counts):,} different numbers were taken as classes. "
                "If they are amounts, give --task regression."
            )
    if task == "regression" or np.isinf(train.numbers).any():
        return "regression", (), train.quantities(), test.quantities() if test else None, notes

    if len(counts) > max(_FEW_CLASSES, len(names) / 2):
        raise KnnexpError(
            f"{train.title} has {len(counts):,} different values in {len(names):,} rows, such as "
            f"{quoted_list(list(counts), 3)}: too many for classes. Choose another label, or, for "
            "amounts written as plain numbers, give --task regression."
        )
    test_names = test.names(codes) if test else []
    unseen = sorted(set(test_names) - set(counts), key=_class_order)
    if test and len(unseen) == len(set(test_names)):
        raise KnnexpError(
            f"{test.title} has {quoted_list(unseen)}, but the training rows have "
            f"{quoted_list(list(counts))}. Name the classes alike in both files."
        )
    if unseen:
        notes.append(
            f"Only the test file has the label {quoted_list(unseen)}, so those rows count as "
            "errors."
        )
    classes = (*sorted(counts, key=_class_order), *unseen)
    if alike := {_spelling(text, n) for text, n in train.number_of.items() if n in codes}:
        notes.append(f"The labels {quoted_list(sorted(alike))} are told apart by their spelling.")
    place = {name: position for position, name in enumerate(classes)}
    y, y_test = (np.array([place[name] for name in part], np.int64) for part in (names, test_names))
    return (
        "classification",
        classes,
        y,
        y_test if test else None,
        notes + _doubtful_classes(classes),
    )


def _class_order(name: str) -> tuple[float, str]:
    return (float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else np.inf), name


def _infer_task(labels: Labels, counts: Counter[str], refusals: Refusals) -> str:
    numbers = labels.numbers[np.isfinite(labels.numbers)]
    values, sizes = np.unique(numbers, return_counts=True)
    # A few words among many numbers are slips in a quantity, which regression goes on to name.
    if len(values) <= max(2, len(counts) / 2):
        return "classification"
    rows_each = len(numbers) / len(values)
    few = len(values) <= _FEW_CLASSES
    if (values != np.round(values)).any():
        if not few or rows_each < 2:
            return "regression"
    else:
        gapless = values[-1] - values[0] + 1 == len(values)
        codes = gapless and values[0] in (0, 1)
        evenness = sizes.min() / sizes.max()
        balanced = evenness == 1 or (evenness >= 1 / 3 and len(values) <= 100)
        if (few and rows_each >= 2) or (codes and balanced and sizes.min() >= 2):
            return "classification"
        if not few and (rows_each < 3 or (len(values) > 100 and not gapless)):
            return "regression"
    refusals.add(
        f"{labels.title} has {len(values):,} different numbers, from {values[0]:g} to "
        f"{values[-1]:g}, which could be classes or amounts. Say which with "
        "--task classification or --task regression.",
        task="regression",
    )
    return "regression"


def _doubtful_classes(classes: tuple[str, ...]) -> list[str]:
    notes = []
    if missing := [name for name in classes if name in GAPS_AMONG_NUMBERS]:
        notes.append(f"The label {quoted_list(missing)} counts as a class, not as a missing value.")
    spellings = Counter(name.casefold() for name in classes)
    if alike := [name for name in classes if spellings[name.casefold()] > 1]:
        notes.append(
            f"The labels {quoted_list(alike)} differ only in case, and are separate classes."
        )
    return notes
