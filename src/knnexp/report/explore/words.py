"""What a view says of a study: what was done, and what its terms mean."""

from typing import Any

from knnexp.basics.text import listed
from knnexp.displays.coordinates import in_words, spelled
from knnexp.displays.sources import Source

# The options that tell studies apart, each with the value that goes without saying.
_OPTIONS = {
    "problem": ("on the {} problem", None),
    "target": ("for the {} target", None),
    "noise": ("with noise of standard deviation {}", 0),
    "estimator": ("by {}", "knn"),
    "metric": ("under the {} metric", "euclidean"),
}
_BAYES = ("Bayes error", "The least error that any rule can have, even one that knows the odds.")
# By the column that brings each term into a view.
_TERMS = {
    "error": (
        "Error, or test error",
        "The share of mistakes on points that were not used for training. Where the label is a "
        "number, it is the mean squared miss.",
    ),
    "train_error": ("Training error", "The error on the training points themselves."),
    "validation_error": (
        "Validation error",
        "The error within the training rows alone. It chooses K, so that the choice never sees "
        "the rows that are held out.",
    ),
    "guess_error": ("Guessing", "The error of one answer for all rows, whatever their features."),
    "bayes_error_exact": _BAYES,
    "bayes_error": _BAYES,
    "limit_error_exact": ("Limit as n → ∞", "The error with endless training points, at this K."),
    "epe": (
        "EPE",
        "Expected prediction error: the mean squared miss, which is noise² + bias² + variance.",
    ),
    "bias2": ("Bias²", "The square of the gap between the average prediction and the truth."),
    "variance": ("Variance", "How much the prediction varies from one training set to the next."),
    "noise2": ("Noise²", "The variance of the noise in a label, which no rule can predict."),
}


def about(source: Source) -> str:
    assert source.study
    phrases = [
        phrase.format(in_words(text) if key == "estimator" else text)
        for key, (phrase, usual) in _OPTIONS.items()
        if source.options.get(key) not in (None, usual) and (text := spelled(source.options[key]))
    ]
    borrowed = [
        f"For {spelled(estimator)}, {listed(axes)} only {'has' if len(axes) == 1 else 'have'} "
        f"an effect through {spelled(source.baseline)}, with which it is compared."
        for estimator, axes in source.repeats.items()
    ]
    return " ".join([", ".join([source.study.about.subject, *phrases]) + ".", *borrowed])


def terms(studies: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """Those that a view of these studies uses."""
    panels = [panel for study in studies for panel in study["panels"]]
    lines = [line for panel in panels for line in panel["series"] + panel["levels"]]
    lines += [line for study in studies for line in study["unplotted"]]
    return list(dict.fromkeys(_TERMS[x["column"]] for x in lines if x["column"] in _TERMS))
