"""Finds all that a function can read besides its traced arguments, and how to see it change.

A read such as `config.rates["lr"]` is followed link by link, and each link gets a guard. The
value at the end may be used in any way, so everything that can be reached from it is watched.
Whatever is not understood is unprovable, and the function is then traced on every call.
"""

import functools
import inspect
import itertools
import types
from collections.abc import Iterable
from typing import Any, TypeAlias, cast

import numpy as np

from . import _core
from ._bytecode import Path, reads_of
from ._convert import Array
from ._trusted import is_trusted

# As guard_kind in guards.h.
ITEM, ABSENT, CELL, FUNCTION, ATTRIBUTE, LIST, DICT, ARRAY = range(8)

Guard: TypeAlias = tuple[int, Any, Any, Any]

_MAX_WATCHED = 2000
_MAX_ARRAY_BYTES = 16 << 20
_HEAP_TYPE = 1 << 9
_MISSING: Any = object()

# What Python, dataclasses and named tuples put in a class, none of which computes with its state.
_CLASS_BOOKKEEPING = frozenset(
    """__dict__ __weakref__ __annotations__ __annotate_func__ __annotations_cache__ __repr__
    __dataclass_fields__ __dataclass_params__ __setattr__ __delattr__ __getstate__ __setstate__
    __getnewargs__ __replace__ __orig_bases__ _abc_impl _make _replace _asdict""".split()  # noqa: SIM905
)
# The compiled classes that hide no changing state, as an iterator or a record of an array does.
_OPEN_BASES = (object, types.SimpleNamespace, tuple, int, float, complex, str, bytes)
# Getting one of these from a class runs no code of the user's.
_PLAIN_DESCRIPTORS = (types.FunctionType, staticmethod, classmethod, _core.Fused)


class _Unprovable(Exception):
    pass


