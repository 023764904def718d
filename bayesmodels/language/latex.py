"""Typesets a syntax tree as LaTeX, to copy, and as MathML, to show.

Both come from one walk of the tree. Converting the LaTeX instead would pass users' text through unescaped.
"""

import re
import unicodedata
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from bayesmodels.errors import printable
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Node, Statement
from bayesmodels.language.text import needs_brackets, number_text


class Math(NamedTuple):
    latex: str
    mathml: str


_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
GREEK = {
    name: unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    for case, names in (("SMALL", _SMALL), ("CAPITAL", _CAPITAL))
    for name in names.split()
}
_GREEK_NAMES = {letter: name for name, letter in GREEK.items()}
_SIGNS = {
    "~": (r"\sim", "∼"),
    "*": (r"\cdot", "⋅"),
    "-": ("-", "−"),
    "==": ("=", "="),
    "!=": (r"\neq", "≠"),
    "<=": (r"\leq", "≤"),
    ">=": (r"\geq", "≥"),
    "and": (r"\land", "∧"),
    "or": (r"\lor", "∨"),
    "not": (r"\lnot", "¬"),
    "times": (r"\times", "×"),
}
_ESCAPES = {char: f"\\{char}" for char in "&%$#_{}"} | {
    char: f"\\text{name}{{}}"
    for char, name in zip("\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"))
}
# pdfLaTeX reads none of these as text.
_ESCAPES |= {letter: rf"\ensuremath{{\{name}}}" for name, letter in GREEK.items()}
_ESCAPES |= {sign: rf"\ensuremath{{{latex}}}" for latex, sign in _SIGNS.values() if not sign.isascii()}
_ESCAPES['"'] = r'\texttt{"}'
_IF = Math(r"\quad \text{if }", '<mspace width="1em"></mspace><mtext>if</mtext><mspace width="0.4em"></mspace>')
LINE_LENGTH = 56
"""The characters of a right side that fit across a page."""


def sides(statement: Statement) -> tuple[Math, Math, Math]:
    """The left side, the relation and the right side."""
    left = _listed(map(_name, statement.names))
    left = _fenced(left) if len(statement.names) > 1 else left
    left = _row(left, _fenced(_listed(map(_word, statement.index)), "[]")) if statement.index else left
    left = _row(_word(statement.link), _fenced(left)) if statement.link else left
    right = _assigned(statement.right)
    if statement.condition:
        right = _row(right, _IF, typeset(statement.condition))
    return left, _sign(statement.relation), right


def to_latex(statements: Iterable[Statement]) -> str:
    """An `align*` environment, which needs the amsmath package."""
    lines = [f"  {left.latex} &{sign.latex} {_wrapped(right.latex)}" for left, sign, right in map(sides, statements)]
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"


def _wrapped(latex: str) -> str:
    """Broken before a sign or after a comma, but never within braces."""
    terms: list[str] = []
    depth = 0
    for piece in re.split(r"(?<=,) |(?<!=) (?=[+-] )", latex):
        terms.append(f"{terms.pop()} {piece}" if depth else piece)
        bare = re.sub(r"\\.", "", piece)
        depth += bare.count("{") - bare.count("}")
    lines = terms[:1]
    for term in terms[1:]:
        shown = re.sub(r"\\[a-zA-Z]+", "x", re.sub(r"\\text\b|[{}_^]", "", f"{lines[-1]} {term}"))
        lines.append(term if len(shown) > LINE_LENGTH else f"{lines.pop()} {term}")
    return " \\\\\n  &\\qquad {} ".join(lines)


def typeset(node: Node) -> Math:
    match node:
        case syntax.Number(value):
            return _number(value)
        case syntax.Text(value):
            return _word(f"“{value}”")
        case syntax.Name(name):
            return _name(name)
        case syntax.Key(text):
            return _word(text)
        case syntax.Index(name, keys):
            return _row(_name(name), _fenced(_listed(map(typeset, keys)), "[]"))
        case syntax.Call("sqrt", (argument,), ()):
            inner = typeset(argument)
            return Math(rf"\sqrt{{{inner.latex}}}", f"<msqrt>{inner.mathml}</msqrt>")
        case syntax.Call("integral", (body, variable, lower, upper), ()):
            return _integral(body, typeset(variable), typeset(lower), typeset(upper))
        case syntax.Call(name, args, keywords):
            named = (_row(_word(key), _sign("="), _assigned(value)) for key, value in keywords)
            return _row(_word(name), _fenced(_listed([*map(typeset, args), *named])))
        case syntax.Vector(items):
            return _fenced(_listed(map(typeset, items)), "[]")
        case syntax.Unary("not", operand) if is_condition(operand):  # ¬ binds tighter than `not` does
            return _row(_sign("not"), _fenced(typeset(operand)))
        case syntax.Unary(op, operand):
            return _row(_sign("not" if op == "not" else "-"), _operand(node, operand))
        case syntax.Binary("^", left, right):
            base = _operand(node, left, True)
            is_integral = isinstance(left, syntax.Call) and left.name == "integral"
            return _script(_fenced(base) if _is_scientific(left) or is_integral else base, "^", typeset(right))
        case syntax.Binary("/", left, right) if _is_scientific(right):
            return _row(_operand(node, left, True), _sign("/"), _fenced(typeset(right)))
        case syntax.Binary(op, left, right):
            return _row(_operand(node, left, True), _sign(op), _operand(node, right))
    raise TypeError(node)


