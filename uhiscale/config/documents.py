"""YAML files that people write, and errors that point to the line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from uhiscale.errors import UhiscaleError

LARGEST_FILE = 1 << 20
DEEPEST_NESTING = 20
# Counted with aliases expanded.
MOST_VALUES = 100_000

Model = TypeVar("Model", bound=BaseModel)
Place = tuple[object, ...]


class _Loader(yaml.SafeLoader):
    """Keeps as text what YAML 1.1 would turn into other numbers: 12:00:00, or the account 0123."""

    kept_as_text = r"0[\d_]+|\d+(:\d+)+"

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and re.fullmatch(self.kept_as_text, value):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (AttributeError, LookupError, ValueError) as error:
            problem = f"{node.value!r:.40} is a date or number that cannot be"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from error


class _TextLoader(_Loader):
    """Keeps every number as it was typed: the module 3.10 is not 3.1."""

    kept_as_text = r"\d.*"


@dataclass
class Document:
    """The content of a file. Relative paths in it start from its folder."""

    path: Path
    content: dict[Any, Any]
    lines: dict[tuple[str, ...], int] = field(default_factory=dict)

    def error(self, place: Place, message: str) -> UhiscaleError:
        """An error about the value at `place`. A document that is not yet a file has no lines."""
        if not self.lines:
            return UhiscaleError(message)
        keys = tuple(map(_key, place))
        line = next(
            self.lines[keys[:n]] for n in range(len(keys), -1, -1) if keys[:n] in self.lines
        )
        return UhiscaleError(f"{self.path}, line {line}: {message}")

    def validate(self, model: type[Model], value: object, place: Place = ()) -> Model:
        try:
            return model.model_validate(value, context={"base": self.path.parent})
        except ValidationError as failure:
            error = failure.errors()[0]
            cause, inner = error.get("ctx", {}).get("error"), error["loc"]
            name = next((key for key in reversed((*place, *inner)) if isinstance(key, str)), "")
            if isinstance(cause, UhiscaleError):
                inner, message = (*inner, getattr(cause, "key", "")), str(cause)
            elif error["type"] == "missing":
                message = f"{f'{place[-1]!r} needs' if place else 'It needs'} the setting {name!r}."
            else:
                expected = error["msg"].replace("Input", "It", 1).split(" or instance of")[0]
                message = f"{name} cannot be {error['input']!r:.80}. {expected}."
                if error["type"] == "string_type" and isinstance(error["input"], bool | date):
                    message = f"{name} must be text, but is read as {error['input']}. Quote it."
            raise self.error((*place, *inner), message) from failure


def validated(model: type[Model], keywords: Mapping[str, Any]) -> Model:
    """A function's keywords as settings, with a study file's errors."""
    tidy = {name: list(own) if isinstance(own, tuple) else own for name, own in keywords.items()}
    return Document(Path(), {}).validate(model, tidy)


def read_document(path: Path, *, numbers_as_text: bool = False) -> Document:
    if not path.is_file():
        raise UhiscaleError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > LARGEST_FILE:
        raise UhiscaleError(f"{path} is larger than {LARGEST_FILE >> 20} MB, the limit for YAML.")
    document = Document(path, {}, {(): 1})
    try:
        text = path.read_bytes()
        _check_size(text, path)
        loader = (_TextLoader if numbers_as_text else _Loader)(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise UhiscaleError(f"{path} must be YAML that holds `key: value` settings.")
        _note_lines(root, document)
        document.content = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = _hint(error, text)
        raise UhiscaleError(f"{path}, line {line}: {error.problem}.{hint}") from error
    except yaml.reader.ReaderError as error:
        if error.encoding == "unicode":
            raise UhiscaleError(
                f"{path} holds the control character {error.character:#04x}. Remove it, or save "
                "the file as plain text in UTF-8."
            ) from error
        raise UhiscaleError(f"{path} is not text in UTF-8. Save it as UTF-8.") from error
    return document


def _key(part: object) -> str:
    return str(part).lower().replace("-", "_")


def _hint(error: yaml.MarkedYAMLError, text: bytes) -> str:
    if "'`'" in str(error.problem):
        return " Remove the lines of ``` around the settings."
    if "another document" in str(error.problem):
        return " Remove the ---, as a file holds one set of settings."
    if pasted := re.search(rb"(?m)(^ *|[:-])\xc2\xa0", text):
        line = text.count(b"\n", 0, pasted.end()) + 1
        return f" Line {line} has a no-break space, as pasted text does. Type a plain one."
    if "'\\t'" in str(error.problem):
        return " Indent with spaces, not tabs."
    if "escape" in str(error.problem):
        return " Write paths with / or in single quotes."
    return " A value with * or : in it needs quotes." if "alias" in str(error) else ""


def _check_size(text: bytes, path: Path) -> None:
    depth = values = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        if (values := values + isinstance(event, yaml.NodeEvent)) > MOST_VALUES:
            raise UhiscaleError(f"{path} is too large, with more than {MOST_VALUES:,} values.")
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST_NESTING:
            raise UhiscaleError(f"{path} nests more than {DEEPEST_NESTING} levels deep.")


def _note_lines(root: yaml.Node, document: Document) -> None:
    """Record each key's line. Refuse repeated keys, which YAML drops in silence."""
    pending: list[tuple[tuple[str, ...], yaml.Node]] = [((), root)]
    for count, (place, node) in enumerate(pending):
        if count > MOST_VALUES or len(pending) > MOST_VALUES or len(place) > DEEPEST_NESTING:
            raise UhiscaleError(f"{document.path} is too large or deep once aliases are expanded.")
        if isinstance(node, yaml.SequenceNode):
            pending += [((*place, str(index)), item) for index, item in enumerate(node.value)]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                name = key.value if isinstance(key, yaml.ScalarNode) else "?"
                own = (*place, _key(name))
                document.lines[own] = key.start_mark.line + 1
                if name in seen:
                    raise document.error(own, f"{name!r} is given twice.")
                seen.add(name)
                pending += [(own, value), (own, key)]
