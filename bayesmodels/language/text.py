"""Prints a syntax tree as text that parses back to the same tree."""

import re
from collections.abc import Sequence

from bayesmodels.language import syntax
from bayesmodels.language.syntax import COMPARISON, PRECEDENCE, Node
from bayesmodels.language.tokens import KEYWORDS, PLAIN_NAME


def to_text(node: Node) -> str:
    match node:
        case syntax.Number(value):
            return node.spelling or number_text(value)
        case syntax.Text(value):
            return _quoted(value)
        case syntax.Name(name):
            return name_text(name)
        case syntax.Key(text, quoted):
            return _quoted(text) if quoted else text
        case syntax.Index(name, keys):
            return f"{name_text(name)}[{', '.join(map(to_text, keys))}]"
        case syntax.Call(name, args, keywords):
            arguments = [*map(to_text, args), *(f"{name_text(key)}={to_text(value)}" for key, value in keywords)]
            return f"{name_text(name)}({', '.join(arguments)})"
        case syntax.Vector(items):
            return f"[{', '.join(map(to_text, items))}]"
        case syntax.Unary(op, operand):
            return ("not " if op == "not" else "-") + _operand(node, operand)
        case syntax.Binary(op, left, right):
            return (op if op == "^" else f" {op} ").join([_operand(node, left, True), _operand(node, right)])
        case syntax.Statement():
            text = f"{target_text(node)} {node.relation} {to_text(node.right)}"
            return f"{text} if {to_text(node.condition)}" if node.condition else text
    raise TypeError(node)


def target_text(statement: syntax.Statement) -> str:
    text = ", ".join(map(name_text, statement.names))
    text = f"({text})" if len(statement.names) > 1 else text
    if statement.index:
        keys = [_index_text(key) for key in statement.keys] or map(name_text, statement.index)
        text += f"[{', '.join(keys)}]"
    return f"{statement.link}({text})" if statement.link else text


def _index_text(key: syntax.Key) -> str:
    return to_text(key.expression or key)


def needs_brackets(parent: syntax.Unary | syntax.Binary, child: Node, on_left: bool = False) -> bool:
    if not isinstance(child, syntax.Unary | syntax.Binary):
        return False
    outer, inner = PRECEDENCE[parent.op], PRECEDENCE[child.op]
    if inner != outer or isinstance(parent, syntax.Unary):
        return inner < outer
    return outer == COMPARISON or on_left == (parent.op == "^")


def _operand(parent: syntax.Unary | syntax.Binary, child: Node, on_left: bool = False) -> str:
    return f"({to_text(child)})" if needs_brackets(parent, child, on_left) else to_text(child)


def name_text(name: str) -> str:
    return name if re.fullmatch(PLAIN_NAME, name) and name not in KEYWORDS else f"`{name}`"


def columns_text(names: Sequence[str]) -> str:
    """As `by=` and `over=` take them."""
    listed = ", ".join(map(name_text, names))
    return listed if len(names) == 1 else f"[{listed}]"


def number_text(value: float) -> str:
    """The shortest text that reads back as `value`."""
    return repr(float(value)).removesuffix(".0")


def _quoted(text: str) -> str:
    return f"'{text}'" if re.search('["“”]', text) else f'"{text}"'
