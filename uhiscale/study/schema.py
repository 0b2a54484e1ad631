"""A JSON Schema of study files, for editors to complete and explain keys and choices.

It says nothing of types, since a study takes `900m` for a number and one value for a list.
"""

from typing import Any, get_args, get_origin

from uhiscale.config.settings import Settings, choices_of
from uhiscale.study.area import GridSettings
from uhiscale.study.definition import FORMAT_VERSION
from uhiscale.study.steps import KINDS


def study_schema() -> dict[str, Any]:
    step = {
        "required": ["do"],
        "properties": {
            "do": {
                "oneOf": [{"const": do, "description": kind.__doc__} for do, kind in KINDS.items()]
            }
        },
        "allOf": [
            {
                "if": {"required": ["do"], "properties": {"do": {"const": do}}},
                "then": _settings(kind, do={}),
            }
            for do, kind in KINDS.items()
        ],
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A uhiscale study",
        "required": ["steps"],
        "additionalProperties": False,
        "properties": {
            "version": {"const": FORMAT_VERSION},
            "title": {"description": "Of the report."},
            "output": {"description": "The folder for results."},
            "grid": _settings(GridSettings),
            "steps": {"additionalProperties": step},
        },
    }


def _settings(settings: type[Settings], **others: object) -> dict[str, Any]:
    properties = dict(others)
    for name, field in settings.model_fields.items():
        own: dict[str, Any] = {}
        if choices := choices_of(field.annotation):
            own = {"anyOf": [{"enum": choices}, {"type": "array", "items": {"enum": choices}}]}
        for inner in get_args(field.annotation):
            if isinstance(inner, type) and issubclass(inner, Settings):
                nested, is_named = _settings(inner), get_origin(field.annotation) is dict
                own = {"additionalProperties": nested} if is_named else {**nested, "items": nested}
        properties[name] = {"description": field.description or "", **own}
    required = [name for name, field in settings.model_fields.items() if field.is_required()]
    return {"properties": properties, "required": required, "additionalProperties": False}
