"""How Chromium lays the pages out on a desktop, on a phone and on paper. The data are made up."""

import json
import os
import re
import shutil
import subprocess

import pytest
from test_report import AWKWARD, BABY_HEIGHT, COIN, html_of

from bayesmodels.report.index import Entry, render_index

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]

WIDTHS = {"desktop": 1280, "phone": 390, "small phone": 360, "paper": 657}
"""In pixels. Paper is A4 less its margins, with the rules for print switched on."""
LONG = "a very much vaguer prior than the one that we first thought of using here"
TERMS = " + ".join(f"{n / 1000} * long_name" for n in range(1, 9))
COUNTS = {"model": "y ~ Poisson(m)", "priors": {"m": "Gamma(100, 100)"}}
CONFIGS = {
    "baby": BABY_HEIGHT,
    "awkward": AWKWARD,
    "warned": COUNTS
    | {
        "data": {"y": [0] * 10 + [30, 28, 35, 31, 29] * 2},
        "model": f"y ~ Poisson(m)\nscore_1 = m^2 + {TERMS}",
        "constants": {"long_name": 100_000},
        "sensitivity": {LONG: {"m": "Gamma(0.1, 0.01)"}},
    },
    "failed": COIN | {"questions": {"Root": "sqrt(p - 0.5)"}},
    "by": COUNTS
    | {
        "data": {"species": ["Wren", LONG, "Troglodytes_troglodytes_" * 3, "Jay"], "y": [1, 2, 3, -1]},
        "by": "species",
        "questions": {f"Question number {n}": f"{1000**n} * m" for n in range(-2, 5)},
    },
    "sites": {
        "data": {"site": [f"pond {n}" for n in range(320)], "seen": [1, 0] * 160},
        "model": "z[site] ~ Bernoulli(0.5)\nseen ~ Bernoulli(z[site] * 0.5)",
        "inference": {"draws": 100},
    },
}
PAGES = [*CONFIGS, "index"]

# Headless windows cannot be as narrow as a phone, so each page is measured in a frame.
MEASURE = r"""
function measure({contentWindow: frame, contentDocument: page, name}) {
  const all = selector => [...page.querySelectorAll(selector)];
  const isShown = element => element.checkVisibility();
  const rowsShown = () => all("details tbody tr").filter(isShown).length;
  const found = {folded: rowsShown()};
  if (name.endsWith("paper")) frame.dispatchEvent(new Event("beforeprint"));
  else all("details").forEach(details => details.open = true);

  const walker = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT), range = page.createRange();
  const pixels = [], split = [];
  while (walker.nextNode()) {
    const text = walker.currentNode, parent = text.parentElement;
    if (!text.data.trim() || !isShown(parent)) continue;
    pixels.push(parseFloat(frame.getComputedStyle(parent).fontSize));
    if (!parent.closest("math, td, thead") || parent.closest("pre")) continue;
    for (const word of text.data.matchAll(/[\w.,]+/g)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (word[0].length <= 12 && range.getClientRects().length > 1 && !parent.closest(".endless")) split.push(word[0]);
    }
  }
  for (const image of page.images) {
    const svg = atob(image.src.split(",")[1]), scale = image.width / svg.match(/viewBox="0 0 ([\d.]+)/)[1];
    for (const size of svg.matchAll(/font(?:-size)?: (?:\d+ )?([\d.]+)px/g)) pixels.push(size[1] * scale);
  }
  Object.assign(found, {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    scrolling: all(".scroll").filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.innerText),
    requests: frame.performance.getEntriesByType("resource").length + all("[src]:not([src^='data:'])").length,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    points: 0.75 * Math.min(...pixels), split, unfolded: rowsShown(), cut: all(".on-paper").some(isShown),
  });
  for (const button of all("button").slice(0, 1)) {
    button.click();
    found.copied = frame.getSelection().toString();
  }
  for (const box of all("input")) {
    box.value = "Pond 319";
    box.dispatchEvent(new Event("input"));
    found.matches = all("details tbody tr").filter(isShown).map(row => row.cells[0].textContent);
  }
  return [name, found];
}
onload = () => document.querySelector("pre").textContent =
  JSON.stringify(Object.fromEntries([...document.querySelectorAll("iframe")].map(measure)));
"""


def index():
    failed = Entry("a_long_name_" * 8, LONG, "bad input", "data.csv: " + "x" * 200, "bad", {}, False, True)
    return render_index([failed, Entry("b", "B", "not to be trusted", "", "bad", {"questions": {}}, True, True)])


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("pages"), []
    for page, html in ({name: html_of(config) for name, config in CONFIGS.items()} | {"index": index()}).items():
        for medium, width in WIDTHS.items():
            file = folder / f"{len(frames)}.html"
            file.write_text(html.replace("@media print", "@media all") if medium == "paper" else html)
            frames.append(
                f'<iframe name="{page} on {medium}" src="{file.name}" width="{width}" allow="clipboard-write"></iframe>'
            )
    frames = f'<!DOCTYPE html><link rel="icon" href="data:,">{"".join(frames)}<pre></pre><script>{MEASURE}</script>'
    (folder / "frames.html").write_text(frames)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
        *("--disable-component-update", "--disable-sync", f"--user-data-dir={folder / 'profile'}"),
        *("--allow-file-access-from-files", "--enable-logging=stderr", "--hide-scrollbars", "--dump-dom"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    command = [CHROMIUM, *flags, (folder / "frames.html").as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert "CONSOLE" not in done.stderr
    return json.loads(re.search(r"<pre>(.*?)</pre>", done.stdout)[1])


@pytest.mark.parametrize("page", PAGES)
def test_nothing_overflows_or_breaks_within_a_word(measured, page):
    for medium in WIDTHS:
        found = measured[f"{page} on {medium}"]
        assert (found["overflow"], found["requests"], found["broken"], found["split"]) == (0, 0, 0, []), medium


@pytest.mark.parametrize("page", PAGES)
def test_on_paper_no_text_is_under_8_points_or_cut_off(measured, page):
    found = measured[f"{page} on paper"]
    assert found["points"] >= 8
    assert found["scrolling"] == []


@pytest.mark.parametrize("page", ["warned", "failed", "index"])
def test_long_equations_and_names_fit_a_phone(measured, page):
    assert measured[f"{page} on phone"]["scrolling"] == []


def test_folded_tables_print(measured):
    assert measured["warned on phone"]["folded"] == 0
    assert measured["warned on paper"]["unfolded"] == measured["warned on phone"]["unfolded"] > 0
    on_screen, on_paper = measured["sites on desktop"], measured["sites on paper"]
    assert (on_screen["unfolded"], on_screen["cut"]) == (320, False)
    assert (on_paper["unfolded"], on_paper["cut"]) == (300, True)


def test_a_level_is_found_by_its_name(measured):
    assert measured["sites on phone"]["matches"] == measured["sites on paper"]["matches"] == ["pond 319"]


def test_the_button_selects_the_latex(measured):
    assert measured["baby on phone"]["copied"].startswith("\\begin")
