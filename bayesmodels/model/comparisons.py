"""Resolves comparisons with a label or a date: `sex == "M"`, `day > 2024-05-01`, `rating() >= good`."""

from typing import TYPE_CHECKING

from bayesmodels.config.cells import YES_NO, Cells, find_label
from bayesmodels.errors import InputError, listing, suggest
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Call, Name, Node
from bayesmodels.model.expr import Apply, Column, Const, Expr
from bayesmodels.model.settings import label_text, setting_of

if TYPE_CHECKING:
    from bayesmodels.model.expressions import Expressions


def label_test(expressions: "Expressions", node: syntax.Binary) -> Expr | None:
    """None if `node` compares plain numbers."""
    for subject, other in ((node.left, node.right), (node.right, node.left)):
        if isinstance(subject, Name | Call) and expressions.is_column(subject.name):
            if sides := _sides(expressions, subject, other, node):
                return Apply(node.op, sides if subject is node.left else sides[::-1], source=node)
    return None


def _sides(
    expressions: "Expressions", subject: Name | Call, other: Node, test: syntax.Binary
) -> tuple[Expr, Expr] | None:
    name, text = subject.name, label_text(other)
    cells = expressions.dataset[name].cells
    is_observation = isinstance(subject, Call) and name in expressions.statements
    classes = getattr(expressions.resolver.lookup(name), "classes", []) if is_observation else []
    if text is None or not _is_label(expressions, other, cells, is_class=bool(classes)):
        return None
    if text.lower() in YES_NO and cells.is_yes_no and not classes:
        return expressions.number(subject), Const(YES_NO[text.lower()])
    if cells.is_dates:
        try:
            return expressions.number(subject), Const(setting_of(name, text, []).numbers[0])
        except InputError:
            raise InputError(f"`{text}` is not a date.", "Write it as 2024-03-31.", other.where) from None
    labels = cells.labels.names
    if (label := find_label(text, labels)) is None:
        raise InputError(f"`{name}` is never `{text}`.", suggest(text, labels, "values"), other.where)
    if test.op not in ("==", "!=") and not cells.levels:
        raise InputError(f"the labels of `{name}` have no order.", order_advice(name, labels), test.where)
    position = labels.index(label)
    if isinstance(subject, Name):
        return Column(name, "label", source=subject), Const(position)
    if classes:
        return expressions.number(subject), Const(position + 1)
    seen = cells.numbers[cells.labels.codes == position]
    return expressions.number(subject), Const(
        seen[0] if len(seen) else setting_of(name, label, cells.levels).numbers[0]
    )


def _is_label(expressions: "Expressions", node: Node, cells: Cells, is_class: bool) -> bool:
    if isinstance(node, syntax.Number):  # where a column's numbers are not those that its cells show
        return cells.has_numeric_levels and (is_class or (len(cells.levels) == 2 and cells.levels != ["0", "1"]))
    if isinstance(node, Name):
        is_value = node.name.lower() in YES_NO or (cells.is_text and find_label(node.name, cells.labels.names))
        return bool(cells.is_words or is_value) and not expressions.is_known(node.name)
    return True


def order_advice(name: str, labels: list[str]) -> str:
    return f"Under `columns`, write `{name}: {{levels: [lowest, ..., highest]}}`. They are: {listing(labels)}."
