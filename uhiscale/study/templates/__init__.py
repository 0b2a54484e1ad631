"""The study files that `uhiscale init` offers."""

from importlib.resources import files

from uhiscale.errors import choose


def template(name: str) -> str:
    found = {
        f.name.removesuffix(".yaml"): f for f in files(__name__).iterdir() if ".yaml" in f.name
    }
    return found[choose(name, sorted(found), "template")].read_text(encoding="utf-8")
