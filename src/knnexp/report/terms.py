"""Terms that a run may use before the story has defined them, or with no story at all."""

import re
from typing import NamedTuple

from markupsafe import Markup

from knnexp.targets import BUMP_DECAY


class Term(NamedTuple):
    name: str
    # How it shows in a caption, a label or a claim.
    pattern: str
    meaning: str


# Each meaning uses only terms that stand above it.
GLOSSARY = (
    Term(
        "95% interval",
        r"95% interval|±|\([−\d.,]+ to ",
        "The ± or range beside a measured number. It holds the true value 19 times in 20.",
    ),
    Term(
        "Big O and rate",
        r"\bO\(",
        "O(1/n) is at most a constant times 1/n, and so on. The power of n in it is the rate.",
    ),
    Term(
        "Unit cube",
        r"unit cube|\[0, 1\]ᵈ",
        "The cube [0, 1]ᵈ, in which each coordinate runs from 0 to 1.",
    ),
    Term("SD", r"\bSD\b", "The standard deviation."),
    Term("Origin", r"\borigin\b", "The point whose coordinates are all 0."),
    Term("η", r"η|\b[Ee]ta\b", "The chance that the label at a point x is +1, and not −1."),
    Term(
        "Bayes error",
        r"Bayes|R\*",
        "The least share of mistakes that any rule can reach, also written R*.",
    ),
    Term(
        "Constant problem",
        r"Problem: constant|constant problem|^constant$",
        "x is uniform on [−1, 1]ᵈ, and η is the same everywhere.",
    ),
    Term("Ramp problem", r"\bramp\b", "x is uniform on [0, 1]ᵈ, and η(x) = x₁."),
    Term(
        "Waves problem",
        r"\bwaves\b",
        "x is uniform on [−1, 1]ᵈ. A sine wave runs across the first two coordinates, and η rises "
        "smoothly from near 0 below it to near 1 above it.",
    ),
    Term(
        "Sheet",
        r"the sheet|\bmanifold\b",
        "The square of the waves problem, rolled up and turned so that it uses all d coordinates.",
    ),
    Term(
        "Two Gaussians",
        r"\b[Gg]aussians\b",
        "Each label has a normal cloud of points, with standard deviation 1 along every axis. "
        "The two means lie apart along x₁, by the separation.",
    ),
    Term(
        "EPE, variance and bias",
        r"\bEPE\b|\b[Bb]ias²|^The variance",
        "The expected prediction error is the mean squared miss of a predicted number. It is the "
        "sum of the noise's variance, the variance of the prediction between training sets, and "
        "the square of its average miss, the bias.",
    ),
    Term("Bump", r"\bbump\b", f"The function to be predicted is f(x) = exp(−{BUMP_DECAY:g}‖x‖²)."),
    Term("Cubic", r"\bcubic\b", "The function to be predicted is f(x) = ½(x₁ + 1)³."),
    Term(
        "Linear target",
        r"[Tt]arget: linear|linear target|^linear$",
        "The function to be predicted is f(x) = x₁.",
    ),
    Term(
        "Friedman's function",
        r"friedman1",
        "The function to be predicted is smooth, and depends on the first five coordinates.",
    ),
    Term("Least squares", r"[Ll]east[ _]squares", "Predicts from the plane that fits best."),
    Term(
        "Principal components",
        r"\bcomponents\b",
        "The directions along which the data varies most, in order. The spectrum shows how much "
        "of the data's variance the first so many keep.",
    ),
    Term(
        "Intrinsic dimension",
        r"intrinsic dimension",
        "The number of directions in which the data really varies.",
    ),
    Term(
        "TwoNN and Levina-Bickel",
        r"TwoNN|Levina",
        "Two estimates of the intrinsic dimension, from how fast the distance grows from a "
        "point's nearest neighbour to its next ones.",
    ),
    Term(
        "Cross-validation",
        r"cross-validat",
        "The rows of the data are split into folds, and each fold is predicted from the others. "
        "A seed fixes one such random split.",
    ),
    Term("Leave-one-out", r"Leave-one-out", "Each row is predicted from all the others."),
    Term(
        "Boosted trees",
        r"boosted trees",
        "A rule that adds up many small decision trees, each of which corrects those before it.",
    ),
    Term(
        "AUC",
        r"\bAUC\b",
        "The chance that a row of a class gets more votes for it than a row of another class "
        "does. Guessing gives 0.5, and a perfect rule 1.",
    ),
    Term(
        "RMSE and R²",
        r"\bRMSE\b",
        "The root of the mean squared error, and the share of the label's variance that the "
        "predictions explain.",
    ),
    Term(
        "Hubness",
        r"\b[Hh]ubness\b",
        "How unevenly the points serve as neighbours. A hub is among the nearest of very many.",
    ),
)


class Terms:
    """Remembers which of the glossary's terms the page has defined so far."""

    def __init__(self) -> None:
        self._open = list(GLOSSARY)

    def new_in(self, *texts: str) -> list[Term]:
        """Those that these texts need, for the page to define now."""
        text, needed = "\n".join(texts), list[Term]()
        for term in reversed(self._open):
            if re.search(term.pattern, text, re.MULTILINE):
                needed.insert(0, term)
                text += f"\n{term.meaning}"
        self._open = [term for term in self._open if term not in needed]
        return needed

    def defined(self, words: str) -> Markup:
        """The words, in a sentence that defines them."""
        self._open = [term for term in self._open if not re.search(term.pattern, words)]
        return Markup("<dfn>{}</dfn>").format(words)
