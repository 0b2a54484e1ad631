"""The kinds of step. Each module here adds its own."""

from importlib import import_module
from pkgutil import iter_modules

from uhiscale.study.step import Step

KINDS: dict[str, type[Step]] = {
    kind.do: kind
    for module in iter_modules(__path__, f"{__name__}.")
    for kind in vars(import_module(module.name)).values()
    if isinstance(kind, type) and issubclass(kind, Step) and hasattr(kind, "do")
}
