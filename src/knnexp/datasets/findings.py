"""What the numbers on a data set mean: the answer, a table of what was tried, and a few notes."""

import math
from typing import Any

from knnexp.basics.text import INTERVAL_NOTE, as_table, counted, number, percent, quoted_list
from knnexp.datasets.dataset import Dataset
from knnexp.datasets.profile import Attempt, Profile, Scores, best_of, curse, lead
from knnexp.study.grid import Study
from knnexp.uncertainty.differences import Span

# What `description.describe` returns.
Facts = dict[str, Any]

_VERDICTS = {
    "yes": "beats guessing",
    "no": "does no better than guessing",
    "unclear": "is not clearly better than guessing",
}
# For each kind of dependence: when its error holds, and the option that confirms it.
_CONDITIONS = {
    "groups": ("new cases will come from new groups", "--group"),
    "order": ("new cases will come from another stretch of this series", "--time"),
}
_CURSE = {"mild": "is mild", "softened": "is softened", "applies": "applies"}


def _measure(p: Profile) -> str:
    return "error" if p["classes"] else "mean squared error"


def _is_in_doubt(p: Profile, facts: Facts) -> bool:
    """Whether the splits allow for a dependence that the user has not confirmed."""
    return p["dependence"] != "none" and bool(facts["sign"])


def _whether_it_helps(p: Profile, facts: Facts, name: str) -> str:
    r2 = f" (R² = {number(p['r2'], 2)})" if p.get("r2") is not None else ""
    error, guess = f"{_measure(p)} is {Span.of(p, 'best_K_error')}{r2}", number(p["guess_error"])
    is_lower = lead(facts["evidence"], "gain") > 1 or p["best_K_error_high"] < p["guess_error"]
    if p["knn_helps"] == "yes" and "auc" in p and not is_lower:
        return (
            f"{name} ranks the cases better than guessing, with an AUC of {Span.of(p, 'auc')}. "
            f"But its {error}, which is not clearly lower than guessing's {guess}."
        )
    return f"{name} {_VERDICTS[p['knn_helps']]}: its {error}, and that of guessing is {guess}."


def _the_answer(p: Profile, facts: Facts, name: str) -> str:
    answer = _whether_it_helps(p, facts, name)
    if not _is_in_doubt(p, facts):
        return answer
    condition, option = _CONDITIONS[p["dependence"]]
    return (
        f"The rows may depend on each other, since {facts['sign']}. If {condition}, {answer} If "
        f"the rows are independent draws, its {_measure(p)} is {Span.of(p, 'ungrouped_error')}. "
        f"Give {option} COLUMN or --independent to settle this."
    )


def _the_giveaways(p: Profile, evidence: Facts) -> str:
    if not (names := evidence.get("giveaways")):
        return ""
    they, which = ("them", "each of the columns") if names[1:] else ("it", "the column")
    sentence = f"By itself, {which} {quoted_list(names)} all but gives the label away."
    if p["without_giveaways_error"] is None:
        return sentence
    recoded = evidence["recoded"]
    also = f", and without what follows from {they} ({quoted_list(recoded, 12)})," * bool(recoded)
    error = Span.of(p, "without_giveaways_error")
    return f"{sentence} Without {they}{also} K-NN's {_measure(p)} is {error}."


def _the_curse(p: Profile) -> str:
    near = f"a row's nearest neighbour is {percent(p['neighbor_ratio'], 2)} as far as a typical row"
    verdict, reason = curse(p)
    reasons = {
        "columns": "K-NN does much better in fewer dimensions",
        "matches": f"{percent(p['repeated_share'], 2)} of the rows have an exact match",
        "distance": f"in {counted(p['dimensions'], 'dimension')}, {near}",
        "structure": f"the columns depend on each other, so that {near}",
        "success": f"{near}, but K-NN still does about as well as other models",
    }
    return f"The curse of dimensionality {_CURSE[verdict]}: {reasons[reason]}."


def _the_advice(attempts: list[Attempt]) -> str:
    if not attempts[1:]:
        return ""
    if not (best := best_of(attempts)):
        return "Nothing that was tried is clearly better than guessing."
    if best is attempts[0]:
        return "Nothing else that was tried on these splits does better."
    if -1 <= best.lead < 0:
        return f"The lowest error is that of {best.words}, but it is not clearly lower than K-NN's."
    return f"Try {best.words}, which did best, at {best.error}."


def _is_sampled(p: Profile) -> bool:
    """Whether the rivals met K-NN on other rows or columns than its reported error is from."""
    return "knn_error" in p and not math.isclose(p["knn_error"], p["best_K_error"])


