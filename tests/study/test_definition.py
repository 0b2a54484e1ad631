import pytest

import uhiscale
from uhiscale.config.documents import read_document
from uhiscale.study.definition import define_study

CLEAN = """\
steps:
  scenes:
    do: landsat
    paths: [scenes/a]
    months: [6, 7, 8]
    start: 2019-04-26
    mask: [cloud]
  near: {do: focal, layer: scenes, stats: [mean, std], size: 900}
"""


def define(tmp_path, text):
    (tmp_path / "scenes/a").mkdir(parents=True, exist_ok=True)
    (tmp_path / "s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return define_study(read_document(tmp_path / "s.yaml"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("do: landsat", "Do: Landsat")
        .replace("[cloud]", "CLOUD")
        .replace("steps", "Steps"),
        CLEAN.replace("[scenes/a]", "scenes\\a"),
        CLEAN.replace("[scenes/a]", "scenes/*"),
        CLEAN.replace("[6, 7, 8]", "Jun, July, 08"),
        CLEAN.replace("[6, 7, 8]", "6,7,8"),
        CLEAN.replace("2019-04-26", "26.04.2019"),
        CLEAN.replace("900", "0.9 km"),
        CLEAN.replace("focal", "ｆｏｃａｌ"),
        CLEAN.replace("    mask", "    end:\n    mask"),
    ],
    ids=range(11),
)
def test_as_people_type_and_save_it(tmp_path, text):
    assert define(tmp_path, text).steps == define(tmp_path, CLEAN).steps


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("months", "monts", "line 5: .*Did you mean 'months'"),
        ("landsat", "lansat", "line 3: .*Did you mean 'landsat'"),
        ("layer: scenes", "layer: scene", "line 8: .*Did you mean 'scenes'"),
        ("layer: scenes", "layer: near", "circle: near → near"),
        ("scenes/a", "scenes/b", "line 4: .*scenes/b does not exist"),
        (", size: 900", "", "line 8: 'near' needs the setting 'size'"),
        ("900", "wide", "line 8: 'wide' is not a length"),
        ("[cloud]", "[clod]", "line 7: .*Did you mean 'cloud'"),
        ("  near:", "  scenes:", "line 8: 'scenes' is given twice"),
        ("  near:", "  ../near:", "must be letters"),
        ("    mask", "\tmask", "line 7: .*spaces, not tabs"),
        ("2019-04-26", "2019-02-30", "line 6: .*date or number that cannot be"),
        ("2019-04-26", "!!timestamp x", "line 6: .*cannot be"),
        ("do: landsat", "do:\xa0landsat", "Line 3 has a no-break space"),
        ("steps:", "```yaml\nsteps:", "line 1: .*Remove the lines of ```"),
        ("  near:", "---\n  near:", "line 8: .*Remove the ---"),
        ("steps:", "title: a\fb\nsteps:", "control character 0x0c"),
        ("steps:", "title: 2019-04-26\nsteps:", "line 1: title must be text.*Quote it"),
        ("steps:", "version: 2\nsteps:", "newer uhiscale"),
        ("steps:", "grid: {bounds: [9, 50, 8, 51]}\nsteps:", "line 1: .*west, south, east, north"),
        ("[cloud]", "!!python/object/apply:os.getcwd []", "line 7"),
        (CLEAN, "", "must be YAML"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(uhiscale.UhiscaleError, match=message):
        define(tmp_path, CLEAN.replace(old, new))


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 50_000,
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(15)),
        "a: &a [*a]",
        "#" * 2_000_000,
        "a: [" + "1," * 500_000,
    ],
    ids=["deep", "aliases", "recursive", "large", "long"],
)
def test_input_past_the_limits_is_refused(tmp_path, text):
    with pytest.raises(uhiscale.UhiscaleError, match=r"deep|large"):
        define(tmp_path, text)


def test_a_study_has_at_most_500_steps(tmp_path):
    steps = "".join(f"  s{n}: {{do: raster, path: scenes}}\n" for n in range(501))
    with pytest.raises(uhiscale.UhiscaleError, match="at most 500"):
        define(tmp_path, f"steps:\n{steps}")
