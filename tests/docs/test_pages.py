import re
import shutil
import subprocess
import sys

import jsonschema
import pytest
import yaml

import uhiscale
from tests.support import ROOT, blocks
from uhiscale.study.reference import step_reference
from uhiscale.study.schema import study_schema
from uhiscale.study.templates import template


def test_the_step_reference_is_current():
    assert (ROOT / "docs/steps.md").read_text() == step_reference() + "\n", "run make docs"


@pytest.mark.parametrize(
    "page", sorted(path.name for path in ROOT.glob("docs/*.md") if "```python" in path.read_text())
)
def test_a_pages_python_runs(page, town, tmp_path):
    shutil.copytree(town, tmp_path / "city")
    (tmp_path / "study.yaml").write_text(template("lcz"))
    subprocess.run(
        [sys.executable, "-c", "".join(blocks(page, "python"))], cwd=tmp_path, check=True
    )


def test_the_docs_name_every_function():
    pages = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    assert [name for name in uhiscale.__all__ if name not in pages] == []


def test_the_example_study_runs(town, tmp_path, client):
    shutil.copytree(town, tmp_path / "city")
    (tmp_path / "a.yaml").write_text(blocks("studies.md", "yaml")[0])
    output = uhiscale.run(tmp_path / "a.yaml", client=client)
    assert {path.name for path in output.glob("*.tif")} == {"lcz.tif", "nearby.tif"}


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / link).exists(), (page, link)


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.yaml")), ids=lambda own: own.stem)
def test_the_schema_accepts_each_template_and_not_a_mistyped_key(path):
    study = yaml.safe_load(template(path.stem))
    jsonschema.validate(study, study_schema())
    next(iter(study["steps"].values()))["pahts"] = "a"
    with pytest.raises(jsonschema.ValidationError, match="pahts"):
        jsonschema.validate(study, study_schema())
