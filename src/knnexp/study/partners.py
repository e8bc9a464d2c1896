"""Under `compare_to`, each row of a table has a partner: the baseline's row on the same draws.

An estimator without neighbours has no K and no metric. If the baseline has them, that estimator's
row is repeated for each of the baseline's values, so that each difference has a row of its own. The
column `borrowed` names those axes. This is the only place that knows the rule.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from knnexp.study.grid import Study
from knnexp.study.simulation import Cell, Variant

BORROWED = "borrowed"


class Block(NamedTuple):
    """Rows of the finished table that come from one variant, and have partners in one other."""

    # Positions in the list of variants. The second is None where there is no baseline.
    variant: int
    baseline: int | None
    # For each row: the position of its own cell, and that of its partner or None.
    rows: list[tuple[int, int | None]]
    # For each row: its value on each axis that it has or borrows, and the column `borrowed`.
    coordinates: list[Cell]


def borrowed_axes(text: Any) -> list[str]:
    """From a cell of the column `borrowed`, which may be empty."""
    return text.split(", ") if isinstance(text, str) else []


def blocks(study: Study, cells: Sequence[tuple[Variant, Sequence[Cell]]]) -> Iterator[Block]:
    """In the order of the table. Each variant comes with its cells, which may include the seed."""
    placed = [
        [{k: x for k, x in cell.items() if k not in idle} | variant.at for cell in own]
        for variant, own in cells
        for idle in [variant.simulation.idle() if study.varied() else ()]
    ]
    labels = [variant.at for variant, _ in cells]
    baselines = [i for i, at in enumerate(labels) if at.get("estimator", ()) == study.baseline]
    for variant, own in enumerate(placed):
        at = labels[variant] | {"estimator": study.baseline}
        matching = [i for i in baselines if all(at.get(k, x) == x for k, x in labels[i].items())]
        if not matching:
            yield Block(variant, None, [(row, None) for row in range(len(own))], own)
        for baseline in matching:
            yield _paired(Block(variant, baseline, [], []), own, placed[baseline], labels[baseline])


def _paired(block: Block, own: list[Cell], base: list[Cell], base_labels: Cell) -> Block:
    shared = [axis for axis in own[0] if axis in base[0] and axis != "estimator"]
    partners: dict[tuple[Any, ...], list[int | None]] = defaultdict(list)
    for row, cell in enumerate(base):
        partners[tuple(cell[axis] for axis in shared)].append(row)
    for row, cell in enumerate(own):
        for partner in partners.get(tuple(cell[axis] for axis in shared)) or [None]:
            lent = base_labels if partner is None else base[partner]
            borrowed = ", ".join(axis for axis in lent if axis not in cell)
            block.rows.append((row, partner))
            block.coordinates.append(lent | cell | ({BORROWED: borrowed} if borrowed else {}))
    return block


def planned_rows(study: Study) -> list[Cell]:
    """The coordinates that the table's rows are going to have."""
    cells = [(variant, own) for variant in study.variants if (own := [*variant.simulation.cells()])]
    return [*block.coordinates for block in blocks(study, cells)]
