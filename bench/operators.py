"""One case for every operator and type in the library's table."""

from collections.abc import Iterator
from dataclasses import replace

from .case import ANY, Call, Case, Extents, Values, is_inexact
from .families import matrix, vector
from .library import Library, Operator

POSITIVE = Values(0.01, 100)
OPEN_UNIT = Values(-0.99, 0.99)
DIVISION = [Values(-100, 100), Values(1, 20)]

# The values of each operand, where they matter.
DOMAINS = {
    **dict.fromkeys(["sqrt", "rsqrt", "reciprocal", "log", "log2", "log10", "log1p"], (POSITIVE,)),
    **dict.fromkeys(["asin", "acos", "atanh"], (OPEN_UNIT,)),
    **dict.fromkeys(["divide", "floor_divide", "remainder", "fmod"], DIVISION),
    **dict.fromkeys(["bitwise_left_shift", "bitwise_right_shift"], (ANY, Values(0, 7))),
    **dict.fromkeys(["logaddexp", "xlogy"], (Values(0.01, 10), Values(0.01, 10))),
    "acosh": (Values(1, 100),),
    "pow": (Values(0.1, 8), Values(0, 4)),
    "clip": (ANY, Values(-2, 0), Values(1, 3)),
    "prod": (Values(0.9, 1.1),),
    # No row is decided early.
    "all": (Values(1, 4),),
    "any": (Values(0, 0),),
}
CONVERSIONS = {"float32": "float16", "complex64": "complex128", "complex128": "complex64"}


def operator_case(library: Library, operator: Operator, type_name: str, e: Extents) -> Case:
    if operator.name == "astype":
        to = CONVERSIONS.get(type_name, "float32")
        return Case(Call("astype", to=to), [vector(e, type_name)], result=to)

    types = [type_name] * operator.arity
    if operator.name == "where":
        types[0] = "bool"
    domains = DOMAINS.get(operator.name, [ANY] * operator.arity)
    shaped = matrix if operator.is_reduction else vector
    operands = [shaped(e, each, values) for each, values in zip(types, domains, strict=True)]
    result, _ = library.resolve(operator.name, types)
    call = Call(operator.name, axis=1 if operator.is_reduction else None)
    return Case(call, operands, result=result if is_inexact(result) else "")


def operator_cases(library: Library, size: str, seed: int) -> Iterator[Case]:
    """The family of a case is its type, so that the summary has a row for each type."""
    for operator in library.operators():
        for type_name in operator.types:
            name = f"{operator.name}-{type_name}"
            case = operator_case(library, operator, type_name, Extents(name, size, seed))
            yield replace(case, name=name, family=type_name, size=size)
