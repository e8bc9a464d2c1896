"""What the numbers on a data set mean: the answer in two sentences, and then the detail."""

import math
from typing import Any

import pandas as pd

from knnexp.basics.text import counted, listed, number, percent, quoted_list
from knnexp.datasets.dataset import Dataset
from knnexp.datasets.geometry import MOSTLY_REPEATED
from knnexp.datasets.profile import Profile, Scores, lead
from knnexp.datasets.records import PERCENTS
from knnexp.datasets.rivals import RIVALS, Rival
from knnexp.study.grid import Study
from knnexp.uncertainty.differences import Span

_STRONG_HUBNESS = 1.5

# What `description.describe` returns.
Facts = dict[str, Any]


def _whether_it_helps(p: Profile, facts: Facts) -> str:
    error, guess = Span.of(p, "best_K_error"), number(p["guess_error"])
    new = " on new groups" * bool(p["groups"] and not p["test_rows"])
    scores = f"it errs {error}{new}, and guessing {guess}"
    if not p["classes"]:
        r2 = "" if p["r2"] is None else f" and R² {number(p['r2'], 2)}"
        guess = number(p["guess_error"] ** 0.5)
        scores = f"its RMSE{new} is {number(p['rmse'])}{r2}, and that of guessing the mean {guess}"
    if p["knn_helps"] == "yes" and "auc" in p and lead(facts["evidence"], "gain") <= 1:
        return (
            f"K-NN helps to rank the cases, with an AUC of {Span.of(p, 'auc')} against 0.5 for "
            f"guessing, though its error of {error}{new} is not clearly under guessing's {guess}."
        )
    opening = {
        "yes": "K-NN beats guessing",
        "no": "K-NN does no better than guessing",
        "unclear": "These rows leave it unclear whether K-NN is better than guessing",
    }
    return f"{opening[p['knn_helps']]}: {scores}."


def _the_curse(p: Profile) -> str:
    near = percent(p["neighbor_ratio"], 2)
    share = f"a row's nearest neighbour is {near} as far as a typical row"
    if p["curse"] == "softened":
        return f"Structure softens the curse: {share}"
    if p["curse"] == "applies":
        return f"The curse applies: {share}"
    if p["repeated_share"] >= MOSTLY_REPEATED:
        repeated = percent(p["repeated_share"], 2)
        return f"The curse is mild: {repeated} of the rows have an exact match"
    return f"The curse is mild: in {counted(p['columns'], 'feature')}, {share}"


def _scored(p: Profile) -> list[Rival]:
    return [rival for rival in RIVALS if p[f"{rival.name}_error"] is not None]


def _subspace(rival: Rival, facts: Facts) -> str:
    return facts["evidence"]["subspaces"].get(rival.name, "")


def _words(rival: Rival, facts: Facts) -> str:
    return rival.words.format(subspace=_subspace(rival, facts))


def _advice(p: Profile, facts: Facts) -> str:
    """What to try instead. A rival is advised only if it clearly beats K-NN and guessing."""
    ahead = [rival for rival in _scored(p) if lead(p, f"{rival.name}_error_diff") < -1]
    if not (better := [r for r in ahead if p[f"{r.name}_error_high"] < p["guess_error"]]):
        return "no other model that was tried is clearly better" if _scored(p) and not ahead else ""
    best = min(better, key=lambda rival: p[f"{rival.name}_error"])
    first = next((rival for rival in better if rival.is_knn), best)
    advice = first.advice.format(
        words=_words(first, facts),
        subspace=_subspace(first, facts),
        sample=f"with {p['rival_rows']:,} rows, " if p["rival_rows"] < p["n"] else "",
        errs="errs" if p["classes"] else "has a mean squared error of",
        error=number(p[f"{first.name}_error"], 2),
        knn_error=number(p["knn_error"], 2),
        columns=counted(p["columns"], "column"),
    )
    if first is best:
        return advice
    return f"{advice}, or try {_words(best, facts)} ({number(p[f'{best.name}_error'], 2)})"


def _the_answer(p: Profile, facts: Facts) -> str:
    curse = "; ".join(filter(None, [_the_curse(p), _advice(p, facts)])) + "."
    if p["knn_helps"]:
        return f"{_whether_it_helps(p, facts)} {curse}"
    if "best_K_error" in p:
        return curse
    return f"{curse} With no label, only the geometry is described: name one with --label."


