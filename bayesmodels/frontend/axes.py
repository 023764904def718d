"""What gives a question several answers: settings such as `tree=each` and `age=[1, 2]`, and `differences`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from math import prod

from bayesmodels.errors import InputError
from bayesmodels.frontend.declarations import mentioned
from bayesmodels.frontend.literals import EACH, label_text
from bayesmodels.frontend.scope import Resolved, Scope
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Call, Name, Node
from bayesmodels.language.text import number_text, to_text
from bayesmodels.model import expr as e
from bayesmodels.model.expr import Expr, Type
from bayesmodels.records import frozen

DIFFERENCES = "differences"
MAX_SET_ANSWERS = 10_000
"""From `each`, lists and `differences`, each of which is resolved on its own."""


@frozen()
class Axis:
    title: str
    labels: list[str]
    values: list[Node]
    is_every_level: bool = False


class Axes:
    """The axes of one question. Those with one title move together, and those with different titles cross."""

    def __init__(self, scope: Scope, question: Node, differences: Callable[[Call], Axis]) -> None:
        self.scope, self.question, self._differences = scope, question, differences
        self._made: dict[str, Axis] = {}
        """By the text that each stands for."""
        self._labels: dict[str, list[str]] = {}
        """By title."""
        self._rewritten(question, {})
        if (count := prod(map(len, self._labels.values()))) > MAX_SET_ANSWERS:
            what = f"this has {count:,} answers, and settings can give at most {MAX_SET_ANSWERS:,}."
            raise InputError(what, "List fewer values, or use by=, as in mean(mu, by=site).", question.where)
        self._outside_differences = _without(question, lambda part: _calls(part, DIFFERENCES))
        """What is inside has axes of its own."""
        self._check_reductions()

    @property
    def has_every_level(self) -> bool:
        return any(axis.is_every_level for axis in self._made.values())

    def __iter__(self) -> Iterator[tuple[dict[str, str], Node]]:
        """For each choice on the axes: its label under each title, and the question that it comes to."""
        for positions in product(*(range(len(labels)) for labels in self._labels.values())):
            choice = dict(zip(self._labels, positions))
            labels = {title: self._labels[title][position] for title, position in choice.items()}
            yield labels, self._rewritten(self.question, choice)

    def _rewritten(self, node: Node, choice: dict[str, int]) -> Node:
        """With each axis replaced by the value at the position that `choice` gives for its title, or by its first."""
        is_declared = isinstance(node, Call) and self.scope.names.declares(node.name)
        if isinstance(node, Call) and node.name == DIFFERENCES and not is_declared:
            if (text := to_text(node)) not in self._made:
                self._add(text, self._differences(node))
            return self._chosen(text, choice)
        if isinstance(node, Call) and is_declared and not node.args:
            settings = tuple((name, self._setting(name, value, choice)) for name, value in node.keywords)
            return replace(node, keywords=settings)
        return syntax.with_children(node, lambda child: self._rewritten(child, choice))

    def _setting(self, name: str, value: Node, choice: dict[str, int]) -> Node:
        if not self._is_several(name, value):
            return self._rewritten(value, choice)
        if (text := f"{name}={to_text(value)}") not in self._made:
            self._add(text, self._every_level(name, value) if value == Name(EACH) else self._listed(name, value))
        return self._chosen(text, choice)

    def _chosen(self, text: str, choice: dict[str, int]) -> Node:
        axis = self._made[text]
        return axis.values[choice.get(axis.title, 0)]

    def _add(self, text: str, axis: Axis) -> None:
        if self._labels.setdefault(axis.title, axis.labels) != axis.labels:
            fix = "Give it the same values in both places, or ask two questions."
            raise InputError(f"`{axis.title}` runs over two different lists here.", fix, self.question.where)
        self._made[text] = axis

    def _is_several(self, name: str, value: Node) -> bool:
        if value == Name(EACH):
            return True
        is_list = isinstance(value, syntax.Vector) or (isinstance(value, Name) and self._is_list(value.name))
        return is_list and not self._is_list(name)

    def _is_list(self, name: str) -> bool:
        found = self.scope.names.declared.get(name)
        return isinstance(found, e.Named) and found.type is Type.LIST

    def _listed(self, name: str, value: Node) -> Axis:
        if isinstance(value, syntax.Vector):
            values, labels = list(value.items), [label_text(item) or to_text(item) for item in value.items]
        else:
            items = e.unwrap(self.scope.value(value)).inline
            labels = [_entry_label(item) for item in items]
            values = [Resolved(label, expr=item, where=value.where) for label, item in zip(labels, items)]
        if not labels or len(set(labels)) < len(labels):
            raise InputError(f"the list for `{name}` is empty or repeats a value.", "List each once.", value.where)
        return Axis(name, labels, values)

    def _every_level(self, name: str, value: Node) -> Axis:
        if not self.scope.is_column(name):
            what = f"`{name}` is not a column, so it has no levels."
            raise InputError(what, "List its values: [1, 2, 3].", value.where)
        labels = self.scope.names.columns.labels(name)
        if EACH in labels or self.scope.is_known(EACH):
            what = f"`{EACH}` could mean every level of `{name}`, or something of that name."
            raise InputError(what, f'Put a label in quotes, as "{EACH}". For every level, list them.', value.where)
        return Axis(name, labels, [syntax.Text(label, where=value.where) for label in labels], is_every_level=True)

    def _check_reductions(self) -> None:
        """`max(mu(tree=each))` reads as the largest of the answers, but would give each answer back as it is."""
        for call in syntax.walk(self._outside_differences):
            if not (isinstance(call, Call) and call.name in ("mean", "min", "max", "sd")):
                continue
            if len(call.args) != 1 or "over" in dict(call.keywords):
                continue
            one = self._rewritten(call.args[0], {})
            if one != call.args[0]:
                # A mean over the rows is right by itself, but not as the average that the answers are held against.
                if (call.name != "mean" or self._has_table_beside(call)) and _is_one_number(self._reduced(one)):
                    what = f"`{call.name}` runs over rows or levels, not over the answers of a table."
                    fix = f"Reduce an indexed name, as in {call.name}(a), or a list, as in "
                    self.scope.names.doubt(what, f"{fix}{call.name}([mu(tree=oak), mu(tree=elm)]).", call.where)
            elif call.name == "mean" and self._is_posterior_mean(call):
                what = "`mean` runs over rows or levels, not over the posterior, so it would leave this as it is."
                fix = f"Ask for `{to_text(one)}` alone, and use the answer's mean."
                self.scope.names.doubt(what, f"{fix} `decisions` gives the value of perfect information.", call.where)

    def _reduced(self, node: Node) -> Expr:
        return replace(self.scope, in_reduction=True).value(node)

    def _has_table_beside(self, mean: Call) -> bool:
        """Whether answers stand within a further mean; or they, or the quantity at one setting, outside all means."""
        is_nested = any(_calls(part, "mean") for part in syntax.walk(mean.args[0]))
        outside = _without(self._outside_differences, lambda part: _calls(part, "mean"))
        is_read_bare = any(map(self.scope.names.declares, mentioned(mean) & mentioned(outside)))
        return is_nested or is_read_bare or self._rewritten(outside, {}) != outside

    def _is_posterior_mean(self, mean: Call) -> bool:
        """As in `P(p > mean(p))`, where `p` is one number."""
        declares, rest = self.scope.names.declares, _without(self._outside_differences, lambda part: part is mean)
        if any(isinstance(part, Call) and declares(part.name) for part in syntax.walk(mean)) or mean.keywords:
            return False
        if not any(map(declares, mentioned(mean) & mentioned(rest))):
            return False
        value = self._reduced(mean.args[0])
        return bool(value.unknowns) and _is_one_number(value)


def _is_one_number(value: Expr) -> bool:
    return not value.uses and value.type is not Type.LIST


def _calls(node: Node, name: str) -> bool:
    return isinstance(node, Call) and node.name == name


def _without(node: Node, is_left_out: Callable[[Node], bool]) -> Node:
    if is_left_out(node):
        return syntax.Number(0)
    return syntax.with_children(node, lambda child: _without(child, is_left_out))


def _entry_label(item: Expr) -> str:
    if item.constant is None or item.type is not Type.NUMBER:
        return item.text
    return number_text(item.constant)
