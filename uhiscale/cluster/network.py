"""Where a scheduler listens, and its dashboard."""

import getpass
import importlib.util
import socket
from typing import Any

import psutil

from uhiscale.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS
from uhiscale.errors import UhiscaleError


def check_interface(name: str | None) -> None:
    usable = [
        own
        for own, addresses in psutil.net_if_addrs().items()
        if any(address.family == socket.AF_INET for address in addresses)
    ]
    if name and name not in usable:
        raise UhiscaleError(
            f"{socket.gethostname()} has no network interface {name!r}, only {', '.join(usable)}. "
            "Set `interface`, and `driver_interface` if the login node's differs."
        )


def web_settings(dashboard: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """Dask's settings and the scheduler's options: on loopback, and empty unless asked for."""
    options = {"dashboard": dashboard, "dashboard_address": HTTP_ADDRESS}
    if not dashboard:
        return DASK_SETTINGS, options
    if not importlib.util.find_spec("bokeh"):
        raise UhiscaleError("The dashboard needs bokeh. Install it with: pip install bokeh")
    return DASK_SETTINGS | {
        "distributed.scheduler.http.routes": ["distributed.http.statics"]
    }, options


def dashboard_notice(scheduler: Any) -> str:
    port, host = scheduler.http_server.port, f"{getpass.getuser()}@{socket.gethostname()}"
    return (
        f"Dashboard: http://127.0.0.1:{port}/status\n"
        f"From another machine, first: ssh -N -L {port}:127.0.0.1:{port} {host}\n"
        "(for a compute node, add -J and the login node)"
    )
