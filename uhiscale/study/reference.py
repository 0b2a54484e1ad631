"""The reference page of the kinds of step, from their settings."""

from collections.abc import Iterator

import yaml
from pydantic.fields import FieldInfo

from uhiscale.cluster.site import Site
from uhiscale.config.heat import EditSettings
from uhiscale.config.settings import Settings, choices_of
from uhiscale.study.area import GridSettings
from uhiscale.study.steps import KINDS


def step_reference() -> str:
    lines = ["# Steps", "", "`make docs` writes this page from the code.", "", "## The grid", ""]
    lines += _table(GridSettings)
    for name, step in KINDS.items():
        lines += ["", f"## `{name}`", "", str(step.__doc__), "", *_table(step)]
    lines += ["", "## An edit", "", *_table(EditSettings)]
    return "\n".join([*lines, "", "## A site profile", "", *_table(Site)])


def _table(settings: type[Settings]) -> Iterator[str]:
    yield from ("| Setting | Default | Meaning |", "|---|---|---|")
    fields = sorted(settings.model_fields.items(), key=lambda item: not item[1].is_required())
    for name, field in fields:
        options = ", ".join(f"`{option}`" for option in choices_of(field.annotation))
        meaning = f"{field.description} Of {options}." if options else field.description
        yield f"| `{name}` | {_default(field)} | {meaning} |"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default in (None, "", []):
        return ""
    return f"`{yaml.safe_dump(field.default, default_flow_style=True, width=1000).splitlines()[0]}`"


if __name__ == "__main__":
    print(step_reference())
