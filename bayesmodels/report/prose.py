"""A model as a paper would state it, for readers who do not know the language of the config."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress

from bayesmodels.catalog.choices import Ordered
from bayesmodels.catalog.composite import Censored
from bayesmodels.catalog.counts import Geometric, NegativeBinomial
from bayesmodels.catalog.functions import OTHER_NAMES
from bayesmodels.data.formats import WORDS
from bayesmodels.data.tables import matching
from bayesmodels.data.types import DATED, Kind
from bayesmodels.errors import InputError
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.frontend.laws import LIMITS, squeezed
from bayesmodels.frontend.planned import scalings_of
from bayesmodels.language.latex import is_condition
from bayesmodels.language.syntax import Call, Name, Node, Statement, Text, walk
from bayesmodels.language.text import target_text, to_text
from bayesmodels.model.columns import As
from bayesmodels.model.expr import laws_in
from bayesmodels.model.model import Model
from bayesmodels.report.processes import explained
from bayesmodels.report.wording import joined
from bayesmodels.results.description.columns import column_uses
from bayesmodels.results.priors import prior_table
from bayesmodels.results.rounding import brief

MOST_STATEMENTS = 30
_SIGNS = {"*": "×", "==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}
_BOUNDS = {"lower": "below", "upper": "above"}
_CONVENTIONS = {
    Ordered: "Ordered is the cumulative logit model, P(class ≤ k) = inv_logit(cutpoints[k] - eta), with cutpoints "
    "whose prior is restricted to increasing order.",
    NegativeBinomial: "NegativeBinomial has the variance mean + mean² / shape.",
    Geometric: "Geometric counts the failures before the first success, from 0.",
}
_SCALINGS = {"center": "x less its mean", "standardize": "x less its mean, divided by its standard deviation"}


def described(analysis: Analysis, data: str) -> list[str]:
    """The sentences on the model, how its columns were coded, and its priors."""
    solved = {name: text for name, _, text, *_ in prior_table(analysis).to_numpy()}
    constants = {constant.name for constant in analysis.config.constants}
    model, priors, fixed = [], [], {}
    for statement in analysis.statements:
        name, text, unknown = target_text(statement), _statement(statement), analysis.model.unknowns.get(statement.name)
        is_of_groups = len(statement.names) > 1 or bool(
            unknown and (unknown.starts or (unknown.key.indices and unknown.parents))
        )
        if statement.name in constants:
            fixed[statement.name] = text
        elif name not in solved or is_of_groups:
            model.append(text)
        elif solved[name] == "improper":
            priors.append(f"{text} (improper)")
        else:
            priors.append(f"{plain(name)} ~ {solved[name]}" if solved[name] else text)
    lead = (
        f"We fitted a Bayesian model to {data}"
        if analysis.model.outcomes
        else "We examined a Bayesian model without data"
    )
    sentences = [f"{lead}: {joined(model, MOST_STATEMENTS)}." if model else f"{lead}."]
    sentences += [*_sums(analysis), *_codings(analysis), *_conventions(analysis.model), *_scalings(analysis)]
    if priors:
        sentences.append(f"The {'priors were' if priors[1:] else 'prior was'} {joined(priors, MOST_STATEMENTS)}.")
    sentences += map(plain, explained(analysis.model))
    # A prior is given with its numbers worked out, so a constant that only a prior uses needs no mention.
    words = set(re.findall(r"\w+", " ".join([*sentences, *(text.partition("=")[2] for text in fixed.values())])))
    if mentioned := [text for name, text in fixed.items() if words.issuperset(re.findall(r"\w+", name))]:
        sentences.append(f"We fixed {joined(mentioned, MOST_STATEMENTS)}.")
    return sentences


def plain(sentence: str) -> str:
    """Without the backticks that mark names."""
    return sentence.replace("`", "")


def _statement(statement: Statement) -> str:
    right, marks = statement.right, []
    if isinstance(right, Call) and right.name == Censored.name:
        sides = dict(right.keywords)
        right = sides["dist"]
        marks = [f"truncated {_BOUNDS[key]} at {_formula(n)}" for key, n in sides.items() if key in _BOUNDS]
        marks += [
            f"{side}-censored where {_formula(n)}{'' if is_condition(n) else ' = 1'}"
            for side, n in sides.items()
            if side in LIMITS.values()
        ]
    if isinstance(right, Call) and squeezed(right.name) == "between":
        right, marks = (
            dict(right.keywords).get("dist") or right.args[0],
            ["interval-censored: known only to lie between these two"],
        )
    text = f"({_formula(right)})" if is_condition(right) else _formula(right)
    if marks:
        text += f" ({joined(marks)})"
    if statement.condition:
        text += f" (in the rows where {_formula(statement.condition)})"
    return f"{plain(target_text(statement))} {statement.relation} {text}"


def _formula(node: Node) -> str:
    text = to_text(node)
    for call in _calls(node):
        if call.name == "dot":
            text = text.replace(to_text(call), _sum(call))
        for key, value in call.keywords:
            if is_condition(value):
                text = text.replace(f"{key}={to_text(value)}", f"{key}=({to_text(value)})")
    # Names and labels are matched first, so that a sign within one is left as it is.
    return re.sub(r"""`([^`]*)`|"[^"]*"|'[^']*'|[=!<>]=|\*""", lambda m: m[1] or _SIGNS.get(m[0], m[0]), text)


def _calls(*roots: Node) -> Iterator[Call]:
    return (node for root in roots for node in walk(root) if isinstance(node, Call))


def _sum(dot: Call) -> str:
    return f"(Σ {to_text(dot.args[0])}[j] × X[j])"


def _sums(analysis: Analysis) -> list[str]:
    """What each `dot` runs over."""
    dataset, declared, sentences = analysis.dataset, {statement.name for statement in analysis.statements}, []
    for dot in dict.fromkeys(call for call in _calls(*analysis.statements) if call.name == "dot"):
        nodes: list[Node] = []
        for node in dot.args[1:]:
            if isinstance(node, Text):
                nodes += [Name(name) for name in matching(node.value, dataset.names) if name not in declared]
            else:
                nodes.append(node)
        words = [n for n in nodes if isinstance(n, Name) and n.name in dataset and dataset[n.name].kind is Kind.LABEL]
        terms = joined([_formula(node) for node in nodes], MOST_STATEMENTS)
        sentences.append(f"In {plain(_sum(dot))[1:-1]}, the predictors X were {terms}.")
        if references := [f"{_reference(analysis, n.name)} for {n.name}" for n in words]:
            sentences.append(
                "Each level of a category had an indicator, except the reference level: "
                f"{joined(references, len(references))}."
            )
    return sentences


def _labels(analysis: Analysis, column: str) -> set[tuple[str, ...]]:
    """A column's labels. With `by`, each level has its own."""
    found = {tuple(analysis.dataset[column].labels.names)}
    for dataset in analysis.levels.values():
        with suppress(InputError):  # a level with bad data has no fit
            found.add(tuple(dataset.peek(column).labels.names))
    return found - {()}


def _reference(analysis: Analysis, column: str) -> str:
    first, *others = sorted({labels[0] for labels in _labels(analysis, column)})
    return f"{first} (or, in a fit that lacked it, the first in sorted order)" if others else first


def _codings(analysis: Analysis) -> list[str]:
    """How words and dates became numbers."""
    sentences = []
    for use in column_uses(analysis.model):
        column, outcome = analysis.dataset[use.column], analysis.model.outcomes.get(use.column)
        if outcome and outcome.classes and len(_labels(analysis, use.column)) > 1:
            sentences.append(f"The classes of {use.column} were those in each fit’s own rows, in sorted order.")
        elif outcome and outcome.classes:
            sentences.append(f"The classes of {use.column} were, in order, {joined(outcome.classes, MOST_STATEMENTS)}.")
        elif use.way is As.NUMBER and column.kind in DATED:
            sentences.append(f"We counted {use.column} in days since 1970-01-01.")
        elif use.way is As.NUMBER and (column.type.levels or WORDS in column.type.formats):
            if len(labels := column.labels.names) == 2 and labels != ["0", "1"]:
                labels = labels if column.type.levels else [label.lower() for label in labels]
                sentences.append(f"We coded {use.column} as 0 for {labels[0]} and 1 for {labels[1]}.")
    return list(dict.fromkeys(sentences))


def _conventions(model: Model) -> list[str]:
    """What the names of some distributions leave open."""
    laws = [*(own.law for own in model.outcomes.values()), *(law for u in model.unknowns.values() for law in u.laws)]
    families = {law.family for law in laws_in(*laws)}
    return [sentence for family, sentence in _CONVENTIONS.items() if family in families]


def _scaling_numbers(model: Model) -> list[str]:
    """A reader needs them to put a slope back into the unit of its column."""
    found = []
    for text, (mean, sd) in scalings_of(model, of_outcomes=True).items():
        spread = "" if sd == 1 else f" and an sd of {brief(sd, 4)}"
        digits = 4 + int(math.log10(max(abs(mean) / sd, 1)))  # those that all the values share say nothing
        found.append(f"a mean of {brief(mean, digits)}{spread} in {plain(text)}")
    return found


def _scalings(analysis: Analysis) -> list[str]:
    meanings = {c.name: _SCALINGS.get(OTHER_NAMES.get(c.name, c.name)) for c in _calls(*analysis.statements)}
    sentences = [f"By {name}(x) we mean {meaning}." for name, meaning in meanings.items() if meaning]
    if not analysis.levels and (numbers := _scaling_numbers(analysis.model)):
        sentences.append(f"For that we used {joined(numbers, MOST_STATEMENTS)}.")
    if analysis.levels and any(meanings.values()):
        sentences.append("Each fit did so with its own rows, so the coefficients’ scales differ between the fits.")
    if "where" in meanings:
        sentences.append("By where(c, a, b) we mean a if c holds, and otherwise b.")
    if "integral" in meanings:
        sentences.append(
            "By integral(f, x, a, b) we mean the integral of f over x from a to b, computed by quadrature."
        )
    return sentences
