import os
import shutil
import subprocess
import sys

from tests.support import ROOT


def test_a_kernel_runs_with_nowhere_to_cache():
    # Made from a string, a function has no folder beside it: the case of a read-only install.
    script = "from uhiscale.kernels.compile import kernel\nprint(kernel(lambda x: x + 1)(2))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3\n"


def test_each_cpu_has_cache_files_of_its_own_even_if_it_never_saw_the_others(tmp_path):
    source = "from uhiscale.kernels.compile import kernel\nprint(kernel(lambda x: x + 1)(2))"
    (tmp_path / "script.py").write_text(source)
    for cpu in ({}, {"NUMBA_CPU_NAME": "generic"}):
        environment = {**os.environ, **cpu, "NUMBA_CACHE_DIR": str(tmp_path)}
        subprocess.run([sys.executable, tmp_path / "script.py"], env=environment, check=True)
        # As if the next node had read the index before this one wrote it.
        next(tmp_path.rglob("*.nbi")).unlink()
    assert len(list(tmp_path.rglob("*.nbc"))) == 2


def test_the_package_imports_and_computes_when_no_folder_can_be_written(tmp_path):
    # Files where the caches' folders would be stop root too, as permissions do not.
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "uhiscale", tmp_path / "uhiscale", ignore=ignored)
    for blocked in (package / "kernels/__pycache__", tmp_path / "home"):
        blocked.touch()
    script = (
        "import numpy, uhiscale.kernels.thermal as own\n"
        "print(own.__file__, own.count_bins(numpy.ones(3, 'f4'), 1.0, 1).sum())"
    )
    said = subprocess.check_output(
        [sys.executable, "-Bc", script], text=True, cwd=tmp_path, env={"HOME": f"{tmp_path}/home"}
    )
    assert said == f"{package}/kernels/thermal.py 3\n"
    assert not list(tmp_path.rglob("*.nbi"))
