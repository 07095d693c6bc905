"""Where the installed configs are, and the pip commands that add an optional part."""

import json
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from vgnsl_plugin.files import InputError

# An installed package holds these folders; in a checkout they are beside it.
_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "training_configs").is_dir() else _PACKAGE.parent
CONFIGS, DEMO = _ROOT / "training_configs", _ROOT / "fixtures" / "demo"


def require(purpose: str, *modules: str, extra: str = "train") -> None:
    """Raise InputError unless these `modules` are there. It imports none of them.

    The message says that `purpose` needs them, and how to install the `extra` that has them.

    >>> require("reading JSON", "json", extra="photos")
    """
    if missing := [module for module in modules if find_spec(module) is None]:
        cause = f"needs {' and '.join(missing)}, which the base install leaves out. Run:\n"
        raise InputError(purpose, cause + install_lines(extra))


def install_lines(extra: str = "train") -> str:
    """The commands that add an `extra`, such as "photos", to this installation, indented."""
    allennlp = "\n    pip install --no-deps allennlp==2.10.1" if extra == "train" else ""
    return f"    pip install {requirement(extra)}{allennlp}"


def requirement(extra: str) -> str:
    """pip's argument for an extra of this package, from wherever pip took the package."""
    records = (d.read_text("direct_url.json") for d in metadata.distributions(name="vgnsl_plugin"))
    origin = json.loads(next(filter(None, records), "{}"))
    url = origin.get("url", "<wheel or git URL>")
    if origin.get("dir_info", {}).get("editable"):
        return f'-e "{url}[{extra}]"'
    if vcs := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # pip 23 wants a host
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f'"vgnsl_plugin[{extra}] @ {url}"'
