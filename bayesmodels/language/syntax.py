"""The syntax tree. Two trees are equal when they say the same thing, wherever they were written."""

from collections.abc import Callable, Iterator
from dataclasses import field, replace

from bayesmodels.errors import Where
from bayesmodels.records import frozen


@frozen()
class Node:
    where: Where | None = field(default=None, compare=False, repr=False, kw_only=True)


@frozen()
class Number(Node):
    value: float
    spelling: str = field(default="", compare=False)  # `007` is a different label from `7`


@frozen()
class Text(Node):
    value: str


@frozen()
class Name(Node):
    name: str


@frozen()
class Key(Node):
    """What stands between square brackets. In quotes, it is always a label."""

    text: str
    quoted: bool = False
    expression: Node | None = field(default=None, compare=False)
    """What it says if it is no label, as `year - 1` is not and `30-44` may be. Only the data can tell."""


@frozen()
class Index(Node):
    name: str
    keys: tuple[Key, ...]


@frozen()
class Call(Node):
    name: str
    args: tuple[Node, ...] = ()
    keywords: tuple[tuple[str, Node], ...] = ()


@frozen()
class Unary(Node):
    op: str
    operand: Node


@frozen()
class Binary(Node):
    op: str
    left: Node
    right: Node


@frozen()
class Vector(Node):
    items: tuple[Node, ...]


@frozen()
class Statement(Node):
    """`link(names[index]) relation right if condition`, where the relation is `~` or `=`."""

    names: tuple[str, ...]
    """Several for MvNormal, Multinomial and Between."""
    relation: str
    right: Node
    index: tuple[str, ...] = ()
    link: str | None = None
    condition: Node | None = None
    part_of: str | None = None
    """For a statement that no user wrote: the name that it helps to declare."""
    keys: tuple[Key, ...] = field(default=(), compare=False)
    """The index as it was parsed, in which a chain's step may be an expression."""
    together: tuple[str, ...] = ()
    """For one outcome that was split off a statement of several columns: all of them."""

    @property
    def name(self) -> str:
        return self.names[0]


PRECEDENCE = {
    "or": 1,
    "and": 2,
    "not": 3,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 4),
    **dict.fromkeys("+-", 5),
    **dict.fromkeys("*/", 6),
    "negative": 7,
    "^": 8,
}
COMPARISON = PRECEDENCE["=="]


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Call(_, args, keywords):
            return (*args, *(value for _, value in keywords))
        case Unary(_, operand):
            return (operand,)
        case Binary(_, left, right):
            return left, right
        case Vector(items):
            return items
        case Index(_, keys):
            return tuple(key.expression for key in keys if key.expression)
        case Statement():
            return (node.right, node.condition) if node.condition else (node.right,)
    return ()


def with_children(node: Node, change: Callable[[Node], Node]) -> Node:
    """An expression with `change` applied to its arguments, operands or items."""
    match node:
        case Call(_, args, keywords):
            named = tuple((name, change(value)) for name, value in keywords)
            return replace(node, args=tuple(map(change, args)), keywords=named)
        case Unary(_, operand):
            return replace(node, operand=change(operand))
        case Binary(_, left, right):
            return replace(node, left=change(left), right=change(right))
        case Vector(items):
            return replace(node, items=tuple(map(change, items)))
    return node


def walk(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(children(node))
