"""Clusters whose scheduler is in the driver, and whose workers SLURM starts."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Scheduler, SpecCluster
from distributed.utils import get_ip, get_ip_interface

from uhiscale.cluster import slurm
from uhiscale.cluster.access import access_folder, invite, security_of
from uhiscale.cluster.base import Cluster, Placement, cancel_workers, job_name, logs_of
from uhiscale.cluster.jobqueue import SLURMCluster
from uhiscale.cluster.launchers import BatchJobs, JobSteps, WorkerJob
from uhiscale.cluster.network import check_interface, dashboard_notice, web_settings
from uhiscale.cluster.pool import Pool
from uhiscale.cluster.resources import allowance
from uhiscale.cluster.scripts import worker_script
from uhiscale.cluster.site import Site

Say = Callable[[str], None]
_STEP_START_TIMEOUT_S = 300


@contextmanager
def job_cluster(site: Site, placement: Placement, state: Path, say: Say) -> Iterator[Cluster]:
    """Workers in jobs of their own, which are all cancelled at the end, however it comes."""
    name, logs = job_name(state, "workers"), logs_of(state)
    interface = placement.interface or site.interface
    # A login node may have another name for the network; a driver in a job is on a compute node.
    own_interface = (not slurm.own_job_id() and site.driver_interface) or interface
    with (
        _scheduler_options(placement, own_interface, state) as (access, options),
        ExitStack() as stack,
    ):
        slurm.verdict(worker_script(site, name, access, "trial"))
        cluster = SLURMCluster(
            job_cls=WorkerJob,
            submit=lambda tag: slurm.submit(worker_script(site, name, access, tag), logs),
            cores=site.cores,
            memory=site.memory,
            processes=1,
            security=options["security"],
            scheduler_options=options,
            silence_logs=logging.CRITICAL,
        )
        client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        stack.callback(cancel_workers, state, say)
        timeouts = site.start_timeout.total_seconds(), site.idle_timeout.total_seconds()
        address, jobs = cluster.scheduler.address, site.jobs if site.way == "elastic" else 1
        invite(access, address, interface=interface, workers=None, start_timeout=timeouts[0])
        cores = site.jobs * site.workers_per_node
        pool = Pool(BatchJobs(cluster, name, logs), jobs, cores // jobs, *timeouts, address, say)
        yield _tended(client, cluster.scheduler, cores, site.jobs // jobs, pool, placement)


@contextmanager
def allocation_cluster(
    nodes: int, placement: Placement, state: Path, say: Say
) -> Iterator[Cluster]:
    """Workers on every node of the job that the driver runs in."""
    with (
        _scheduler_options(placement, placement.interface, state) as (access, options),
        SpecCluster(
            scheduler={"cls": Scheduler, "options": options},
            security=options["security"],
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        address, timeout = cluster.scheduler.address, _STEP_START_TIMEOUT_S
        settings = {"interface": placement.interface, "workers": placement.workers}
        invite(access, address, start_timeout=timeout, **settings)
        nodes = min(nodes, placement.workers or nodes)
        steps, cores = JobSteps(nodes, access, logs_of(state)), placement.workers
        cores = cores or nodes * allowance().workers
        try:
            pool = Pool(steps, 1, cores, timeout, 0, address, say)
            yield _tended(client, cluster.scheduler, cores, nodes, pool, placement)
        finally:
            for tag in list(steps.steps):
                steps.stop(tag)


@contextmanager
def _scheduler_options(
    placement: Placement, interface: str | None, state: Path
) -> Iterator[tuple[Path, dict[str, Any]]]:
    check_interface(interface)
    settings, web = web_settings(placement.dashboard)
    # One address, where Dask would listen on all. It warns on a node with no default route.
    with warnings.catch_warnings(action="ignore"):
        host = get_ip_interface(interface) if interface else get_ip()
    with dask.config.set(settings), access_folder(state) as access:
        yield (
            access,
            {"host": host, "port": 0, "protocol": "tls", "security": security_of(access), **web},
        )


def _tended(
    client: Client,
    scheduler: Scheduler,
    cores: int,
    nodes_each: int,
    pool: Pool,
    placement: Placement,
) -> Cluster:
    def tend(tasks: int) -> None:
        nodes, busy = defaultdict(set), set()
        for worker in list(dict.values(scheduler.workers)):
            tag, node, _ = str(worker.name).split("/")
            nodes[tag].add(node)
            busy |= {tag} if worker.processing else set()
        # A job has joined when all its nodes have.
        pool.tend(tasks, {tag: tag in busy for tag in nodes if len(nodes[tag]) == nodes_each})

    if placement.dashboard:
        pool.say(dashboard_notice(scheduler))
    return Cluster(
        client, cores, tend, lambda: bool(scheduler.workers), lambda: pool.is_only_queued
    )
