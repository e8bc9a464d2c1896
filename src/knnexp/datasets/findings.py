"""What the numbers on a data set mean, in a few plain sentences."""

from typing import Any

from knnexp.basics.text import counted, listed, plain, quoted_list
from knnexp.datasets.dataset import Dataset
from knnexp.datasets.records import ALL, PERCENTS
from knnexp.uncertainty.spans import Span

Profile = dict[str, Any]


def _the_data(study: Dataset, facts: dict[str, Any], p: Profile) -> str:
    label = f" of {study.label}" if study.label else ""
    task = f"{p['classes']} classes{label}" if p["classes"] else f"the value{label or ' of y'}"
    scale = "standardised" if facts["standardised"] else "not scaled"
    used = f" Columns used: {quoted_list(facts['columns'], most=50)}." if facts["columns"] else ""
    return (
        f"{p['rows']:,} rows of {counted(p['columns'], 'feature')}, {scale}, predict {task}.{used}"
    )


def _the_error(study: Dataset, p: Profile) -> str:
    measure = "an error" if p["classes"] else "a mean squared error"
    guess = "the commonest class" if p["classes"] else "the mean"
    if p["test_rows"]:
        method = f"on the test file; the 95% interval is that of its {p['test_rows']:,} rows"
    else:
        method = (
            f"by {study.folds}-fold cross-validation; the 95% interval has Nadeau and Bengio's "
            "correction for overlapping splits"
        )
    return (
        f"The best K is {p['best_K']}, at n = {p['n']:,} and d = {p['d']:,}. Choosing K on the "
        f"training rows alone gives {measure} of {Span.of(p, 'best_K_error')}; guessing {guess} "
        f"gives {plain(p['guess_error'])}. It is scored {method}."
    )


def _the_bayes_error(p: Profile) -> str:
    sentences = []
    if "leave_one_out_mistakes" in p:
        sentences.append(
            f"Leave-one-out 1-NN errs on {p['leave_one_out_mistakes']:,} of {p['rows']:,} rows."
        )
    if "bayes_low" in p:
        sentences.append(
            f"The held-out 1-NN error of {p['one_nn_error']:.3g} puts the Bayes error between "
            f"{p['bayes_low']:.3g} and {p['bayes_high']:.3g} (Cover and Hart). That range is "
            "asymptotic: while more rows still help, the Bayes error may be lower."
        )
    return " ".join(sentences)


def _the_geometry(p: Profile) -> str:
    needed = ", ".join(f"{p[f'components_{percent}']:,} for {percent}%" for percent in PERCENTS)
    names = {"twonn": "TwoNN", "levina_bickel": "Levina-Bickel"}
    estimates = " and ".join(f"{p[key]:.1f} ({name})" for key, name in names.items() if p[key])
    dimension = f"is about {estimates}" if estimates else "cannot be estimated from these rows"
    return (
        f"Principal components needed to keep the variance: {needed}. The intrinsic dimension "
        f"{dimension}. Distances between rows vary by {p['data_spread']:.1%} of their mean, "
        f"against {p['uniform_spread']:.1%} for uniform points in "
        f"{counted(p['columns'], 'dimension')}."
    )


def _the_verdict(p: Profile) -> str:
    dimension = max(p["twonn"] or 0, p["levina_bickel"] or 0)
    helps = p["best_K_error_high"] < p["guess_error"]
    outcome = "K-NN clearly beats guessing" if helps else "K-NN does not clearly beat guessing"
    if not dimension:
        return f"{outcome}."
    # With n rows in this many dimensions, a neighbour lies this share of each range away.
    edge = p["n"] ** (-1 / dimension)
    if edge < 0.25:
        curse = "The curse is mild: the rows fill their few dimensions, so neighbours are near"
    elif p["data_spread"] > 1.5 * p["uniform_spread"]:
        curse = "Structure softens the curse: distances vary more than for uniform points"
    else:
        curse = (
            "The curse applies: the rows spread over many dimensions, so even neighbours are far"
        )
    return f"{curse}. {outcome}."


def _left_out(study: Dataset, p: Profile) -> str:
    limits = {"d": p["columns"], "n": p["training_rows"], "K": p["training_rows"]}
    too_large = [
        f"{axis} = {value:,}"
        for axis, limit in limits.items()
        for value in getattr(study, axis)
        if value != ALL and value > limit
    ]
    if not too_large:
        return ""
    return (
        f"Left out, with {p['training_rows']:,} training rows of "
        f"{counted(p['columns'], 'feature')}: {', '.join(too_large)}."
    )


def _named(at: dict[str, Any]) -> str:
    return listed(f"{key} = {label}" for key, label in at.items())


def _the_variants(profiles: list[tuple[dict[str, Any], Profile]]) -> str:
    def result(p: Profile) -> str:
        best = f" (best K {p['best_K']})" if p["best_K"] else ""
        return f"{Span.of(p, 'best_K_error')}{best}"

    measure = "error" if profiles[0][1]["classes"] else "mean squared error"
    results = "; ".join(f"{result(p)}{f' for {_named(at)}' if at else ''}" for at, p in profiles)
    return (
        f"The {measure} at the largest n and d, with any K chosen on the training rows alone: "
        f"{results}. Guessing gives {plain(profiles[0][1]['guess_error'])}."
    )


def findings(
    study: Dataset, facts: dict[str, Any], profiles: list[tuple[dict[str, Any], Profile]]
) -> str:
    """One paragraph a line."""
    (at, first), profile = study.described(), profiles[0][1]
    is_knn = first.has_neighbors()
    paragraphs = [
        _the_variants(profiles) if at or not is_knn else "",
        f"The rest is for {_named(at)}." if at and is_knn else "",
        " ".join([_the_data(first, facts, profile), *facts["notes"]]),
        _left_out(first, profile),
        _the_error(first, profile) if is_knn else "",
        _the_bayes_error(profile),
        _the_geometry(profile),
        _the_verdict(profile) if is_knn else "",
    ]
    return "".join(f"{paragraph}\n" for paragraph in paragraphs if paragraph)
