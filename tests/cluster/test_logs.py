import pytest

from uhiscale.cluster.slurm import log_excerpt


@pytest.mark.parametrize("chatter", [0, 18, 19, 5000])
def test_the_first_failure_is_not_drowned_by_what_follows(tmp_path, chatter):
    log = tmp_path / "job.log"
    log.write_text("bad disk\n" + "srun: Terminated\n" * chatter + "the end\n")
    lines = [line.strip() for line in log_excerpt(log).splitlines()[1:]]
    assert (lines[0], lines[-1]) == ("bad disk", "the end")
    assert len(lines) == min(chatter + 2, 21)
