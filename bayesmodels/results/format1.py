"""Restates a config that 0.2.0 saved, where its words have another meaning now."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bayesmodels.config.schema import Config, read_config
from bayesmodels.data.dataset import ROW, Dataset
from bayesmodels.data.labels import number_in, positions_among, value
from bayesmodels.frontend.declarations import lag_of, mentioned
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Binary, Call, Index, Key, Name, Node, Number, Statement, Vector
from bayesmodels.language.tokens import DATE, tokenize

_KEYS_OF_EXPRESSIONS = ("model", "priors", "constants", "questions", "sensitivity", "hypotheses", "decisions")
_OLD_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"


def restated(config: Config, dataset: Dataset) -> Config:
    """Its `document` stays as it was written, and so do its hashes."""
    document = dict(config.document)
    if isinstance(asked := document.get("questions"), list):  # each is also its own label
        document["questions"] = dict(zip(asked, asked))
    document |= {key: _spaced(document[key]) for key in _KEYS_OF_EXPRESSIONS if key in document}
    parsed = replace(read_config(document, is_restated=True), document=config.document, title=config.title)
    return _with_old_expressions(parsed, dataset)


def _spaced(written: Any) -> Any:
    """`2024-5-2` and `1/2/2000` were arithmetic, except in quotes or as a label between square brackets."""
    if isinstance(written, dict):
        return {key: _spaced(own) for key, own in written.items()}
    if isinstance(written, list):
        return list(map(_spaced, written))
    depth = 0
    for token in reversed(tokenize(written)):
        word = written[token.start : token.end]
        depth += (word == "]") - (word == "[")
        if not depth and re.fullmatch(DATE, word) and not re.fullmatch(_OLD_DATE, word):
            written = written[: token.start] + re.sub(r"\D", r" \g<0> ", word) + written[token.end :]
    return written


def _with_old_expressions(config: Config, dataset: Dataset) -> Config:
    """`mean(a[site])` ran over the rows. Only a bare name, or a definition that belongs to groups, meant the groups."""
    statements = [*config.model, *config.priors]
    definitions = {s.name: s for s in statements if s.relation == "="}
    effects = {name: s for s in statements if s.index and s.relation == "~" for name in s.names if name not in dataset}
    scales = {s.name: s.link for s in statements if s.relation == "~" and s.name in dataset}
    of_groups = {name for name, own in definitions.items() if own.index}
    waiting = list(mentioned(*effects.values()))
    while waiting:
        if (name := waiting.pop()) in definitions and name not in of_groups:
            of_groups.add(name)
            waiting += mentioned(definitions[name])

    def parts(node: Node) -> Iterator[Node]:
        """With definitions written out, and without inner reductions."""
        if not _is_reduction(node):
            yield node
            if isinstance(node, Name | Call) and node.name in definitions:
                yield from parts(definitions[node.name].right)
            for child in syntax.children(node):
                yield from parts(child)

    def ran_over_rows(argument: Node) -> bool:
        found = list(parts(argument))
        bare = {part.name for part in found if isinstance(part, Name | Call)}
        indexed = [part for part in found if isinstance(part, Index)]
        if bare & effects.keys() or of_groups & (bare | {part.name for part in indexed}):
            return False
        indices = {key.text for part in indexed for key in part.keys if part.name in effects and key.text in dataset}
        is_of_a_file = dataset.key_of(indices | bare.intersection(dataset.names))
        return bool(indices) and not is_of_a_file and not any(isinstance(part, Vector) for part in found)

    def expression(node: Node) -> Node:
        node = syntax.with_children(node, expression)
        if isinstance(node, Call) and node.name in ("sum", "mean", "sd") and node.args and ran_over_rows(node.args[0]):
            return replace(node, keywords=(("over", Name(ROW)),))
        if isinstance(node, Binary) and node.op in ("<", "<=", ">", ">="):
            return syntax.with_children(node, lambda side: _by_value(side, config))
        if isinstance(node, Index) and node.name in effects and len(node.keys) == len(effects[node.name].index):
            keys = (_as_labelled(key, index, dataset) for key, index in zip(node.keys, effects[node.name].index))
            return replace(node, keys=tuple(keys))
        return node

    def each(own: list[Statement]) -> list[Statement]:
        return [replace(statement, right=expression(statement.right)) for statement in own]

    def overrides(own: list[Statement]) -> list[Statement]:
        """One of `y` kept the scale of `log(y) ~ ...`."""
        return each([replace(override, link=override.link or scales.get(override.name)) for override in own])

    return replace(
        config,
        model=each(config.model),
        priors=each(config.priors),
        variants={label: overrides(own) for label, own in config.variants.items()},
        hypotheses={label: overrides(own) for label, own in config.hypotheses.items()},
        questions={label: expression(node) for label, node in config.questions.items()},
        decisions={label: expression(node) for label, node in config.decisions.items()},
    )


def _by_value(side: Node, config: Config) -> Node:
    """Three or more numbers were compared by their values, in whatever order their `levels` stood."""
    if isinstance(side, Name) and side.name in config.columns:
        numbers = [number for level in config.columns[side.name].levels if (number := number_in(level)) is not None]
        if len(numbers) == len(config.columns[side.name].levels) > 2 and numbers != sorted(numbers):
            return Binary("*", Number(1), side, where=side.where)
    return side


def _as_labelled(key: Key, index: str, dataset: Dataset) -> Key:
    """`1.10` found the level `1.1`, and `site-1` was a label."""
    if lag_of(key):
        return replace(key, expression=None)
    if index not in dataset or number_in(key.text) is None:
        return key
    labels = dataset[index].labels.names
    (position,) = positions_among([key.text], labels, value)
    return key if position < 0 else replace(key, text=labels[position])


def _is_reduction(node: Node) -> bool:
    return isinstance(node, Call) and node.name in ("sum", "mean", "sd", "min", "max") and len(node.args) == 1
