"""Turns a formula into text, for the C interface and for numexpr."""

import functools
from collections.abc import Callable
from typing import Any

from .case import TYPES, Case, as_tuple


def infix(sign: str, reflected: bool = False) -> Callable[["Term", Any], "Term"]:
    def apply(term: "Term", other: Any) -> "Term":
        left, right = (other, term) if reflected else (term, other)
        return term.writer.term(f"({term.writer.spell(left)} {sign} {term.writer.spell(right)})")

    return apply


class Term:
    """A value whose operators write text."""

    def __init__(self, writer: "Writer", text: str) -> None:
        self.writer = writer
        self.text = text

    __add__, __radd__ = infix("+"), infix("+", reflected=True)
    __sub__, __rsub__ = infix("-"), infix("-", reflected=True)
    __mul__, __rmul__ = infix("*"), infix("*", reflected=True)
    __truediv__ = infix("/")
    __and__ = infix("&")
    __lt__ = infix("<")
    __gt__ = infix(">")

    def __neg__(self) -> "Term":
        return self.writer.term(f"(-{self.text})")


class Writer:
    """Stands for `xp`, and writes one statement of Lanewise's grammar for each operation."""

    def __init__(self) -> None:
        self.statements: list[str] = []
        self.reduces = False

    def __getattr__(self, name: str) -> Term | Callable[..., Term]:
        return Term(self, name) if name in TYPES else functools.partial(self.call, name)

    def spell(self, value: Any) -> str:
        return value.text if isinstance(value, Term) else repr(value)

    def term(self, text: str) -> Term:
        name = f"t{len(self.statements)}"
        self.statements.append(f"{name} = {text}")
        return Term(self, name)

    def call(self, name: str, *arguments: Any, **keywords: Any) -> Term:
        self.reduces |= "axis" in keywords
        named = [f"{key}={value!r}" for key, value in keywords.items()]
        return self.term(f"{name}({', '.join([*map(self.spell, arguments), *named])})")

    def trace(self, case: Case) -> list[str]:
        """The text of each result, in terms of operands named x0, x1 and so on."""
        operands = [Term(self, f"x{i}") for i in range(len(case.operands))]
        return [result.text for result in as_tuple(case.function(self)(*operands))]


def lanewise_text(case: Case) -> tuple[str, list[str], list[str]]:
    """The case's statements, and the names of their inputs and of their outputs."""
    writer = Writer()
    outputs = {f"y{i}": result for i, result in enumerate(writer.trace(case))}
    statements = [*writer.statements, *(f"{name} = {value}" for name, value in outputs.items())]
    return "\n".join(statements), [f"x{i}" for i in range(len(case.operands))], list(outputs)


def reduces(case: Case) -> bool:
    writer = Writer()
    writer.trace(case)
    return writer.reduces
