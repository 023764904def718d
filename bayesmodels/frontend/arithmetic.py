"""The type of an operator's or a function's result, from those of its arguments."""

from bayesmodels.frontend.scope import Names, Scope
from bayesmodels.frontend.zones import check_one_clock
from bayesmodels.model.expr import Expr, Origin, Type, apply


def typed_apply(scope: Scope, function: str, args: list[Expr], origin: Origin) -> Expr:
    check_one_clock(scope, args[1:] if function == "where" else args, origin.where)
    return apply(function, *args, type=_result(scope.names, function, args, origin), origin=origin)


def _result(names: Names, function: str, args: list[Expr], origin: Origin) -> Type:
    types = [arg.type for arg in args]
    match function, types:
        case "+", [Type.DATE, Type.DATE]:
            names.doubt("two dates cannot be added.", "Subtract them, or add a number of days.", origin.where)
        case "-", [Type.NUMBER, Type.DATE] if args[0].is_data and args[1].constant is not None:
            what = f"`{args[0].text}` is a number, so a date cannot be subtracted from it."
            names.doubt(what, "Subtract it from another date.", origin.where)
        case ("+", _) | ("-", [_, Type.NUMBER | Type.CONDITION]) if Type.DATE in types:
            return Type.DATE
        case "-", [_, Type.CONDITION] if args[0].constant == 1:
            return Type.CONDITION
        case "*", [Type.CONDITION, Type.CONDITION]:
            return Type.CONDITION
        case "min" | "max", _:
            return common_type(args)
        case "where", _:
            return common_type(args[1:])
    return Type.NUMBER


def common_type(options: list[Expr]) -> Type:
    """Of a value that is one of `options`."""
    if all(option.type is Type.CONDITION or option.constant in (0, 1) for option in options):
        return Type.CONDITION
    return Type.DATE if all(option.type is Type.DATE for option in options) else Type.NUMBER
