"""Polynomials with exact coefficients, and statements about their signs.

>>> x = Polynomial.variable("x")
>>> print(((x + 1) * (x - 1)).at({"x": Fraction(1, 2)}))
-3/4
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

Monomial: TypeAlias = tuple[str, ...]
"""The names of its factors, sorted. The constant has none."""
Operand: TypeAlias = "Polynomial | Fraction | int"


class Polynomial:
    def __init__(self, terms: Iterable[tuple[Monomial, Fraction | int]]) -> None:
        totals: dict[Monomial, Fraction | int] = defaultdict(int)
        for monomial, coefficient in terms:
            totals[monomial] += coefficient
        self.terms = {monomial: total for monomial, total in totals.items() if total}

    @classmethod
    def variable(cls, name: str) -> "Polynomial":
        return cls([((name,), 1)])

    @classmethod
    def of(cls, value: Operand) -> "Polynomial":
        return value if isinstance(value, Polynomial) else cls([((), value)])

    @classmethod
    def total(cls, parts: Iterable["Polynomial"]) -> "Polynomial":
        return cls(term for part in parts for term in part.terms.items())

    def __add__(self, other: Operand) -> "Polynomial":
        return Polynomial.total([self, Polynomial.of(other)])

    def __mul__(self, other: Operand) -> "Polynomial":
        others = Polynomial.of(other).terms.items()
        return Polynomial((tuple(sorted(a + b)), x * y) for a, x in self.terms.items() for b, y in others)

    def __neg__(self) -> "Polynomial":
        return self * -1

    def __sub__(self, other: Operand) -> "Polynomial":
        return self + -other

    @property
    def variables(self) -> set[str]:
        return {name for monomial in self.terms for name in monomial}

    def at(self, values: Mapping[str, Fraction]) -> Fraction:
        """Its value, where `values` gives that of each variable."""
        terms = (factor * math.prod(values[name] for name in monomial) for monomial, factor in self.terms.items())
        return Fraction(sum(terms))


@dataclass(frozen=True)
class Fact:
    """`polynomial` stands in this `relation` to 0."""

    polynomial: Polynomial
    relation: Literal[">", ">=", "="]

    def __mul__(self, other: "Fact") -> "Fact":
        product = self.polynomial * other.polynomial
        if "=" in (self.relation, other.relation):
            return Fact(product, "=")
        return Fact(product, ">" if self.relation == other.relation == ">" else ">=")


def greater(left: Polynomial, right: Operand) -> Fact:
    return Fact(left - right, ">")


def at_least(left: Polynomial, right: Operand) -> Fact:
    return Fact(left - right, ">=")


def equal(left: Polynomial, right: Operand) -> Fact:
    return Fact(left - right, "=")
