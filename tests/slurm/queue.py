import subprocess
from contextlib import suppress

import psutil

WAYS = ["node", "allocation", "elastic"]


def slurm(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options).strip()


def live_jobs(role="", state="all"):
    rows = map(
        str.split, slurm("squeue", "--noheader", "--array", "--format=%i %j %T").splitlines()
    )
    return [job for job, name, own in rows if role in name and state in ("all", own)]


def processes(word):
    """Those on the private cluster with a word in their command line."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (word in " ".join(process.cmdline()))
    return found


def workers():
    """Workers are forked from a server, whose command line they keep."""
    forked = processes("multiprocessing.forkserver")
    return [process for process in forked if process.parent() in forked]
