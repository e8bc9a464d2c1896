"""The choice behind a figure or a table, and all that can be wrong with it before the run."""

from collections.abc import Sequence

from knnexp.basics.errors import KnnexpError
from knnexp.displays.choosing import Choice, choose
from knnexp.displays.coordinates import QUANTITY, is_number
from knnexp.displays.requests import FigureRequest, TableRequest
from knnexp.displays.sources import Source

MOST = {"series": 24, "panels": 24, "rows": 2000, "columns": 60}


def share_a_unit(names: Sequence[str], sources: Sequence[Source]) -> bool:
    quantities = [s.quantities[name] for s in sources for name in names if name in s.quantities]
    return "K" not in names and len({q.unit or q.label for q in quantities}) == 1


def _within_limits(choice: Choice) -> Choice:
    for role in choice.roles:
        if role in MOST and (size := len(choice.groups(role))) > MOST[role]:
            raise KnnexpError(
                f"key {role!r}: that makes {size:,} {role}; the limit is {MOST[role]:,}. "
                "Keep fewer values, with a list in `where`."
            )
    return choice


def _check_logs(request: FigureRequest, choice: Choice) -> None:
    log, xs = request.log or "", choice.values[request.x]
    if "x" in log and not all(x == "all" or (is_number(x) and x > 0) for x in xs):
        raise KnnexpError(f"key 'log': not every value of {request.x} is a number above 0.")
    signed = [name for name, quantity in choice.quantities.items() if quantity.least < 0]
    if "y" in log and signed:
        raise KnnexpError(f"key 'log': {signed[0]} can be negative, so it needs a linear scale.")
    if "y" in log and request.y_range and request.y_range[0] <= 0:
        raise KnnexpError("key 'y_range': on a log scale it must start above 0.")


def for_figure(request: FigureRequest, sources: Sequence[Source]) -> Choice:
    """Several quantities are the series if those are free and one y axis serves; else panels."""
    roles = {"x": (request.x,), "series": request.series, "panels": request.panels}
    if len(request.y) > 1 and QUANTITY not in (request.x, *request.series, *request.panels):
        role = "series" if not request.series and share_a_unit(request.y, sources) else "panels"
        roles[role] = (QUANTITY, *roles[role])
    choice = _within_limits(choose(sources, request.where, ("y", request.y), roles))
    _check_logs(request, choice)
    return choice


def for_table(request: TableRequest, sources: Sequence[Source]) -> Choice:
    """Several quantities stand side by side."""
    roles = {"rows": request.rows, "columns": request.columns}
    if QUANTITY not in request.rows + request.columns and (
        request.value[1:] or not request.columns
    ):
        roles["columns"] += (QUANTITY,)
    return _within_limits(choose(sources, request.where, ("value", request.value), roles))
