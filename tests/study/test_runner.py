import json
import os
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import uhiscale
from tests.support import read, study, tif
from uhiscale.raster import store
from uhiscale.study import ledger
from uhiscale.study.execution import Execution
from uhiscale.study.output import OutputFolder


@pytest.fixture
def run(tmp_path, client):
    tif(tmp_path / "a.tif", np.array([[0.5, 1.5]], np.float32))
    tif(tmp_path / "b.tif", np.array([[2.5, 3.5]], np.float32))

    def run(formula="a * 2"):
        steps = {
            "a": {"do": "raster", "path": "a.tif"},
            "b": {"do": "raster", "path": "b.tif", "save": True},
            "twice": {"do": "calculate", "formula": formula, "save": True},
        }
        uhiscale.run(study(tmp_path, steps), tmp_path / "out", client=client)
        return json.loads((tmp_path / "out/provenance.json").read_text())["run"]["computed"]

    return run


def test_a_rerun_does_only_what_changed(run, tmp_path):
    assert run() == ["b", "twice"]
    assert run() == []
    assert run("a * 3") == ["twice"]
    tif(tmp_path / "a.tif", np.array([[1.25, 2]], np.float32))
    assert run("a * 3") == ["twice"]
    assert read(tmp_path / "out/twice.tif").tolist() == [[3.75, 6]]


@pytest.mark.parametrize("lost", ["b.tif", "b/b.zarr/b/c/0/0"])
def test_a_deleted_result_is_made_again(run, tmp_path, lost):
    run()
    before = (tmp_path / "out" / lost).read_bytes()
    (tmp_path / "out" / lost).unlink()
    assert run() == ["b"]
    assert (tmp_path / "out" / lost).read_bytes() == before


def test_users_files_survive_wherever_they_are(run, tmp_path):
    run()
    names = ("notes.txt", "twice/notes.txt", "twice/twice.zarr/notes.txt", "twice.tif.aux.xml")
    for name in (*names, "report.html"):
        (tmp_path / "out" / name).write_text("mine")
    run("a * 3")
    for name in (*names, "report-edited-1.html"):
        assert (tmp_path / "out" / name).read_text() == "mine"


@pytest.mark.parametrize("name", ["twice.tif", "report.html", "twice", "twice/twice.zarr"])
def test_a_users_file_in_the_way_stops_the_run_before_any_work(run, tmp_path, name):
    (tmp_path / "out" / name).parent.mkdir(parents=True)
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(ValueError, match=f"{name} is in the way"):
        run()
    assert (tmp_path / "out" / name).read_text() == "mine"
    assert not (tmp_path / "out/b.tif").exists()


def test_a_failed_rerun_leaves_the_earlier_results(run, tmp_path):
    run()
    path = tif(tmp_path / "a.tif", np.random.default_rng(0).random((2000, 64)))
    os.truncate(path, path.stat().st_size - 5000)
    with pytest.raises(ValueError, match=r"a\.tif cannot be read"):
        run()
    assert read(tmp_path / "out/twice.tif").tolist() == [[1, 3]]


@pytest.mark.parametrize("moves", range(4))
def test_a_run_cut_off_while_it_publishes_is_completed(run, tmp_path, monkeypatch, moves):
    run()
    allowed = iter(range(moves))

    def replace(source, target):
        if next(allowed, None) is None:
            raise InterruptedError
        os.replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(ledger, "os", SimpleNamespace(replace=replace, path=os.path))
        with pytest.raises(InterruptedError):
            run("a * 4")
    # Going back to the first settings must not take the mixed folder for their result.
    for factor in (2, 4) if moves % 2 else (4,):
        run(f"a * {factor}")
        for name in ("twice.tif", "twice/twice.zarr"):
            assert uhiscale.open_raster(tmp_path / "out" / name)[0, 0] == factor / 2
    assert not list((tmp_path / "out").glob("*edited*"))


def test_independent_steps_overlap(run, monkeypatch):
    both, original = threading.Barrier(2, timeout=20), Execution._run_step

    def together(*arguments):
        both.wait()
        original(*arguments)

    monkeypatch.setattr(Execution, "_run_step", together)
    assert run() == ["b", "twice"]


def test_a_second_run_on_one_folder_is_turned_away(run, tmp_path):
    with (
        OutputFolder.locked(tmp_path / "out", print),
        pytest.raises(ValueError, match="Another run"),
    ):
        run()
    assert run() == ["b", "twice"]


def test_tiles_of_an_interrupted_run_are_not_kept_for_other_settings(run, tmp_path, monkeypatch):
    write = store._write

    def then_stop(*arguments):
        write(*arguments)
        raise uhiscale.UhiscaleError("stopped")

    run()
    monkeypatch.setattr(store, "_write", then_stop)
    with pytest.raises(ValueError, match="stopped"):
        run("a * 3")
    monkeypatch.undo()
    assert list(tmp_path.glob("out/.uhiscale/work/twice/**/c/0/0"))
    run("a * 4")
    assert read(tmp_path / "out/twice.tif").tolist() == [[2, 6]]
