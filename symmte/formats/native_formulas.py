"""Irrational and symbolic numbers in the native format, as nested objects. No text is evaluated."""

from __future__ import annotations

import itertools

import sympy

from _exact_core.errors import FormatError
from _exact_core.formats.native import Field
from symmte.numbers.constants import Exact
from symmte.symbolic.atoms import (
    CONSTANTS,
    FUNCTIONS,
    constant_from_sympy,
    rational_from_sympy,
    rational_to_sympy,
)
from symmte.symbolic.numbers import closed_form
from symmte.symbolic.rates import Rate, exp_moment, rate_from_sympy

MAX_ARGUMENT = 1000  # of what sympy multiplies out at once: a power, or the gamma function
_MAX_POWER_BITS = 10**6

_CONSTANTS = {str(constant): constant for constant in (sympy.E, *CONSTANTS)}
_OPERATIONS = {
    "add": sympy.Add,
    "multiply": sympy.Mul,
    "power": sympy.Pow,
    "exp_moment": exp_moment,
    **{name: getattr(sympy, name) for name in ("exp", *FUNCTIONS)},
}
_NAMES = {operation: name for name, operation in _OPERATIONS.items()}
_ASSUMPTIONS = (
    *("prime", "even", "odd", "integer", "rational", "irrational", "positive", "negative"),
    *("nonnegative", "nonpositive", "nonzero", "zero", "real", "complex", "finite"),
)
_ARITY = {"add": None, "multiply": None, "power": 2, "exp_moment": 2}


def formula_to_json(number: Exact) -> object:
    """Write a number that is not a plain rational."""
    return _encode(number.expr if isinstance(number, Rate) else closed_form(number))


def _encode(expr: sympy.Expr) -> object:
    if expr.is_Rational:
        return rational_from_sympy(expr)
    if expr.is_Symbol:
        return _encode_symbol(expr)
    if expr in _CONSTANTS.values():
        return {"constant": str(expr)}
    if expr.func not in _NAMES:
        raise FormatError(f"The JSON format cannot hold {expr}.")
    return {_NAMES[expr.func]: [_encode(argument) for argument in expr.args]}


def _encode_symbol(symbol: sympy.Symbol) -> object:
    assumed: dict[str, bool] = {}
    for wanted, fact in itertools.product((True, False), _ASSUMPTIONS):
        implied = sympy.Symbol(symbol.name, **assumed).assumptions0
        if symbol.assumptions0.get(fact) is wanted and fact not in implied:
            assumed[fact] = wanted
    if sympy.Symbol(symbol.name, **assumed) != symbol:
        raise FormatError(f"The JSON format cannot hold the symbol {sympy.srepr(symbol)}.")
    return {"symbol": symbol.name, **({"assume": assumed} if assumed else {})}


def formula_from_json(field: Field, is_rate: bool) -> Exact:
    """Read a number that is not a plain rational."""
    return (rate_from_sympy if is_rate else constant_from_sympy)(_decode(field))


def _decode(field: Field) -> sympy.Expr:
    if field.kind != "object":
        return rational_to_sympy(field.rational())
    if "symbol" in field:
        return _symbol(field)
    name, part = field.only_member("constant", *_OPERATIONS)
    if name == "constant":
        if part.text() not in _CONSTANTS:
            raise part.error(f"must be one of {', '.join(_CONSTANTS)}.")
        return _CONSTANTS[part.text()]
    arguments = [_decode(argument) for argument in part.elements(_ARITY.get(name, 1))]
    if name == "exp_moment" and not (arguments[0].is_Integer and arguments[0] >= 0):
        raise part.error("must start with a whole number.")
    if _is_too_large(name, arguments):
        raise field.error(f"has a power or an argument past the limit of {MAX_ARGUMENT}.")
    return _OPERATIONS[name](*arguments)


def _symbol(field: Field) -> sympy.Expr:
    field.allow_only("symbol", "assume")
    assumed = field["assume"].members() if "assume" in field else {}
    if assumed:
        field["assume"].allow_only(*_ASSUMPTIONS)
    try:
        return sympy.Symbol(field["symbol"].text(), **{k: v.boolean() for k, v in assumed.items()})
    except ValueError:
        raise field["assume"].error("contradicts itself.") from None


def _is_too_large(name: str, arguments: list[sympy.Expr]) -> bool:
    """Tell whether sympy would make a huge number out of a short formula."""
    if name == "exp" and not arguments[0].has(sympy.log):
        return False
    if name not in ("power", "exp", "gamma", "exp_moment"):
        return False
    driver = arguments[1] if name == "power" else arguments[0]
    size = max((abs(number) for number in driver.atoms(sympy.Rational)), default=1)
    bits = sum(abs(n.p).bit_length() + n.q.bit_length() for n in arguments[0].atoms(sympy.Rational))
    return bool(size > MAX_ARGUMENT or size * bits > _MAX_POWER_BITS)
