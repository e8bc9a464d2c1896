"""Terms that a run may use before the story has defined them, or with no story at all."""

import re
from typing import NamedTuple

from markupsafe import Markup

from knnexp.problems import PROBLEMS, Problem
from knnexp.targets import TARGETS, Target

# These names are also everyday words, so the word alone does not call for a definition.
_EVERYDAY_WORDS = ("constant", "linear")


class Term(NamedTuple):
    name: str
    # A regular expression that finds it in a caption, a label or a claim.
    pattern: str
    meaning: str


def _term_of(key: str, name: str, record: Problem | Target) -> Term:
    """A text may call a problem or a target by its title, or by its name in a config."""
    title, word = record.title or name, re.escape(name)
    heading = title.removeprefix("the ")
    by_name = rf"{key}: {word}|{word} {key}|^{word}$" if name in _EVERYDAY_WORDS else word
    pattern = rf"(?i)\b(?:{by_name}|{re.escape(title)})\b"
    return Term(heading[0].upper() + heading[1:], pattern, record.meaning)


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
    *(_term_of("problem", name, problem) for name, problem in PROBLEMS.items()),
    Term(
        "EPE, variance and bias",
        r"\bEPE\b|\b[Bb]ias²|^The variance",
        "The expected prediction error is the mean squared miss of a predicted number. It is the "
        "sum of the noise's variance, the variance of the prediction between training sets, and "
        "the square of its average miss, the bias.",
    ),
    Term(
        "A negative estimate",
        r"−[\d.,]+(?: × \S+)? \(0[.0]* to ",
        "Chance can put an estimate below 0 although the true value cannot be negative. Read it "
        "as about 0, and go by its interval.",
    ),
    *(_term_of("target", name, target) for name, target in TARGETS.items()),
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
    Term(
        "Guessing",
        r"\b[Gg]uessing\b",
        "The rule that ignores the coordinates. It predicts the commonest class, or the mean.",
    ),
    Term(
        "Curse of dimensionality",
        r"curse of dimensionality",
        "In many dimensions, even the nearest point is far away, and so says little about a label.",
    ),
    Term("Standardised", r"standardised", "Each feature is scaled to a standard deviation of 1."),
    Term("Cosine metric", r"cosine metric", "It compares two points by the angle between them."),
    Term("Linear model", r"\ba linear model", "It predicts from a weighted sum of the features."),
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
    Term("R²", r"R²", "The share of the label's variance that the predictions explain."),
)


class Terms:
    """Remembers which of the glossary's terms the page has defined so far."""

    def __init__(self) -> None:
        self._open = list(GLOSSARY)

    def new_in(self, *texts: str) -> list[Term]:
        """The terms that these texts use and the page has not yet defined."""
        text, needed = "\n".join(texts), list[Term]()
        for term in reversed(self._open):
            if re.search(term.pattern, text, re.MULTILINE):
                needed.insert(0, term)
                text += f"\n{term.meaning}"
        self._open = [term for term in self._open if term not in needed]
        return needed

    def defined(self, words: str) -> Markup:
        """Mark up words that the sentence around them defines, so that no box repeats them."""
        self._open = [term for term in self._open if not re.search(term.pattern, words)]
        return Markup("<dfn>{}</dfn>").format(words)
