import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmodels as bm
from bayesmodels.config.schema import KEYS, json_schema, read_config
from bayesmodels.language.text import to_text
from bayesmodels.model.plate_keys import levels_of

CONFIG = """\
title: Frogs
data:
  calls: [3, 0, 5]
  pond: [no, 007, NA]
  effort: 2
model: |
  calls ~ Poisson(rate * effort)  # a comment
  log(rate) = a[pond]
priors:
  a[pond]: Normal(0, width)
constants:
  width: 1e-1
questions:
  Busy: P(rate(pond=007) > 1)
sensitivity:
  wide:
    width: [2, 5]
hypotheses:
  Flat: {a: 0}
interval: {mass: 0.9, kind: eti}
inference: {seed: 012}
columns: {pond: {missing: []}}
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "frogs.yaml"

    def load(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bm.load(path)

    return load


def test_values_are_typed_by_their_key(load):
    analysis = load(CONFIG)
    assert analysis.model.plates[levels_of("pond")].labels == ["007", "NA", "no"]
    assert analysis.dataset["effort"].numbers.tolist() == [2, 2, 2]
    assert analysis.model.priors["a"].describe() == "Normal(mean=0, sd=0.1)"
    assert (analysis.config.inference.seed, str(analysis.config.interval)) == (12, "90% ETI")


def test_null_is_a_label_as_a_key_and_a_blank_as_a_value(load):
    config = load(CONFIG.replace("Flat:", "null:").replace("Busy:", "null:") + "description: null\n").config
    assert list(config.hypotheses) == list(config.questions) == ["null"]
    assert config.document["description"] == ""


RETYPED = {
    "byte-order mark": CONFIG.encode("utf-8-sig"),
    "UTF-16": CONFIG.encode("utf-16"),
    "Windows line ends": CONFIG.replace("\n", "\r\n"),
    "tabs": CONFIG.replace("  ", "\t").replace(": ", ":\t"),
    "one tab among spaces": CONFIG.replace("  pond", "\tpond"),
    "no-break spaces": CONFIG.replace(" ", "\xa0"),
    "document marks": f"---\n{CONFIG}...\n",
    "folded model": CONFIG.replace("model: |", "model: >"),
    "model without a bar": CONFIG.replace("model: |", "model:").replace("  # a comment", ""),
    "model as a list": CONFIG.replace("model: |", "model:").replace("  calls ~", "- calls ~").replace("  log", "- log"),
    "other tools' names": CONFIG.replace("Poisson(", "dpois(lambda=").replace("Normal(0, ", "normal(mu=0, sigma="),
    "an arrow": CONFIG.replace(") = a", ") <- a"),
}


@pytest.mark.parametrize("content", RETYPED.values(), ids=RETYPED)
def test_a_config_as_people_type_it(load, content):
    assert repr(load(content)) == repr(load(CONFIG))


@pytest.mark.parametrize(("title", "encoding"), [("Genève", "cp1252"), ("Genève", "utf-8"), ("沧惯磋刻" * 4, "utf-8")])
def test_a_title_keeps_its_letters(load, title, encoding):
    assert load(f"title: {title}\npriors:\n  p: Beta(1, 1)\n".encode(encoding)).title == title


def test_pieces_that_yaml_splits_at_commas_are_joined_again(load):
    config = load(
        "priors: {a, b: Normal(0, 1), c: Gamma(2, 3)}\n"
        "sensitivity:\n  both: {a: [Normal(0, 2), Cauchy(0, 1)], c: [Gamma(1, 1), 4]}\n"
    ).config
    assert list(map(to_text, config.priors)) == ["a ~ Normal(0, 1)", "b ~ Normal(0, 1)", "c ~ Gamma(2, 3)"]
    assert list(config.variants) == [
        "both: a=Normal(0, 2), c=Gamma(1, 1)",
        "both: a=Normal(0, 2), c=4",
        "both: a=Cauchy(0, 1), c=Gamma(1, 1)",
        "both: a=Cauchy(0, 1), c=4",
    ]


def test_a_half_family_may_be_given_its_zero():
    assert bm.load({"priors": {"s": "HalfNormal(0, 3)"}}).model.priors["s"].describe() == "HalfNormal(scale=3)"


def test_all_mistakes_come_at_once_with_their_lines(load):
    broken = CONFIG.replace("Poisson", "Poison").replace("rate(pond=007) > 1", "rate >").replace("eti", "wide")
    with pytest.raises(bm.InputError) as caught:
        load(broken)
    assert [problem.where.line for problem in caught.value.problems] == [7, 14, 20]


def test_a_broken_line_does_not_make_its_names_seem_missing(load):
    with pytest.raises(bm.InputError) as caught:
        load(CONFIG.replace("= a[pond]", "= 2 a[pond]"))
    assert [problem.where.line for problem in caught.value.problems] == [8]


def test_only_what_decides_the_numbers_is_hashed(load):
    hashes = load(CONFIG).hashes
    assert load(CONFIG.replace("Frogs", "Toads").replace("  effort: 2", "  effort: 2\n  unused: x")).hashes == hashes
    assert load(CONFIG.replace("1e-1", "1e-2")).hashes["config"] != hashes["config"]
    assert load(CONFIG.replace("3, 0, 5", "3, 1, 5")).hashes["data"] != hashes["data"]


def test_the_plain_document_gives_the_same_config(load):
    config = load(CONFIG).config
    again = read_config(config.document)
    assert (again.model, again.priors, again.variants) == (config.model, config.priors, config.variants)


def test_the_schema_describes_every_key():
    assert all(json_schema()["properties"][key]["description"] for key in KEYS)


WORDS = re.findall(r"\w+|\s+|.", CONFIG)
STRAYS = [*"[]{}(),:-*&!|>#'\"\t\n?%@~=", "", "&a ", "*a", "\n  ", "- ", "new", "row", "dot", "inf", "\0", *KEYS]


@settings(max_examples=400)
@given(st.dictionaries(st.integers(0, len(WORDS) - 1), st.sampled_from(STRAYS + WORDS), min_size=1, max_size=3))
def test_a_damaged_config_loads_or_is_refused(load, changes):
    with contextlib.suppress(bm.InputError):
        load("".join(changes.get(position, word) for position, word in enumerate(WORDS)))


SCALARS = st.sampled_from([None, True, 1, -0.5, "", "y", "y*", "m", "Normal(0, 1)", "y ~ Normal(m, 1)"])
NAMES = st.sampled_from(["y", "m", "m[y]", "levels", "mass", "seed", ""])
VALUES = st.recursive(SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(NAMES, v, max_size=2), max_leaves=4)


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(list(KEYS)), VALUES, min_size=1, max_size=2))
def test_any_value_under_any_key_loads_or_is_refused(changes):
    with contextlib.suppress(bm.InputError):
        bm.load({"data": {"y": [1, 2]}, "model": "y ~ Normal(m, 1)", "priors": {"m": "Normal(0, 1)"}} | changes)


@pytest.mark.parametrize("cells", ["[1,200, 3,400]", "[1,5, 2]", "[1,200.5, 3]", "[1,000,2,500]"])
def test_a_comma_that_may_stand_inside_a_number_is_refused(load, cells):
    with pytest.raises(bm.InputError, match=r"line 1: `1,[\d.,]+` could be one number or several"):
        load(f"data: {{y: {cells}}}\nmodel: [y ~ Normal(m, 1), m ~ Normal(0,1)]")


@pytest.mark.parametrize(("cells", "count"), [("[1,200,3,400]", 4), ("[1,0,1, 0,0,1]", 6), ("[1,2,\n  3,4]", 4)])
def test_commas_need_no_spaces(load, cells, count):
    assert load(f"data: {{y: {cells}}}\nmodel: [y ~ Normal(m, 1), m ~ Normal(0,1)]").rows_used == count


def test_a_columns_missing_lists_codes(load):
    with pytest.raises(bm.InputError, match="lists the codes"):
        load(CONFIG.replace("missing: []", "missing: drop"))
    assert load(CONFIG.replace("{pond:", "{effort: {missing: [9]}, pond:")).hashes != load(CONFIG).hashes
