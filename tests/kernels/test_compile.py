import subprocess
import sys


def test_a_kernel_runs_with_nowhere_to_cache():
    # Made from a string, a function has no folder beside it: the case of a read-only install.
    script = "from uhiscale.kernels.compile import kernel\nprint(kernel(lambda x: x + 1)(2))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3\n"
