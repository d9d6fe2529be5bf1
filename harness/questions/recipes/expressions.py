"""A recipe's expressions: Python's spelling, a fixed list of operations, and no way to run code.

The text is only ever parsed. Each node that is allowed becomes one operation on polars Series.
"""

import ast
import functools
import inspect
import operator
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import polars as pl

from harness.errors import nearest

MAX_DEPTH = 150

_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_COMPARISONS: dict[type, Callable[[pl.Series, pl.Series], pl.Series]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class ExpressionError(Exception):
    """A fault in an expression. Whoever evaluates it knows its place in the recipe."""


class Column(Protocol):
    """A column of a source file. Its use decides how it is read, so `007` is 7 only in arithmetic."""

    def text(self) -> pl.Series: ...
    def numbers(self) -> pl.Series: ...


Value = pl.Series | Column


def as_number(value: Value) -> pl.Series:
    if not isinstance(value, pl.Series):
        return value.numbers()
    if value.dtype == pl.String:
        raise ExpressionError("text stands where a number is needed. Leave out the quotes, or use number().")
    return value.cast(pl.Float64)


def as_text(value: Value) -> pl.Series:
    if not isinstance(value, pl.Series):
        return value.text()
    text = value.cast(pl.String)
    return text.str.strip_suffix(".0") if value.dtype.is_float() else text


def as_condition(value: Value) -> pl.Series:
    if not isinstance(value, pl.Series) or value.dtype != pl.Boolean:
        raise ExpressionError("a condition is needed, such as age >= 18 or smoker == 'yes'.")
    return value


def parse(formula: str) -> ast.expr:
    """The syntax tree. A `column name` in backticks becomes a name; a backslash in quotes stays one."""
    names: dict[str, str] = {}

    def hide(quoted: re.Match[str]) -> str:
        if quoted[0].startswith("`"):
            names[alias := f"_column_{len(names)}_"] = quoted[0][1:-1]
            return f" {alias} "
        return repr(quoted[0][1:-1])

    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(f"(\n{_QUOTED.sub(hide, formula)}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressionError(
            f"cannot read the expression {formula[:200]!r}. Compare with ==, join with 'and' and 'or', "
            "put text in 'straight quotes' and a column name that has spaces in `backticks`."
        ) from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        for node in level:
            if isinstance(node, ast.Name):
                node.id = names.get(node.id, node.id)
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise ExpressionError(f"the expression is over {MAX_DEPTH} levels deep. Split it into columns.")
    return tree


def names_in(formula: str) -> set[str]:
    """Every name that the expression mentions."""
    return {node.id for node in ast.walk(parse(formula)) if isinstance(node, ast.Name)}


@dataclass(frozen=True)
class Evaluator:
    """Evaluates over `height` rows. A missing operand gives a missing result, as in SQL."""

    height: int
    column: Callable[[str], Value]

    def __call__(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(id="true" | "false" as truth):
                return pl.repeat(truth == "true", self.height, eager=True)
            case ast.Name(id=name):
                return self.column(name)
            case ast.Constant(value=bool() | str() as constant):
                return pl.repeat(constant, self.height, eager=True)
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
                return pl.repeat(float(number), self.height, eager=True)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return ~as_condition(self(operand))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -as_number(self(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                result: pl.Series = _ARITHMETIC[type(op)](as_number(self(left)), as_number(self(right)))
                return result.set(~result.is_finite().fill_null(False), None)
            case ast.BoolOp(op=op, values=operands):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return functools.reduce(join, (as_condition(self(operand)) for operand in operands))
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.List([_, *_] as choices)]):
                found = self._among(left, choices)
                if isinstance(op, ast.NotIn):
                    return ~found
                self._require(left, choices)
                return found
            case ast.Compare(left, ops, rights):
                compared = self._compare([left, *rights], ops)
                self._require(left, rights[:1] if isinstance(ops[0], ast.Eq) else [])
                return compared
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                holds = as_condition(self(test))
                yes, no = _alike(self(body), self(otherwise))
                return pl.select(pl.when(holds).then(yes).when(~holds).then(no)).to_series()
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._call(name, arguments)
        raise ExpressionError(
            f"{ast.unparse(node)[:200]!r} is not allowed. Use columns, numbers, 'text', + - * /, "
            f"comparisons, in [...], and, or, not, if-else and {', '.join(_FUNCTIONS)}."
        )

    def _among(self, left: ast.expr, nodes: list[ast.expr]) -> pl.Series:
        choices = pl.concat(_alike(*map(Evaluator(1, _no_columns), nodes)))
        values, choices = map(_caseless, _alike(self(left), choices))
        return values.is_in(choices.implode())

    def _compare(self, nodes: list[ast.expr], ops: list[ast.cmpop]) -> pl.Series:
        if not all(type(op) in _COMPARISONS for op in ops):
            raise ExpressionError("compare with ==, !=, <, <=, >, >= or in [1, 2], or use present(column).")
        values = list(map(_caseless, _alike(*map(self, nodes))))
        steps = (_COMPARISONS[type(op)](*pair) for op, pair in zip(ops, pairwise(values), strict=True))
        return functools.reduce(operator.and_, steps)

    def _require(self, column: ast.expr, sought: list[ast.expr]) -> None:
        """A misspelt value would match no row, and give a wrong truth in silence."""
        texts = [
            node.value for node in sought if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
        if texts and isinstance(column, ast.Name):
            held = set(_caseless(as_text(self(column)).drop_nulls().unique()))
            if absent := [text for text in texts if text.lower() not in held]:
                hint = nearest(absent[0], sorted(held)[:1000])
                raise ExpressionError(f"no row of '{column.id}' holds '{absent[0]}'. {hint}")

    def _call(self, name: str, nodes: list[ast.expr]) -> Value:
        if name not in _FUNCTIONS:
            raise ExpressionError(f"there is no function '{name}'. {nearest(name, _FUNCTIONS)}")
        signature = inspect.signature(_FUNCTIONS[name])
        try:
            signature.bind(*nodes)
        except TypeError:
            raise ExpressionError(f"write {name}({', '.join(signature.parameters)}).") from None
        if "pattern" not in signature.parameters:
            return _FUNCTIONS[name](*map(self, nodes))
        pattern = as_text(Evaluator(1, _no_columns)(nodes[1])).item()
        try:
            return _FUNCTIONS[name](self(nodes[0]), f"(?i){pattern}")
        except pl.exceptions.ComputeError:
            raise ExpressionError(
                f"'{pattern}' is not a regular expression. Put \\ before ( [ or +."
            ) from None


def _no_columns(name: str) -> Value:
    raise ExpressionError(f"a list or a pattern holds only numbers and quoted text. Write '{name}'.")


def _alike(*values: Value) -> list[pl.Series]:
    """The values as one type: text or conditions if those whose type is known all are, else numbers."""
    known = {value.dtype for value in values if isinstance(value, pl.Series)}
    if known == {pl.Boolean} and all(isinstance(value, pl.Series) for value in values):
        return list(map(as_condition, values))
    return list(map(as_text if pl.String in known and pl.Float64 not in known else as_number, values))


def _caseless(values: pl.Series) -> pl.Series:
    return values.str.to_lowercase() if values.dtype == pl.String else values


def _present(column: Value, *others: Value) -> pl.Series:
    known = (value if isinstance(value, pl.Series) else value.text() for value in (column, *others))
    return functools.reduce(operator.and_, (values.is_not_null() for values in known))


def _number(text: Value) -> pl.Series:
    return as_text(text).cast(pl.Float64, strict=False) if isinstance(text, pl.Series) else text.numbers()


def _across(combine: Callable[..., pl.Expr], convert: Callable[..., Any]) -> Callable[..., pl.Series]:
    return lambda column, *others: pl.select(combine(convert(column, *others))).to_series()


def _numbers(*values: Value) -> list[pl.Series]:
    return list(map(as_number, values))


_FUNCTIONS: dict[str, Callable[..., pl.Series]] = {
    "abs": lambda number: as_number(number).abs(),
    "average": _across(pl.mean_horizontal, _numbers),
    "coalesce": _across(pl.coalesce, _alike),
    "contains": lambda text, pattern: as_text(text).str.contains(pattern),
    "extract": lambda text, pattern: as_text(text).str.extract(pattern),
    "max": _across(pl.max_horizontal, _numbers),
    "min": _across(pl.min_horizontal, _numbers),
    "number": _number,
    "present": _present,
}
