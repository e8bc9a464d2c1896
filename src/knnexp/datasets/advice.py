"""What to do about a data set, from the paired differences between K-NN and its rivals."""

from typing import Any

from knnexp.basics.text import counted, listed, number, quoted
from knnexp.datasets.verdict import RIVALS, Profile, lead
from knnexp.uncertainty.differences import Span

MOST_NAMED = 10


def _selection(evidence: dict[str, Any]) -> str:
    features, components = evidence["selected_features"], evidence["selected_components"]
    mostly = "" if evidence["selected_alike"] else "mostly "
    if components:
        return f"{mostly}{counted(components, 'principal component')}"
    if 0 < len(features) <= MOST_NAMED:
        return mostly + listed(name if name.isidentifier() else quoted(name) for name in features)
    return f"{mostly}{len(features)} chosen columns" if features else "chosen columns or components"


def _name(rival: str, evidence: dict[str, Any]) -> str:
    names = {"linear": "a linear model", "trees": "boosted trees"}
    return names.get(rival) or f"K-NN on {_selection(evidence)}"


def _scored(p: Profile) -> list[str]:
    return [rival for rival in RIVALS if p[f"{rival}_error"] is not None]


def advice(p: Profile, evidence: dict[str, Any]) -> str:
    """A clause for the answer. Beating K-NN is no feat where guessing does so too."""
    ahead = [rival for rival in _scored(p) if lead(p, f"{rival}_error_diff") < -1]
    if not (better := [rival for rival in ahead if p[f"{rival}_error_high"] < p["guess_error"]]):
        return "no other model that was tried is clearly better" if _scored(p) and not ahead else ""
    best = min(better, key=lambda rival: p[f"{rival}_error"])
    own, theirs = (number(p[f"{name}_error"], 2) for name in ("knn", best))
    measure = "errs" if p["classes"] else "has a mean squared error of"
    sample = f"with {p['rival_rows']:,} rows, " * bool(p["rival_rows"] < p["n"])
    if "selected" not in better:
        return f"try {_name(best, evidence)}: {sample}that {measure} {theirs}, and K-NN {own}"
    words = (
        f"{sample}K-NN {measure} {own} on all {counted(p['columns'], 'column')} and "
        f"{number(p['selected_error'], 2)} on {_selection(evidence)}, so use fewer"
    )
    return words if best == "selected" else f"{words}, or try {_name(best, evidence)} ({theirs})"


def the_rivals(p: Profile, evidence: dict[str, Any]) -> str:
    def outcome(rival: str) -> str:
        gap = lead(p, f"{rival}_error_diff")
        verdict = (
            "clearly better" if gap < -1 else "clearly worse" if gap > 1 else "no clear difference"
        )
        return f"{_name(rival, evidence)} {Span.of(p, f'{rival}_error')}, {verdict}"

    if not _scored(p):
        return ""
    rows = f", with {p['rival_rows']:,} of the training rows" if p["rival_rows"] < p["n"] else ""
    is_whole = evidence["selected_alike"] and not (
        evidence["selected_features"] or evidence["selected_components"]
    )
    outcomes = [outcome(rival) for rival in _scored(p) if not (is_whole and rival == "selected")]
    unchosen = " No choice of columns or components did better." * is_whole
    return (
        f"On the first seed's splits{rows}, K-NN on all columns scores {Span.of(p, 'knn_error')}. "
        f"Beside it: {'; '.join(outcomes)}.{unchosen}"
    )


def more_rows(p: Profile) -> str:
    if "fewer_rows_error" not in p:
        return ""
    gap, gain = Span.of(p, "fewer_rows_error_diff"), lead(p, "fewer_rows_error_diff")
    measure = "error" if p["classes"] else "mean squared error"
    opening = "More rows are still helping" if gain > 1 else "More rows show no clear gain"
    return f"{opening}: a quarter of the training rows changes K-NN's {measure} by {gap}."
