"""The syntax tree. Two trees are equal when they say the same thing, wherever they were written."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bayesmodels.errors import Where


@dataclass(frozen=True)
class Node:
    where: Where | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Number(Node):
    value: float
    spelling: str = field(default="", compare=False)  # `007` is a different label from `7`


@dataclass(frozen=True)
class Text(Node):
    value: str


@dataclass(frozen=True)
class Name(Node):
    name: str


@dataclass(frozen=True)
class Key(Node):
    """What stands between square brackets: a column or a label. In quotes, it is always a label."""

    text: str
    quoted: bool = False


@dataclass(frozen=True)
class Index(Node):
    name: str
    keys: tuple[Key, ...]


@dataclass(frozen=True)
class Call(Node):
    name: str
    args: tuple[Node, ...] = ()
    keywords: tuple[tuple[str, Node], ...] = ()


@dataclass(frozen=True)
class Unary(Node):
    op: str
    operand: Node


@dataclass(frozen=True)
class Binary(Node):
    op: str
    left: Node
    right: Node


@dataclass(frozen=True)
class Vector(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True)
class Statement(Node):
    """`link(names[index]) relation right`, where the relation is `~` or `=`. Only MvNormal has several names."""

    names: tuple[str, ...]
    relation: str
    right: Node
    index: tuple[str, ...] = ()
    link: str | None = None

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
        case Statement():
            return (node.right,)
    return ()


def walk(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(children(node))
