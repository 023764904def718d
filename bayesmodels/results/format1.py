"""Restates a config that 0.2.0 saved, where its words have another meaning now."""

from collections.abc import Iterator
from dataclasses import replace

from bayesmodels.config.schema import Config
from bayesmodels.data.dataset import ROW, Dataset
from bayesmodels.data.labels import number_in
from bayesmodels.frontend.declarations import mentioned
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Binary, Call, Index, Name, Node, Number, Statement, Vector


def restated(config: Config, dataset: Dataset) -> Config:
    """`mean(a[site])` ran over the rows. Only a bare name, or a definition that belongs to groups, meant the groups."""
    statements = [*config.model, *config.priors]
    definitions = {s.name: s for s in statements if s.relation == "="}
    effects = {name: s for s in statements if s.index and s.relation == "~" for name in s.names if name not in dataset}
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
        return node

    def each(own: list[Statement]) -> list[Statement]:
        return [replace(statement, right=expression(statement.right)) for statement in own]

    return replace(
        config,
        model=each(config.model),
        priors=each(config.priors),
        variants={label: each(own) for label, own in config.variants.items()},
        hypotheses={label: each(own) for label, own in config.hypotheses.items()},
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


def _is_reduction(node: Node) -> bool:
    return isinstance(node, Call) and node.name in ("sum", "mean", "sd", "min", "max") and len(node.args) == 1
