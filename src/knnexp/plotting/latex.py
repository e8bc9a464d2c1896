"""Any Unicode text as LaTeX that pdflatex compiles with amsmath and amssymb alone."""

import re
import unicodedata

_TEXT = {
    **{char: f"\\{char}" for char in "#%&_"},
    # At the start of a table's row, these would be read as arguments of the line break before.
    **{char: f"{{{char}}}" for char in "[]*"},
    # The text font has other signs in these places. The typewriter font has them as typed.
    **{char: rf"\texttt{{\char{ord(char)}}}" for char in '"^~'},
    "`": r"\texttt{\char18}",
    "\N{NO-BREAK SPACE}": "~",
    "\N{THIN SPACE}": r"\,",
    "\N{NARROW NO-BREAK SPACE}": r"\,",
    **{"–": "{--}", "—": "{---}", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}", "„": "{,,}"},
    **{"…": r"\dots{}", "¡": "{!`}", "¿": "{?`}", "€": "EUR", "£": r"\ensuremath{\mathsterling}"},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ı": r"\i{}"},
    **{"ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"},
}
_MATH = {
    **{char: char for char in "<>|"},
    **{char: f"\\{char}" for char in "${}"},
    **{"\\": r"\backslash", "−": "-", "×": r"\times", "·": r"\cdot", "±": r"\pm", "÷": r"\div"},
    **{"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∼": r"\sim", "∝": r"\propto"},
    **{"≪": r"\ll", "≫": r"\gg", "→": r"\to", "←": r"\gets", "↔": r"\leftrightarrow"},
    **{"√": r"\surd", "∞": r"\infty", "‖": r"\|", "∈": r"\in", "∑": r"\Sigma", "∂": r"\partial"},
    **{"ℓ": r"\ell", "ℝ": r"\mathbb{R}", "°": r"^\circ", "′": "'", "•": r"\bullet", "⁄": "/"},
    **{
        "½": r"\tfrac12",
        "✓": r"\checkmark",
        "§": r"\mathsection",
        "†": r"\dagger",
        "ς": r"\varsigma",
    },
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", (rf"\mathrm{{{c}}}" for c in "ABEZHIKMNOPTXo"), strict=True)),
}
_ACCENTS = {
    **{"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u"},
    **{"\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c"},
}
# In inches: the widest column of the usual two-column papers.
COLUMN = 3.5
_SCRIPTS = {"<super>": "textsuperscript", "<sub>": "textsubscript"}


def _formula(char: str) -> str | None:
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(char, ""))
    if char in _MATH or not greek or not "Α" <= char <= "ω":
        return _MATH.get(char)
    name = greek[2].lower().replace("lamda", "lambda")
    return "\\" + (name if greek[1] == "SMALL" else name.capitalize())


def _character(char: str) -> str:
    if char in _TEXT:
        return _TEXT[char]
    if formula := _formula(char):
        return rf"\ensuremath{{{formula}}}"
    if char.isspace():
        return " "
    if char.isascii() and char.isprintable():
        return char
    plain = unicodedata.normalize("NFKD", char)
    base, accents = plain[0], plain[1:]
    if script := _SCRIPTS.get(unicodedata.decomposition(char).partition(" ")[0]):
        return rf"\{script}{{{escape(plain)}}}"
    if accents and base.isascii() and base.isalpha() and set(accents) <= set(_ACCENTS):
        letter = rf"\{base}" if base in "ij" else base
        for accent in accents:
            letter = rf"\{_ACCENTS[accent]}{{{letter}}}"
        return letter
    if plain != char and not any(map(unicodedata.combining, plain)):
        return escape(plain)
    return f"{{[}}U+{ord(char):04X}{{]}}"


def escape(text: str) -> str:
    """Text that prints as typed, on one line. A sign that TeX's fonts lack shows as [U+4E2D]."""
    latex = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub(r"(?<!\{)(?<!\{-)([-'])(?=\1)", r"\1{}", latex)  # No ligatures of -- and ''.


def caption_of(kind: str, name: str, caption: str) -> str:
    """With the label KIND:NAME."""
    label = re.sub(r"[^\w.+-]", lambda found: f"-{ord(found[0]):x}-", name, flags=re.ASCII)
    text = escape(caption).replace(" = ", "~=~")
    return f"  \\caption{{{text}}}\n  \\label{{{kind}:{label}}}\n"


def floating(kind: str, body: str, spans: bool) -> str:
    """A starred float spans both columns of a page. With one column, the star has no effect."""
    name, places = (f"{kind}*", "tp") if spans else (kind, "htbp")
    return f"\\begin{{{name}}}[{places}]\n  \\centering\n{body}\\end{{{name}}}\n"


def figure_environment(
    name: str, graphic: str, width: float, caption: str, has_columns: bool = False
) -> str:
    """A figure labelled fig:NAME, at its own width in inches or at the line's if that is less."""
    size = rf"\ifdim{width:g}in>\linewidth\linewidth\else{width:g}in\fi"
    body = f"  \\includegraphics[width={size}]{{{graphic}}}\n{caption_of('fig', name, caption)}"
    return floating("figure", body, has_columns and width > COLUMN)
