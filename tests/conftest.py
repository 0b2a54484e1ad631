import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import uhiscale
from tests.support import lcz_steps, results, study, unavailable
from uhiscale.synthetic.city import write_city

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("UHISCALE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        unavailable(f"the reference data is not at {folder}; set UHISCALE_DATA")
    return folder.absolute()


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A synthetic city within one chunk."""
    folder = tmp_path_factory.mktemp("town") / "city"
    write_city(folder, 208, seed=1)
    return folder


@pytest.fixture(scope="session")
def city(tmp_path_factory):
    """A synthetic city of nine chunks, the last row and column of them narrow."""
    folder = tmp_path_factory.mktemp("city") / "city"
    write_city(folder, 1100, seed=2, in_full=False)
    return folder


@pytest.fixture(scope="session")
def client():
    """Threads in this process, for studies whose test is not about the cluster."""
    import dask
    from distributed import Client

    from uhiscale.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS

    with (
        dask.config.set(DASK_SETTINGS),
        Client(
            processes=False,
            n_workers=1,
            threads_per_worker=2,
            dashboard_address=HTTP_ADDRESS,
            worker_dashboard_address=HTTP_ADDRESS,
            set_as_default=False,
        ) as own,
    ):
        yield own


@pytest.fixture(scope="session")
def main_study(city, tmp_path_factory):
    """Long enough to be interrupted."""
    return study(tmp_path_factory.mktemp("study"), lcz_steps(city, trees=200))


@pytest.fixture(scope="session")
def clean(main_study, client):
    """Its results on a client that the caller brings."""
    return results(uhiscale.run(main_study, client=client))


@pytest.fixture
def browser_page():
    """A page of headless Chromium that is offline, and whose scripts must raise no error."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or unavailable("chromium is not on the PATH")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page, errors = browser.new_page(offline=True, viewport={"width": 1200, "height": 1000}), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture(scope="session", autouse=True)
def _commands_hear_signals():
    """Under `nohup` or `&` these are ignored, which a child inherits. It inherits no handler."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
