"""What functions take from outside themselves: captured variables, modules and objects.

Functions that are understood change none of it, so to them it is all constant.
"""

from __future__ import annotations

import ast
import inspect
import re
import sys
from functools import partial
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import TYPE_CHECKING, Any

from keyfold.expr.python.names import bound_names
from keyfold.expr.python.scopes import Scope, outer_value
from keyfold.expr.python.source import module_of
from keyfold.expr.python.values import SYMBOLIC, TYPES, Listing, Value, is_tuple
from keyfold.expr.refusal import Refusal

if TYPE_CHECKING:
    from keyfold.expr.python.reader import Reader

KNOWN_MODULES = {"builtins", "functools", "heapq", "math", "operator", "re", "string"}
_MISSING = object()
_CONTAINERS = (list, set, frozenset, dict)
_HARMLESS_DESCRIPTORS = (FunctionType, staticmethod, classmethod, MemberDescriptorType)


class Surroundings:
    def __init__(self, reader: Reader) -> None:
        self.names: set[str] = set()  # Of the variables and attributes that were read.
        self.objects: dict[int, object] = {}  # The containers that were read, by their ids.
        self.uses_modules = False  # Some of it belongs to the user's imported modules.
        self._reader = reader
        self._plain: dict[int, tuple[object, bool]] = {}

    def variable(self, function: FunctionType, name: str) -> Value:
        value, names = outer_value(function, name), function.__globals__
        if name in names or name in function.__code__.co_freevars:
            self.names.add(name)
        module = sys.modules.get(names.get("__name__", ""))
        if module and vars(module) is names and name not in function.__code__.co_freevars:
            self._require_as_imported(module, name)
        return self.noted(value)

    def attribute(self, owner: object, name: str) -> Value:
        """Read an attribute, if that runs none of the owner's code."""
        if type(owner) is ModuleType and name in vars(owner):
            if owner.__name__ not in (*KNOWN_MODULES, "sys") or name == "argv":
                self._require_as_imported(owner, name)
            return self.noted(vars(owner)[name])
        kind = type(owner)
        if name in getattr(kind, "constant_attributes", ()):  # Such as a broadcast's value.
            self.objects[id(owner)] = owner
            return self.noted(getattr(owner, name))
        is_class, home = isinstance(owner, type), owner if isinstance(owner, type) else kind
        self.names.add(name)
        found = inspect.getattr_static(owner, name, _MISSING)
        usual: Any = (type if is_class else object).__getattribute__
        if found is not _MISSING and kind.__getattribute__ is usual:
            is_own = not is_class and getattr(owner, "__dict__", {}).get(name, _MISSING) is found
            # An object's own attributes are copied with it, wherever its class is from.
            self.uses_modules |= not is_own and home.__module__ not in ("__main__", "builtins")
            if not is_own:
                self._require_as_defined(home, name, found)
            if is_own or not hasattr(type(found), "__get__"):
                return self.noted(found)
            if type(found) in _HARMLESS_DESCRIPTORS and hasattr(owner, name):  # Slots can be empty.
                return self.noted(getattr(owner, name))
            if owner is str:
                return found
        raise Refusal(f"{home.__name__}.{name} is not compiled")

    def defaults(self, function: FunctionType, arguments: ast.arguments) -> dict[str, Value]:
        code, values = function.__code__, function.__defaults__ or ()
        names = code.co_varnames[code.co_argcount - len(values) : code.co_argcount]
        defaults = {**dict(zip(names, values, strict=False)), **(function.__kwdefaults__ or {})}
        module = sys.modules.get(function.__module__)
        is_copied = function.__module__ == "__main__" or "<" in function.__qualname__
        if module and not is_copied and not _is_ours(module):
            written = [*arguments.defaults, *filter(None, arguments.kw_defaults)]
            same = map(partial(self._is_as_written, module=module), defaults.values(), written)
            if len(defaults) != len(written) or not all(same):
                raise Refusal(f"the defaults of {function.__name__} may be different in a worker")
        return {name: self.noted(value) for name, value in defaults.items()}

    def noted(self, value: Value) -> Value:
        if isinstance(value, SYMBOLIC):
            raise Refusal("the compiler's own objects are not compiled")
        is_changeable = type(value) in (list, set, dict)
        if (is_changeable and id(value) not in self.objects) or is_tuple(value):
            if is_changeable:
                self.objects[id(value)] = value
            for member in value.values() if type(value) is dict else value:
                if type(member) not in TYPES:
                    self.noted(member)
        return value

    def is_plain(self, value: Value) -> bool:
        """Tell whether a value is constant, and made only of Python's own types."""
        if type(value) in TYPES or value is None or type(value) in (range, re.RegexFlag):
            return True
        if is_tuple(value):
            return all(map(self.is_plain, value))
        if type(value) not in _CONTAINERS:
            return False
        if id(value) not in self._plain:
            self._plain[id(value)] = value, False  # For one that holds itself.
            members = [*value, *value.values()] if type(value) is dict else value
            self._plain[id(value)] = value, all(map(self.is_plain, members))
        return self._plain[id(value)][1]

    def _require_as_imported(self, module: ModuleType, name: str) -> None:
        """Workers import a module afresh, so they miss whatever the driver has done to it."""
        value = vars(module).get(name, _MISSING)
        if value is not _MISSING and not _is_ours(module):
            self.uses_modules = True
            self._require_as_bound(module, _statements(module), name, value)

    def _require_as_defined(self, kind: type, name: str, value: object) -> None:
        """The same goes for the classes of a module. Those of the program travel whole."""
        home = next((base for base in kind.__mro__ if name in vars(base)), None)
        module = sys.modules.get(home.__module__) if home else None
        if not home or not module or module.__name__ in ("__main__", "builtins"):
            return
        is_imported = vars(module).get(home.__qualname__) is home
        if is_imported and not _is_ours(module) and type(value) is not MemberDescriptorType:
            classes = (top for top in _statements(module) if isinstance(top, ast.ClassDef))
            body = [line for top in classes if top.name == home.__name__ for line in top.body]
            self._require_as_bound(module, body, name, value)

    def _require_as_bound(
        self, module: ModuleType, body: list[ast.stmt], name: str, value: Any
    ) -> None:
        own_name = getattr(value, "__name__", None) if _is_code(value) else None
        match [statement for statement in body if name in bound_names([statement])]:
            case [ast.Import()] if type(value) is ModuleType:
                return
            case [ast.ImportFrom(names=aliases)] if own_name:
                if own_name.rpartition(".")[2] in (alias.name for alias in aliases):
                    return
            case [ast.ClassDef()] if own_name == name:
                return
            case [ast.FunctionDef()] if own_name == name and value.__module__ == module.__name__:
                return
            case [ast.Assign([ast.Name()], written) | ast.AnnAssign(value=ast.expr() as written)]:
                if self._is_as_written(value, written, module):
                    return
        raise Refusal(f"{module.__name__}.{name} may be different in a worker")

    def _is_as_written(self, value: Value, written: ast.expr, module: ModuleType) -> bool:
        if isinstance(written, ast.Lambda):
            place = (module.__file__, written.lineno)
            made = getattr(value, "__code__", None)
            return bool(made and (made.co_filename, made.co_firstlineno) == place)
        code = (lambda: None).__code__.replace(co_filename=module.__file__ or "")
        scope = Scope(FunctionType(code, vars(module)), (), self._reader.depth)
        fresh = self._reader.evaluate(written, scope)
        fresh = list(fresh.parts) if isinstance(fresh, Listing) else fresh
        is_comparable = type(value) is re.Pattern or self.is_plain(value)
        if _is_code(value):
            return fresh is value
        return is_comparable and type(fresh) is type(value) and bool(fresh == value)


def _is_ours(module: ModuleType) -> bool:
    return module.__name__.partition(".")[0] == "keyfold"


def _statements(module: ModuleType) -> list[ast.stmt]:
    return module_of(getattr(module, "__file__", None) or "", vars(module)).body


def _is_code(value: object) -> bool:
    return inspect.isroutine(value) or isinstance(value, type | ModuleType)
