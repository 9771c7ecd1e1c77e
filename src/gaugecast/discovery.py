"""Classes found by the name of their file, so that a new one needs no registration."""

from importlib import import_module
from inspect import isclass
from pkgutil import iter_modules

from gaugecast.errors import InputError


def files_beside(base: type) -> list[str]:
    """The other modules of the package that defines `base`."""
    package, _, own = base.__module__.rpartition(".")
    return [module.name for module in iter_modules(import_module(package).__path__) if module.name != own]


def subclass_in[Base](base: type[Base], name: str) -> type[Base] | None:
    """The first subclass of `base` in the module `name` beside it.

    Names come from settings and saved models, so nothing outside that package is ever imported.
    """
    if name not in files_beside(base):
        return None
    module = import_module(f"{base.__module__.rpartition('.')[0]}.{name}")
    own = (
        each
        for each in vars(module).values()
        if isclass(each) and each.__module__.startswith(module.__name__)
    )
    return next((each for each in own if issubclass(each, base)), None)


def find_subclass[Base](base: type[Base], name: str, what: str) -> type[Base]:
    if found := subclass_in(base, name):
        return found
    raise InputError(f"There is no {what} {name!r} in this version of gaugecast.")