def _the_table(p: Profile, attempts: list[Attempt]) -> str:
    def row(words: str, error: Span, lead: float = 0) -> list[str]:
        if math.isnan(gap := lead or error.value - p["best_K_error"]):
            return [words, str(error) or "unknown, as its fits failed", ""]
        side = "higher" if gap > 0 else "lower" if gap < 0 else "the same"
        return [words, str(error), "clearly " * (abs(lead) > 1) + side]

    first, *others = (row(one.words, one.error, one.lead) for one in attempts)
    rows = [[f"{first[0]} (best K: {p['best_K']})" if p["best_K"] else first[0], first[1], ""]]
    if _is_sampled(p):
        rows.append(["K-NN on the sample", str(Span.of(p, "knn_error")), ""])
    if "fewer_rows_error" in p:
        fewer = Span.of(p, "fewer_rows_error"), lead(p, "fewer_rows_error_diff")
        others.append(row("K-NN with a quarter of the training rows", *fewer))
    headings = ["Tried", _measure(p).capitalize(), "In comparison"]
    return as_table([headings, *rows, *others, ["guessing", number(p["guess_error"]), ""]])


def _the_splits(dataset: Dataset, facts: Facts, p: Profile) -> str:
    if p["test_rows"]:
        shared = f", leaving out {facts['shared_rows']:,} whose groups are in the training file"
        return f"{counted(p['test_rows'], 'test row')}{shared * bool(facts['shared_rows'])}"
    if dataset.time:
        return "the later half of the rows, with training on earlier ones"
    kinds = {
        "none": "",
        "groups": f" that keeps each of {p['groups']:,} groups together",
        "order": " on blocks of consecutive rows",
    }
    folds = min(dataset.folds, p["groups"] or dataset.folds)
    return f"{folds}-fold cross-validation{kinds[p['dependence']]}"


def _the_method(dataset: Dataset, facts: Facts, p: Profile) -> str:
    scale = "standardised" if facts["standardised"] else "not scaled"
    classes = f", in {p['classes']} classes" * bool(p["classes"])
    data = f"There are {p['rows']:,} rows of {counted(p['columns'], 'feature')}, {scale}{classes}."
    if "best_K_error" not in p:
        return data
    sentences = [data, f"The errors come from {_the_splits(dataset, facts, p)}.", INTERVAL_NOTE]
    if _is_sampled(p):
        sentences.append(
            f"The first row is for n = {p['n']:,} and d = {p['d']:,}. The rivals are compared with "
            f"K-NN on a sample, which has all columns and {p['rival_rows']:,} training rows."
        )
    if facts["sign"] and p["dependence"] == "none":
        sentences.append(f"Although {facts['sign']}, allowing for that changes little.")
    elif "ungrouped_error" in p and p["dependence"] != "none" and not facts["sign"]:
        sentences.append(f"Taking the rows as independent gives {Span.of(p, 'ungrouped_error')}.")
    return " ".join(sentences)


def _the_bayes_error(p: Profile, facts: Facts) -> str:
    if p["bayes_high"] is None or p["giveaways"] or _is_in_doubt(p, facts):
        return ""
    low, high = p["bayes_low"], number(p["bayes_high"])
    where = f"is at most {high}" if low is None else f"lies between {number(low)} and {high}"
    return f"The Bayes error, the least that any rule can reach, {where}."


def _the_geometry(p: Profile, facts: Facts) -> str:
    dimension = f"is about {number(p['levina_bickel'], 2)}" if p["levina_bickel"] else "is unclear"
    groups = f" {facts['sign'].capitalize()}." if facts["sign"] else ""
    return (
        f"The intrinsic dimension {dimension}, and it takes "
        f"{counted(p['components_95'], 'principal component')} to keep 95% of the variance.{groups}"
    )


def _left_out(dataset: Dataset, p: Profile) -> str:
    limits = {"d": p["dimensions"], "n": p["training_rows"], "K": p["training_rows"]}
    too_large = [
        f"{axis} = {value:,}"
        for axis, limit in limits.items()
        for value in getattr(dataset, axis)
        if isinstance(value, int) and value > limit
    ]
    return f"Left out, as too large for these data: {', '.join(too_large)}." * bool(too_large)


def findings(study: Study, facts: Facts, scores: Scores) -> str:
    """The text of findings.txt. Each paragraph, and each row of the table, is one line."""
    dataset, p, attempts = study.first_with_neighbors.simulation, scores.profile, scores.attempts
    if attempts:
        opening = [_the_answer(p, facts, attempts[0].words) if p["knn_helps"] else ""]
        opening += [_the_giveaways(p, facts["evidence"]), _the_curse(p), _the_advice(attempts)]
        body = [_the_table(p, attempts), _the_bayes_error(p, facts), _left_out(dataset, p)]
    else:
        opening = [_the_curse(p), "Only the geometry is described, as no --label is named."]
        body = [_the_geometry(p, facts)]
    paragraphs = [" ".join(filter(None, opening)), *body, _the_method(dataset, facts, p)]
    return "".join(f"{text}\n" for text in (*paragraphs, " ".join(facts["notes"])) if text)
