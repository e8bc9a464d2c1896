"""Training and test error against K."""

from knnexp.basics.text import number, setting
from knnexp.lectures.figures.shared import LABELS, closest, error_bars, fixed, panel
from knnexp.plotting import marks
from knnexp.plotting.canvas import Canvas, Studies, Tables
from knnexp.plotting.phrases import FAINT_LINES
from knnexp.uncertainty.differences import Span, exceeds


def draw(canvas: Canvas, tables: Tables, studies: Studies) -> str:
    rows = closest(tables["choice_of_k"], d=2, n=500)
    best = rows.loc[[rows["error"].idxmin()]]
    k, bayes = best["K"].item(), rows["bayes_error_exact"].iloc[0]
    least = Span.of(best.iloc[0], "error")
    canvas.headline(
        "Too small a K and too large a K both do harm",
        all(exceeds(Span.of(rows.iloc[end], "error"), least) for end in (0, -1)),
        "Test and training error against K",
    )
    axes = panel(canvas, rows, "K", "Error")
    marks.measured(axes, rows, "K", "error", 0, LABELS["error"])
    marks.measured(axes, rows, "K", "train_error", 1, LABELS["train_error"])
    marks.floor(axes, bayes, LABELS["bayes_error"])
    marks.ring(axes, k, best["error"], f"Best: K = {setting(k)}")
    caption = (
        f"Error of K-NN on the waves problem, for {fixed(rows, 'd', 'n')}. Of the K tried, "
        f"{setting(k)} has the least test error, {number(best['error'].item())}, against an exact "
        f"Bayes error of {number(bayes)}. A training point is its own nearest neighbour, so the "
        "training error flatters a small K"
    )
    if len(first := rows[rows["K"] == 1]):
        caption += f": at K = 1 it is {number(first['train_error'].item())}"
    return f"{caption}. {error_bars(rows)} {FAINT_LINES}"
