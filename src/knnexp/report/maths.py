"""Formulas as MathML. They are written as the captions and the claims have them: n^(−1/d), x₁²."""

import re
import unicodedata
from collections.abc import Iterable

from jinja2.ext import Extension
from markupsafe import Markup, escape

_RAISED, _LOWERED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹ᵈ", "₀₁₂₃₄₅₆₇₈₉"
_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_TOKEN = re.compile(rf"{_NUMBER}|[{_RAISED}]+|[{_LOWERED}]+|[A-Za-z]+|\S")
_BRACKETS = {"(": ")", "[": "]", "‖": "‖"}

# What a formula in a sentence looks like. Its letters are those that the lectures use.
_LETTER = r"R\*|[Kndxfη](?![A-Za-z'’_]|-(?!th\b))"
_INSIDE = rf"(?:{_LETTER}|[\d.,/+−‖ {_RAISED}{_LOWERED}]|\^\([−\d/d]+\))+"
_ATOM = rf"(?>{_NUMBER})|{_LETTER}|[∞½]|(?:exp|O)?\({_INSIDE}\)|\[{_INSIDE}\]"
_TERM = rf"−?(?:√?(?:{_ATOM})(?:[{_RAISED}]+|[{_LOWERED}]+|\^\({_INSIDE}\))?)++"
_RELATION = "[=≈≤≥<>→]"
_CANDIDATE = re.compile(
    r"(?<![^\s(“])(?!\([a-z]\)|(?<=\()[a-z]\))"  # Not a panel's letter, such as (d).
    rf"(?:{_RELATION} )?{_TERM}(?:(?:/| (?:{_RELATION}|[+−×±]) ){_TERM})*"
    r"(?=$|[\s,;:)”]|\.(?!\w)|-th\b)"
)
_IS_MATHS = re.compile(rf"{_LETTER}|[\^±{_RAISED}]")
# No line may break in a formula with its punctuation, or in K-NN outside a template's {{ }}.
_WHOLE = re.compile(r"[(“]?<math>.*?</math>(?:-th|[.,;:)”]*)|\b[K\d]+-NN\b(?![^{}]*}})")


def _row(tokens: list[str], until: str = "") -> str:
    """Takes tokens from the front, up to the closing bracket."""
    items: list[str] = []
    while tokens and (token := tokens.pop(0)) != until:
        if items and token[0] in f"^*{_RAISED}{_LOWERED}":
            tag = "msub" if token[0] in _LOWERED else "msup"
            items[-1] = f"<{tag}>{items[-1]}{_script(token, tokens)}</{tag}>"
        elif token == "−" and (not items or items[-1].startswith("<mo")):
            items.append('<mo form="prefix">−</mo>')
        else:
            items.append(_item(token, tokens))
    return f"<mrow>{''.join(items)}</mrow>"


def _script(token: str, tokens: list[str]) -> str:
    if token == "^":
        return _argument(tokens)
    return _row(_TOKEN.findall(unicodedata.normalize("NFKC", token).replace("*", "∗")))


def _argument(tokens: list[str]) -> str:
    """Of a power or a root, which need no brackets to show where it ends."""
    token = tokens.pop(0)
    return _row(tokens, ")") if token == "(" else _item(token, tokens)


def _item(token: str, tokens: list[str]) -> str:
    if closing := _BRACKETS.get(token):
        left, right = (f'<mo stretchy="false">{sign}</mo>' for sign in (token, closing))
        return f"<mrow>{left}{_row(tokens, closing)}{right}</mrow>"
    if token == "√":
        return f"<msqrt>{_argument(tokens)}</msqrt>"
    if token in "/.":
        return f'<mo lspace="0" rspace="0">{token}</mo>'
    if token.isalpha():
        return f"<mi>{token}</mi>" if len(token) == 1 else f'<mi mathvariant="normal">{token}</mi>'
    tag = "mn" if token[0].isdigit() or token in "∞½" else "mo"
    return f"<{tag}>{escape(token)}</{tag}>"


def formula(text: str, is_displayed: bool = False) -> str:
    return f"<math{' display=block' * is_displayed}>{_row(_TOKEN.findall(text))}</math>"


def _unbroken(html: str) -> str:
    return _WHOLE.sub(r'<span class="whole">\g<0></span>', html)


def typeset(text: str, as_typed: Iterable[str] = ()) -> Markup:
    """Plain text as HTML, with the formulas in it set. The phrases `as_typed` stay text."""
    phrases = sorted((p for p in as_typed if len(p) > 1 and p in text), key=len, reverse=True)
    spared = rf"(?<!\w)(?:{'|'.join(map(re.escape, phrases)) or '(?!)'})(?!\w)"
    spans = [found.span() for found in re.finditer(spared, text)]
    html, done = "", 0
    for found in _CANDIDATE.finditer(text):
        start, end = found.span()
        if _IS_MATHS.search(found[0]) and not any(a < end and start < b for a, b in spans):
            html += f"{escape(text[done:start])}{formula(found[0])}"
            done = end
    return Markup(_unbroken(f"{html}{escape(text[done:])}"))


class Dollars(Extension):
    """In the source of the templates with prose, $…$ is a formula and $$…$$ a displayed one."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        if name not in ("article.html", "story.html"):
            return source
        return _unbroken(re.sub(r"(\$\$?)(.+?)\1", lambda m: formula(m[2], m[1] == "$$"), source))