class _Watcher:
    def __init__(self) -> None:
        self.guards: dict[object, Guard] = {}
        self._seen: dict[object, object] = {}  # holds the values, so that their ids stay theirs

    def _guard(self, kind: int, holder: Any, key: Any = None, expected: Any = None) -> Any:
        self.guards[kind, id(holder), key] = (kind, holder, key, expected)
        return expected

    def _is_new(self, *values: Any) -> bool:
        key = tuple(map(id, values))
        if len(self._seen) > _MAX_WATCHED:
            raise _Unprovable
        return key not in self._seen and self._seen.setdefault(key, values) is values

    def watch_all(self, values: Iterable[Any]) -> None:
        for value in values:
            self.watch(value)

    def watch(self, value: Any) -> None:
        """Guard everything that can be reached from the value."""
        if is_trusted(value) or not self._is_new(value):
            return
        kind = type(value)
        if kind in (tuple, frozenset):
            self.watch_all(value)
        elif kind in (list, set):
            self.watch_all(self._guard(LIST, value, None, tuple(_limited(value))))
        elif kind is dict:
            self.watch_all(self._guard_dict(value, value))
        elif kind is slice:
            self.watch_all((value.start, value.stop, value.step))
        elif kind is np.ndarray:
            self._watch_array(value)
        elif kind in (types.FunctionType, types.MethodType, _core.Fused):
            self.watch_call(value, (), {})
            self._watch_attributes(getattr(value, "__func__", value))
        elif kind is functools.partial:
            self.watch_all((value.func, value.args, value.keywords))
        elif kind in (staticmethod, classmethod, property):
            self.watch(value.fget if kind is property else value.__func__)
        elif isinstance(value, type):
            self._watch_class(value)
        else:
            self._watch_instance(value)

    def _guard_dict(self, holder: Any, contents: Any) -> tuple[Any, ...]:
        items = tuple(itertools.chain.from_iterable(_limited(contents).items()))
        self._guard(DICT, holder, None, items)
        return items

    def _watch_attributes(self, function: Any) -> None:
        attributes = getattr(function, "__dict__", {})
        self._guard_dict(attributes, attributes)
        self.watch_all(item for key, item in attributes.items() if not key.startswith("__"))

    def _watch_array(self, array: Array) -> None:
        if not array.flags.forc or array.nbytes > _MAX_ARRAY_BYTES or array.dtype.hasobject:
            raise _Unprovable
        self._guard(ARRAY, array, None, array.copy(order="A"))

    def _watch_class(self, kind: type) -> None:
        if not kind.__flags__ & _HEAP_TYPE or issubclass(kind, list | dict | set):
            raise _Unprovable
        self._guard_dict(kind, vars(kind))
        self.watch_all(item for key, item in vars(kind).items() if key not in _CLASS_BOOKKEEPING)
        self.watch_all((*kind.__bases__, type(kind)))

    def _watch_instance(self, value: Any) -> None:
        kind = type(value)
        if not all(base.__flags__ & _HEAP_TYPE or base in _OPEN_BASES for base in kind.__mro__):
            raise _Unprovable
        self.watch(self._guard(ATTRIBUTE, value, "__class__", kind))
        if isinstance(value, tuple):
            self.watch_all(value)
        if hasattr(value, "__dict__"):
            self.watch(self._guard(ATTRIBUTE, value, "__dict__", vars(value)))
        for base in kind.__mro__:
            for name, member in vars(base).items():
                if isinstance(member, types.MemberDescriptorType) and not name.startswith("__"):
                    self._follow(value, (("attribute", name),))

    def watch_call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Guard a call. Arguments that are given here are watched only as far as they are read."""
        if type(function) is _core.Fused:
            self.watch_call(function.__wrapped__, args, kwargs)
        elif type(function) is types.MethodType:
            self.watch_call(function.__func__, (function.__self__, *args), kwargs)
        elif type(function) is not types.FunctionType:
            self.watch_all((function, *args, *kwargs.values()))
        elif self._is_new(FUNCTION, function, *args, *kwargs.values()):
            code = function.__code__
            named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            known = dict(zip(named[: code.co_argcount], args, strict=False))
            known |= {key: kwargs[key] for key in named[code.co_posonlyargcount :] if key in kwargs}
            self.watch_all(args[code.co_argcount :])
            self.watch_all(item for key, item in kwargs.items() if known.get(key) is not item)
            self._watch_code(function, known)

    def _watch_code(self, function: types.FunctionType, known: dict[str, Any]) -> None:
        code = function.__code__
        reads = reads_of(code)
        if reads is None or type(function.__globals__) is not dict:
            raise _Unprovable
        defaults = (function.__defaults__, function.__kwdefaults__)
        self.watch_all(self._guard(FUNCTION, function, code, defaults))
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        for is_global, name, path in reads:
            if is_global:
                self._follow(self._global(function, name), path)
            elif name in known:
                self._follow(known[name], path)
            elif name in cells:
                self._follow(self._guard(CELL, cells[name], None, _contents(cells[name])), path)

    def _global(self, function: types.FunctionType, name: str) -> Any:
        if name in function.__globals__:
            return self._item(function.__globals__, name)
        self._guard(ABSENT, function.__globals__, name)
        return self._item(cast(Any, function).__builtins__, name)

    def _item(self, mapping: dict[Any, Any], key: Any) -> Any:
        if key not in mapping:
            raise _Unprovable
        return self._guard(ITEM, mapping, key, mapping[key])

    def _follow(self, value: Any, path: Path) -> None:
        for link, key in path:
            kind = type(value)
            if kind is list and (link, key) == ("attribute", "append"):
                return  # reads nothing
            if link == "item" and kind is dict and not isinstance(key, slice) and key in value:
                value = self._item(value, key)
            elif link == "item" or is_trusted(value) or not _has_plain_attributes(value):
                break
            elif kind is types.ModuleType:
                value = self._item(vars(value), key)
            else:
                value = self._attribute(value, key)
        self.watch(value)

    def _attribute(self, owner: Any, name: str) -> Any:
        found = inspect.getattr_static(owner, name, _MISSING)
        if type(found) is property and not isinstance(owner, type):
            self._guard(
                ATTRIBUTE, self._guard(ATTRIBUTE, owner, "__class__", type(owner)), name, found
            )
            self.watch_call(found.fget, (owner,), {})
            return None  # what the getter can return is watched already
        is_plain = isinstance(found, _PLAIN_DESCRIPTORS) or is_trusted(found)
        if found is _MISSING or (hasattr(type(found), "__get__") and not is_plain):
            raise _Unprovable
        value = getattr(owner, name, _MISSING)
        return self._guard(ATTRIBUTE, owner, name, value)


def _limited(container: Any) -> Any:
    if len(container) > _MAX_WATCHED:
        raise _Unprovable
    return container


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        raise _Unprovable from None


def _has_plain_attributes(value: Any) -> bool:
    """Whether its attributes are found by Python's ordinary rules, in dicts and slots."""
    kind = type(value)
    if kind in (types.ModuleType, types.SimpleNamespace, types.FunctionType, _core.Fused):
        return True
    is_custom = isinstance(inspect.getattr_static(kind, "__getattribute__"), types.FunctionType)
    return not is_custom and bool(
        (value if isinstance(value, type) else kind).__flags__ & _HEAP_TYPE
    )


def find_guards(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Guard, ...] | None:
    """Guards for a call whose run-time arguments are given as None. None if unprovable."""
    watcher = _Watcher()
    try:
        watcher.watch_call(function, args, kwargs)
    except (_Unprovable, RecursionError):
        return None
    return tuple(watcher.guards.values())
