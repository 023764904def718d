"""Splits text into tokens, and reads typographic characters as the plain ones that they stand for."""

import re
import unicodedata

from bayesmodels.records import frozen

# Letters of any alphabet, with the combining marks that `\w` leaves out.
_LETTER = r"(?:[^\W²³]|[\u0300-\u036f\u0900-\u0eff])"
PLAIN_NAME = rf"(?!\d){_LETTER}+(?:\.{_LETTER}+)*"
KEYWORDS = ("and", "or", "not")

_DATE_MARK = "[-−–‐‑/.]"
_YEAR = "(?:19|20)[0-9]{2}"
TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?"
DATE = (
    rf"(?:[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}"
    rf"|{_YEAR}(?P<mark>{_DATE_MARK})[0-9]{{1,2}}(?P=mark)[0-9]{{1,2}}"
    rf"|[0-9]{{1,2}}(?P<other_mark>{_DATE_MARK})[0-9]{{1,2}}(?P=other_mark){_YEAR})"
    rf"(?:[\ T]{TIME})?"
)

_PATTERN = re.compile(
    rf"""(?P<space>(?:[\s\u200b\ufeff]|\#[^\n]*)+)
    |(?P<date>(?:{DATE}|{TIME})(?![0-9.]))
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?P<name>{PLAIN_NAME})
    |`(?P<backticks>[^`\n]+)`
    |(?P<text>["“”„][^"“”\n]*["“”]|'[^'\n]*'|['‘’][^'‘’\n]*['‘’])
    |(?P<sign>\*\*|&&|\|\||[=!<>]=|.)""",
    re.VERBOSE,
)
_SIGNS = {
    **dict.fromkeys("−–—‐‑", "-"),
    **dict.fromkeys("×·⋅∗", "*"),
    **dict.fromkeys("∼˜～", "~"),
    "÷": "/",
    "**": "^",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "←": "=",
    "&": "and",
    "&&": "and",
    "||": "or",
    "!": "not",
}


@frozen()
class Token:
    kind: str  # number, name, text, sign or end
    text: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    tokens = []
    for match in _PATTERN.finditer(text):
        kind = match.lastgroup or ""
        word, span = match[kind], match.span()
        if word in ("²", "³") and kind == "sign":
            tokens += [Token("sign", "^", *span), Token("number", unicodedata.normalize("NFKC", word), *span)]
        elif word == "∞" and kind == "sign":
            tokens.append(Token("name", "inf", *span))
        elif kind == "name":
            tokens.append(Token("sign" if word in KEYWORDS else "name", normal_name(word), *span))
        elif kind == "backticks":
            tokens.append(Token("name", normal_name(word), *span))
        elif kind == "text":
            tokens.append(Token("text", normal_name(word[1:-1]), *span))
        elif kind == "date":  # as a subtraction, it would give a number that nobody meant
            tokens.append(Token("text", word, *span))
        elif kind != "space":
            tokens.append(Token(kind, _SIGNS.get(word, word.replace("−", "-")), *span))
    end = tokens[-1].end if tokens else 0
    return [*tokens, Token("end", "", end, end + 1)]


def normal_name(name: str) -> str:
    """One spelling for names that look alike: composed accents, and the Greek mu for the micro sign."""
    return unicodedata.normalize("NFC", name).replace("µ", "μ")
