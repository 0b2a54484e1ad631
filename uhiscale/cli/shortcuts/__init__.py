"""Commands that need no study file. Each module here holds the command of its name."""

from importlib import import_module
from pkgutil import iter_modules

COMMANDS = [
    getattr(import_module(f"{__name__}.{module.name}"), module.name)
    for module in iter_modules(__path__)
]