def _is_scientific(node: Node) -> bool:
    """Whether it is a number that is set as a product."""
    return isinstance(node, syntax.Number) and "e" in number_text(node.value)


def _integral(body: Node, variable: Math, lower: Math, upper: Math) -> Math:
    is_sum = isinstance(body, syntax.Binary) and syntax.PRECEDENCE[body.op] < syntax.PRECEDENCE["*"]
    sign = Math(
        rf"\int_{{{lower.latex}}}^{{{upper.latex}}}", f"<msubsup><mo>∫</mo>{lower.mathml}{upper.mathml}</msubsup>"
    )
    d = Math(r"\, \mathrm{d}", '<mspace width="0.2em"></mspace><mi mathvariant="normal">d</mi>')
    return _row(sign, _fenced(typeset(body)) if is_sum else typeset(body), d, variable)


def is_condition(node: Node) -> bool:
    return isinstance(node, syntax.Unary | syntax.Binary) and syntax.PRECEDENCE[node.op] <= syntax.COMPARISON


def _assigned(node: Node) -> Math:
    """What follows an `=`. Without brackets, a test for equality would read as a chain of equations."""
    return _fenced(typeset(node)) if is_condition(node) else typeset(node)


def _operand(parent: syntax.Unary | syntax.Binary, child: Node, on_left: bool = False) -> Math:
    return _fenced(typeset(child)) if needs_brackets(parent, child, on_left) else typeset(child)


def _name(name: str) -> Math:
    """`b0` and `sigma_county` get subscripts; `log_radon` is one word."""
    if name == "inf":
        return Math(r"\infty", "<mi>∞</mi>")
    parts = re.fullmatch(r"([^\W\d_]+)(?:(\d+)|_([^\W\d]\w*))?", name)
    stem = _GREEK_NAMES.get(parts[1], parts[1]) if parts else ""
    if not parts or not (stem in GREEK or (len(stem) == 1 and stem.isascii())):
        return _word(name)
    letter = Math(f"\\{stem}" if stem in GREEK else stem, f"<mi>{GREEK.get(stem, stem)}</mi>")
    return _script(letter, "_", _word(below)) if (below := parts[2] or parts[3]) else letter


def _word(text: str) -> Math:
    text = printable(text).replace("\n", " ")
    latex = "".join(_ESCAPES.get(char, char) for char in text).replace("--", "-{}-{}")
    return Math(
        latex if re.fullmatch("[0-9]+", text) else rf"\text{{{latex}}}", f'<mi mathvariant="normal">{escape(text)}</mi>'
    )


def _number(value: float) -> Math:
    digits, _, exponent = number_text(abs(value)).partition("e")
    number = _name(digits) if digits == "inf" else Math(digits, f"<mn>{digits}</mn>")
    if exponent:
        number = _row(number, _sign("times"), _script(_number(10), "^", _number(int(exponent))))
    return _row(_sign("-"), number) if value < 0 else number


def _sign(op: str) -> Math:
    latex, sign = _SIGNS.get(op, (op, op))
    return Math(latex, f"<mo>{escape(sign)}</mo>")


def _script(base: Math, mark: str, script: Math) -> Math:
    tag, latex = "msup" if mark == "^" else "msub", f"{{{base.latex}}}" if mark in base.latex else base.latex
    return Math(f"{latex}{mark}{{{script.latex}}}", f"<{tag}>{base.mathml}{script.mathml}</{tag}>")


def _row(*parts: Math) -> Math:
    is_call = len(parts) == 2 and parts[1].latex[0] in "([" and not parts[0].mathml.startswith("<mo>")
    latex = ("" if is_call else " ").join(part.latex for part in parts)
    return Math(latex, f"<mrow>{''.join(part.mathml for part in parts)}</mrow>")


def _listed(items: Iterable[Math]) -> Math:
    parts = list(items)
    return Math(", ".join(p.latex for p in parts), f"<mrow>{'<mo>,</mo>'.join(p.mathml for p in parts)}</mrow>")


def _fenced(inner: Math, pair: str = "()") -> Math:
    opening, closing = (f'<mo stretchy="false">{fence}</mo>' for fence in pair)
    return Math(f"{pair[0]}{inner.latex}{pair[1]}", f"<mrow>{opening}{inner.mathml}{closing}</mrow>")