def _the_data(dataset: Dataset, facts: Facts, p: Profile) -> str:
    label = f" of {dataset.label}" if dataset.label else ""
    task = f"{p['classes']} classes{label}" if p["classes"] else f"the value{label or ' of y'}"
    task = f", predict {task}" if "best_K_error" in p else ""
    scale = "standardised" if facts["standardised"] else "not scaled"
    wider = f" With their categories spread out, they make {p['dimensions']:,} dimensions."
    used = f" Columns used: {quoted_list(facts['columns'], most=30)}." if facts["columns"] else ""
    return (
        f"{p['rows']:,} rows of {counted(p['columns'], 'feature')}, {scale}{task}.{used}"
        f"{wider * (p['dimensions'] > p['columns'])}"
    )


def _the_groups(facts: Facts, p: Profile) -> str:
    if not facts["grouping"] or "best_K_error" not in p:
        return facts["grouping"]
    if "ungrouped_error" not in p:
        return f"{facts['grouping']} K is chosen with each group kept together."
    return (
        f"{facts['grouping']} Every split keeps each group together. Splits that ignore the groups "
        f"give {Span.of(p, 'ungrouped_error')}, in place of {Span.of(p, 'best_K_error')}."
    )


def _the_error(dataset: Dataset, p: Profile, rows: pd.DataFrame) -> str:
    """`rows` are those of the table at the largest n and d."""
    measure = "an error" if p["classes"] else "a mean squared error"
    guess = "the commonest class" if p["classes"] else "the mean"
    method = f"on the test file's {counted(p['test_rows'], 'row')}"
    if not p["test_rows"]:
        method = f"by {min(dataset.folds, p['groups'] or dataset.folds)}-fold cross-validation"
    last = ", the largest tried" * bool(p["best_K"] == rows["K"].max() and len(rows) > 1)
    own = Span.of(p, "best_K_error")
    tabled = Span.of(rows[rows["K"] == p["best_K"]].iloc[0], "error")
    sentences = [
        f"The best K is {p['best_K']}{last}, at n = {p['n']:,} and d = {p['d']:,}.",
        f"Choosing K on the training rows alone gives {measure} of {own}, scored {method}; "
        f"guessing {guess} gives {number(p['guess_error'])}.",
    ]
    if str(own).split()[0] != str(tabled).split()[0]:
        sentences.append(
            f"The table has {tabled} for K = {p['best_K']} in every split; the first figure is the "
            "one to quote, as it lets each split choose its own K."
        )
    if "auc" in p:
        each = ", of each class against the rest," * (p["classes"] > 2)
        sentences.append(f"The AUC of the votes{each} is {Span.of(p, 'auc')}.")
    return " ".join([*sentences, "Each ± or range is a 95% interval."])


def _the_rivals(p: Profile, facts: Facts) -> str:
    if not _scored(p):
        return ""
    outcomes, unchanged = [], ""
    for rival in _scored(p):
        if rival.is_knn and not _subspace(rival, facts):
            unchanged = " No choice of columns or components did better."
            continue
        gap = lead(p, f"{rival.name}_error_diff")
        clearly = "clearly better" if gap < 0 else "clearly worse"
        verdict = clearly if abs(gap) > 1 else "no clear difference"
        outcomes.append(f"{_words(rival, facts)} {Span.of(p, f'{rival.name}_error')}, {verdict}")
    rows = f", with {p['rival_rows']:,} of the training rows" if p["rival_rows"] < p["n"] else ""
    return (
        f"On the first seed's splits{rows}, K-NN on all columns scores {Span.of(p, 'knn_error')}. "
        f"Beside it: {'; '.join(outcomes)}.{unchanged}"
    )


def _more_rows(p: Profile) -> str:
    if "fewer_rows_error" not in p:
        return ""
    gap, gain = Span.of(p, "fewer_rows_error_diff"), lead(p, "fewer_rows_error_diff")
    measure = "error" if p["classes"] else "mean squared error"
    opening = "More rows are still helping" if gain > 1 else "More rows show no clear gain"
    return f"{opening}: a quarter of the training rows changes K-NN's {measure} by {gap}."


