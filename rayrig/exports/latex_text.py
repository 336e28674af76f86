"""Any text as LaTeX that prints it, with pdflatex and whichever font encoding."""

# ruff: noqa: RUF001

import re
import unicodedata

from rayrig_common.messages import without_controls

_GREEK = """
    alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho
    varsigma sigma tau upsilon phi chi psi omega
"""
# fmt: off
_MATH = {
    **{chr(ord("α") + n): name for n, name in enumerate(_GREEK.split())},
    **{chr(ord("α") + n).upper(): name.title() for n, name in enumerate(_GREEK.split())},
    "ε": "varepsilon", "ϵ": "epsilon", "φ": "varphi", "ϕ": "phi", "ϑ": "vartheta",
    "±": "pm", "×": "times", "÷": "div", "·": "cdot", "≤": "leq", "≥": "geq", "≠": "neq",
    "≈": "approx", "∞": "infty", "∂": "partial", "∇": "nabla", "∆": "Delta", "√": "surd",
    "∑": "Sigma", "∈": "in", "ℓ": "ell", "•": "bullet", "←": "leftarrow", "→": "rightarrow",
    "↑": "uparrow", "↓": "downarrow", "↔": "leftrightarrow",
}
_COMMANDS = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "|": "textbar",
    "<": "textless", ">": "textgreater", "ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE",
    "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i", "¡": "textexclamdown", "§": "S",
    "¿": "textquestiondown", "£": "pounds", "€": "texteuro", "©": "copyright", "†": "dag",
    "“": "textquotedblleft", "”": "textquotedblright", "‘": "textquoteleft",
    "’": "textquoteright", "–": "textendash", "—": "textemdash",
}
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d",
    "\u0327": "c",
}
# fmt: on
_LETTERS = {
    **{letter: rf"$\{name}$" for letter, name in _MATH.items()},
    **{letter: rf"\{name}{{}}" for letter, name in _COMMANDS.items()},
    **{letter: rf"\{letter}" for letter in "#$%&_{}"},
    # At a row's start, [ and * would be read as part of the \\ before it. Quotes would be joined.
    **{letter: f"{{{letter}}}" for letter in "[]*`'"},
    # LaTeX has no command for a Greek letter that looks like a Latin one.
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    '"': r"\texttt{\symbol{34}}",
    "°": r"$^\circ$",
    "\N{MINUS SIGN}": "$-$",
    "\N{FRACTION SLASH}": "/",
}
_SCRIPTS = {"<super>": "textsuperscript", "<sub>": "textsubscript"}
_LIGATURE = re.compile(r"([-,])(?=\1)")


def escaped(text: str) -> str:
    letters = (_letter(each) or f"{{[}}U+{ord(each):04X}{{]}}" for each in _plain(text))
    return _LIGATURE.sub(r"\1{}", "".join(letters))


def unprintable_in(text: str) -> list[str]:
    """The letters that `escaped` writes as code points, such as those of Chinese."""
    return [each for each in dict.fromkeys(_plain(text)) if _letter(each) is None]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(without_controls(text).split()))


def _letter(letter: str) -> str | None:
    if letter in _LETTERS or letter.isascii():
        return _LETTERS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if marks:
        text = r"\i" if base == "i" and marks[-1] < "\u0320" else _letter(base)
        if text is None or not _ACCENTS.keys() >= set(marks):
            return None
        return "".join(f"\\{_ACCENTS[mark]}{{" for mark in marks[::-1]) + text + "}" * len(marks)
    if (simpler := unicodedata.normalize("NFKC", letter)) == letter or unprintable_in(simpler):
        return None
    script = _SCRIPTS.get(unicodedata.decomposition(letter).partition(" ")[0])
    return rf"\{script}{{{escaped(simpler)}}}" if script else escaped(simpler)
