import os
import subprocess
import sys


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
