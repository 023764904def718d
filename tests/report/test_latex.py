import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import bayesmodels as bm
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
        ('f(right=died == "no")', r"\text{f}(\text{right} = (\text{died} = \text{“no”}))"),
        ("Δmass", r"\text{\ensuremath{\Delta}mass}"),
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


AWKWARD = [
    r"y_obs_1 ~ Normal(b_a_b + `50% & up` * `#$^~{}\`, sigma_a_b^2)",
    """m = a["Loch_Ness & 5%"] + b[soil=sand] + (s == '6" nail')""",
    'Δmass = `μg/m²` + `°C` + größe + (k == "≥ 5") + β0 + σ_é + `a--b`',
    "mu = " + " + ".join(f"b_thing{n} * `a + b, {{{n}`" for n in range(9)),
    "y ~ Mixture(weights=w, dists=[" + ", ".join(["Normal(mean=some_mean, sd=sqrt(a + b))"] * 4) + "])",
]


def awkward_models():
    return [[parse_statement(Source.typed(line, "test"))[0]] for line in AWKWARD]


def test_long_equations_are_broken_without_loss():
    for (statement,) in awkward_models()[-2:]:
        lines = to_latex([statement]).split(" \\\\\n  &\\qquad {} ")
        assert len(lines) > 2
        assert typeset(statement.right).latex in " ".join(lines)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_the_examples_and_awkward_names_compile_and_fit_the_page(tmp_path):
    examples = [bm.load(file).statements for file in (Path(__file__).parents[1] / "configs").glob("*.yaml")]
    body = "\n".join(map(to_latex, [*examples, *awkward_models()]))
    document = r"\documentclass{article}\usepackage{amsmath}\begin{document}" + body + r"\end{document}"
    (tmp_path / "models.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "models.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=60)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


@pytest.mark.parametrize(
    ("right", "latex"),
    [("x / 2e-5", r"x / (2 \times 10^{- 5})"), ("not x == 0", r"\lnot (x = 0)"), ("not x", r"\lnot x")],
)
def test_what_is_set_in_several_pieces_keeps_its_brackets(right, latex):
    assert typeset(parse_statement(Source.typed(f"m = {right}", "test"))[0].right).latex == latex
