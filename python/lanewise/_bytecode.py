"""What a function's code can read by name."""

import dis
import functools
from types import CodeType
from typing import Any, NamedTuple, TypeAlias

# ("attribute", name) or ("item", constant key)
Path: TypeAlias = tuple[tuple[str, Any], ...]

_OPAQUE_OPERATIONS = frozenset(
    {"IMPORT_NAME", "LOAD_NAME", "LOAD_BUILD_CLASS", "LOAD_FROM_DICT_OR_GLOBALS"}
)
_REFLECTION = frozenset({"__globals__", "__closure__", "__subclasses__", "gi_frame", "tb_frame"})


class Read(NamedTuple):
    """A name and the look-ups that directly follow it, such as config.rates["lr"]."""

    is_global: bool
    name: str
    path: Path


def _is_subscript(instruction: dis.Instruction) -> bool:
    return instruction.opname == "BINARY_SUBSCR" or (
        instruction.opname == "BINARY_OP" and instruction.argrepr == "[]"
    )


def _path_from(instructions: list[dis.Instruction], at: int) -> Path:
    path: Path = ()
    while at + 1 < len(instructions):
        this = instructions[at]
        if this.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            path += (("attribute", this.argval),)
            at += 1
        elif this.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and _is_subscript(
            instructions[at + 1]
        ):
            path += (("item", this.argval),)
            at += 2
        else:
            break
    return path


@functools.lru_cache(maxsize=1024)
def reads_of(code: CodeType) -> tuple[Read, ...] | None:
    """All reads in the code and the code nested in it, or None if it can read by other means."""
    instructions = [item for item in dis.get_instructions(code) if item.opname != "EXTENDED_ARG"]
    if _OPAQUE_OPERATIONS & {item.opname for item in instructions} or _REFLECTION & {
        *code.co_names
    }:
        return None
    reads: list[Read] = []
    for at, (name, value) in enumerate((item.opname, item.argval) for item in instructions):
        is_global = name == "LOAD_GLOBAL"
        if is_global or "LOAD_FAST" in name or (name.startswith("LOAD") and name.endswith("DEREF")):
            # Newer Pythons load two variables in one instruction.
            *earlier, last = value if isinstance(value, tuple) else (value,)
            reads += [Read(False, variable, ()) for variable in earlier]
            reads.append(Read(is_global, last, _path_from(instructions, at + 1)))
    for nested in code.co_consts:
        if isinstance(nested, CodeType):
            inner = reads_of(nested)
            if inner is None:
                return None
            reads += inner
    return tuple(reads)
