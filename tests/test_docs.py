import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

import bayesmodels as bm
from bayesmodels.catalog import FAMILIES
from bayesmodels.cli import main
from bayesmodels.config.schema import KEYS

ROOT = Path(__file__).parent.parent
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


def is_complete(config):
    return all(re.search(f"^{key}:", config, re.MULTILINE) for key in ("(data|title)", "(model|priors)"))


EXAMPLES = {
    f"{page}, block {number}": config
    for page in PAGES
    for number, config in enumerate(blocks(page, "yaml"), start=1)
    if is_complete(config) and page != "docs/gallery.md"  # which has no data, and a test of its own
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("config", EXAMPLES.values(), ids=EXAMPLES)
def test_a_complete_example_loads(project, config):
    (project / "configs/example.yaml").write_text(config, encoding="utf-8")
    assert bm.load("configs/example.yaml").model.unknowns


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_a_pages_python_runs_from_top_to_bottom(project, page):
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {"__name__": "__main__"})


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES if f"({page})" not in PAGES["README.md"]] == ["README.md"]


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", PAGES[page])
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_reference_has_every_key_and_distribution():
    reference = PAGES["docs/language.md"]
    assert [key for key in KEYS if f"`{key}`" not in reference] == []
    assert PAGES["docs/distributions.md"] == CliRunner().invoke(main, ["distributions"]).stdout
    assert [name for name in FAMILIES if f"`{name}(" not in PAGES["docs/distributions.md"]] == []


@pytest.mark.parametrize(
    ("row", "constant"),
    [
        ("Size", "config.document.MAX_BYTES"),
        ("Nesting of YAML", "config.document.MAX_DEPTH"),
        ("YAML values", "config.document.MAX_VALUES"),
        ("Statements", "config.schema.MAX_STATEMENTS"),
        ("Variants under", "config.schema.MAX_VARIANTS"),
        ("Variants times", "config.schema.MAX_VARIED_STATEMENTS"),
        ("Symbols", "language.parser.MAX_TOKENS"),
        ("Nested brackets", "language.parser.MAX_NESTING"),
        ("Terms in a row", "language.parser.MAX_TERMS"),
        ("Depth", "model.expr.MAX_DEPTH"),
        ("Parts of an expression", "frontend.substitute.MAX_PARTS"),
        ("Steps of a forecast", "frontend.substitute.MAX_STEPS_AHEAD"),
        ("Answers of one question", "frontend.axes.MAX_SET_ANSWERS"),
        ("Groups times steps", "model.plate_set.MAX_STEPS"),
        ("A data file", "data.files.MAX_BYTES"),
        ("Levels of an index", "model.columns.MAX_LEVELS"),
        ("Levels of `by`", "frontend.analysis.MAX_BY_LEVELS"),
        ("Coefficients", "frontend.dot.MAX_DOT_TERMS"),
        ("Classes", "frontend.classes.MAX_CLASSES"),
        ("Shares", "frontend.multivariate.MAX_SHARES"),
        ("Names in", "frontend.multivariate.MAX_CORRELATED"),
        ("States of discrete", "elimination.states.MAX_CELLS"),
        ("Stored numbers", "inference.policy.MAX_STORED"),
        ("Draws that", "results.predict.MAX_KEPT"),
        ("Replicates", "results.simulation.refits.MAX_REPLICATES"),
        ("Designs", "results.design.design.MAX_DESIGNS"),
        ("Rows of a design", "frontend.resizing.MAX_ROWS"),
    ],
)
def test_a_stated_limit_is_the_real_one(row, constant):
    module, name = f"bayesmodels.{constant}".rsplit(".", 1)
    stated = re.search(rf"^\| {row}[^|]*\| ([\d,]+)", PAGES["docs/limits.md"], re.MULTILINE)[1]
    assert int(stated.replace(",", "")) == getattr(import_module(module), name)
