from xml.etree import ElementTree

import pytest

from bayesmodels.errors import Source
from bayesmodels.language.latex import to_latex, typeset
from bayesmodels.language.parser import parse_expression, parse_statement
from bayesmodels.language.syntax import Name, Text


def latex(text):
    return typeset(parse_expression(Source.typed(text, "test"))).latex


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("b0 + b1 * age", r"b_{0} + b_{1} \cdot \text{age}"),
        ("sigma_county", r"\sigma_{\text{county}}"),
        ("σ", r"\sigma"),
        ("log_radon", r"\text{log\_radon}"),
        ("a[county]", r"a[\text{county}]"),
        ("-x^2", "- x^{2}"),
        ("(-x)^2", "(- x)^{2}"),
        ("x^(a + 1)", "x^{a + 1}"),
        ("a - (b - c)", "a - (b - c)"),
        ("a / (b * c)", r"a / (b \cdot c)"),
        ("sqrt(x) >= 1e-7", r"\sqrt{x} \geq 1 \times 10^{- 7}"),
        ("1e-7^2", r"{(1 \times 10^{- 7})}^{2}"),
        ("Uniform(0, upper=inf)", r"\text{Uniform}(0, \text{upper} = \infty)"),
    ],
)
def test_latex_keeps_the_meaning(text, expected):
    assert latex(text) == expected


def test_statements_line_up_at_their_relations():
    lines = ["logit(p) = a", "(a, b)[cafe] ~ MvNormal(m)"]
    assert to_latex(parse_statement(Source.typed(line, "test"))[0] for line in lines).splitlines() == [
        r"\begin{align*}",
        r"  \text{logit}(p) &= a \\",
        r"  (a, b)[\text{cafe}] &\sim \text{MvNormal}(m)",
        r"\end{align*}",
    ]


@pytest.mark.parametrize("kind", [Name, Text])
def test_text_becomes_neither_latex_nor_markup(kind):
    text = r"}\input{x} $5% <b>&amp;"
    math = typeset(kind(text))
    assert r"\}\textbackslash{}input\{x\} \$5\% \textless{}b\textgreater{}\&amp;" in math.latex
    element = ElementTree.fromstring(math.mathml)
    assert not list(element)
    assert element.text.strip("“”") == text