def _the_bayes_error(p: Profile) -> str:
    sentences = []
    if "leave_one_out_mistakes" in p:
        sentences.append(
            f"Leave-one-out 1-NN errs on {p['leave_one_out_mistakes']:,} of {p['rows']:,} rows."
        )
    bayes = "The Bayes error, the least that any rule can reach,"
    if p["bayes_low"] is not None:
        sentences.append(
            f"{bayes} lies between {number(p['bayes_low'])} and {number(p['bayes_high'])}. The "
            "lower end is Cover and Hart's asymptotic bound, from a 1-NN error that has nearly "
            "settled."
        )
    elif p["bayes_high"] is not None:
        sentences.append(
            f"{bayes} is at most {number(p['bayes_high'])}. These rows support no lower end."
        )
    return " ".join(sentences)


def _the_geometry(p: Profile) -> str:
    needed = ", ".join(f"{p[f'components_{share}']:,} for {share}%" for share in PERCENTS)
    names = {"twonn": "TwoNN", "levina_bickel": "Levina-Bickel"}
    estimates = " and ".join(
        f"{number(p[key], 2)} ({name})" for key, name in names.items() if p[key]
    )
    dimension = f"is about {estimates}" if estimates else "cannot be estimated from these rows"
    near, tied = (number(p[key], 2) for key in ("neighbor_ratio", "shuffled_ratio"))
    hubs = ""
    if p["hubness"] is not None:
        has_hubs = round(p["hubness"], 1) >= _STRONG_HUBNESS
        kind = "some rows are the neighbours of very many" if has_hubs else "no row is a strong hub"
        hubs = f" The hubness is {number(p['hubness'], 2)}: {kind}."
    return (
        f"The nearest {'row of another group' if p['groups'] else 'distinct row'} is "
        f"{near} times as far as a typical row, and {tied} "
        f"times as far as with each column shuffled on its own.{hubs} Principal components needed "
        f"to keep the variance: {needed}. The intrinsic dimension {dimension}."
    )


def _left_out(dataset: Dataset, p: Profile) -> str:
    limits = {"d": p["dimensions"], "n": p["training_rows"], "K": p["training_rows"]}
    too_large = [
        f"{axis} = {value:,}"
        for axis, limit in limits.items()
        for value in getattr(dataset, axis)
        if isinstance(value, int) and value > limit
    ]
    if not too_large or "best_K_error" not in p:
        return ""
    return (
        f"Left out, with {p['training_rows']:,} training rows of "
        f"{counted(p['columns'], 'feature')}: {', '.join(too_large)}."
    )


def _named(at: dict[str, Any]) -> str:
    return listed(f"{key} = {label}" for key, label in at.items())


def _the_variants(scores: Scores) -> list[str]:
    measure = "Error" if scores.profile["classes"] else "Mean squared error"

    def result(p: Profile) -> str:
        if math.isnan(p["best_K_error"]):
            return "unknown, as its fits failed"
        return f"{Span.of(p, 'best_K_error')}" + f", with the best K, {p['best_K']}" * bool(
            p["best_K"]
        )

    return [
        f"{measure}{f' for {_named(at)}' if at else ''}: {result(p)}." for at, p in scores.variants
    ]


def findings(study: Study, facts: Facts, scores: Scores) -> str:
    """The text of findings.txt, with each paragraph on one line."""
    (at, dataset), p = study.first_with_neighbors, scores.profile
    is_knn = p["knn_helps"] is not None
    paragraphs = [
        _the_answer(p, facts),
        f"That, and the detail below, is for {_named(at)}." if at and is_knn else "",
        *(_the_variants(scores) if at or not is_knn else []),
        " ".join([_the_data(dataset, facts, p), *facts["notes"]]),
        _the_groups(facts, p),
        _left_out(dataset, p),
        _the_error(dataset, p, scores.largest) if is_knn else "",
        _the_rivals(p, facts),
        _more_rows(p),
        _the_bayes_error(p),
        _the_geometry(p),
    ]
    return "".join(f"{paragraph}\n" for paragraph in paragraphs if paragraph)
