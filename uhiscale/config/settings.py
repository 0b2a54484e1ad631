"""The base of all settings, which accepts them as people type them."""

import re
from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, NewType, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.grid import metres, parse_crs
from uhiscale.sources.paths import expand, one_path

# Text that is never split at commas. A block of it is a list of its lines.
Line = NewType("Line", str)
Lines = list[Line]


class SettingError(UhiscaleError):
    """A fault in the setting `key`."""

    def __init__(self, key: object, message: str) -> None:
        super().__init__(message)
        self.key = key


class Settings(BaseModel):
    """Keys and choices match in any letter case, and one value serves for a list of one."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        tidy: dict[str, Any] = {}
        for key, value in given.items():
            try:
                name = choose(str(key), cls.model_fields, "setting")
                if name in tidy:
                    raise UhiscaleError(f"The setting {name!r} is given twice.")
                if value is not None:
                    tidy[name] = _tidied(name, value, cls.model_fields[name].annotation)
            except UhiscaleError as error:
                raise SettingError(key, str(error)) from error
        return tidy

    def require(self, **needs: str) -> None:
        """Refuse a setting that is given without the one that it needs."""
        for setting, needed in needs.items():
            if setting in self.model_fields_set and not getattr(self, needed):
                raise UhiscaleError(f"`{setting}` needs `{needed}`.")


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    if get_origin(annotation) in (list, Union, UnionType, Annotated):
        for argument in get_args(annotation):
            yield from _parts(argument)


def choices_of(annotation: Any) -> list[str]:
    literals = (part for part in _parts(annotation) if get_origin(part) is Literal)
    return [word for literal in literals for word in get_args(literal)]


def _tidied(name: str, value: Any, annotation: Any) -> Any:
    parts, options = list(_parts(annotation)), choices_of(annotation)

    def chosen(item: Any) -> Any:
        return choose(str(item), options, f"{name} called") if options else item

    if not any(get_origin(part) is list for part in parts):
        return chosen(value)
    if isinstance(value, str) and Line in parts:
        value = value.strip().splitlines()
    elif isinstance(value, str) and Path not in parts:
        # "1,5km" is one length, however it is read.
        value = [item.strip() for item in re.split(r";|,(?!\d+\s*k?m)", value)]
    return list(map(chosen, value if isinstance(value, list) else [value]))


def _base(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("base", ""))


def _checked_crs(text: object) -> str:
    text = f"EPSG:{text}" if str(text).isdigit() else str(text)
    parse_crs(text)
    return text


Length = Annotated[float, BeforeValidator(metres)]
LengthOrNone = Annotated[
    float,
    BeforeValidator(lambda own: 0 if str(own).lower() in ("0", "none", "false") else metres(own)),
]
Crs = Annotated[str, BeforeValidator(_checked_crs)]
InputPath = Annotated[Path, BeforeValidator(lambda text, info: one_path(str(text), _base(info)))]
InputPaths = Annotated[
    list[Path], BeforeValidator(lambda texts, info: expand(map(str, texts), _base(info)))
]
