"""Puts a template, its scripts and its data into one file that may load nothing else."""

import gzip
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from nodes.errors import InputError
from orchestrator.folder import require_new, write_whole
from orchestrator.results.verdicts import Row
from orchestrator.terminal.console import counted, percent

STATIC = Path(__file__).with_name("static")
BASE_SCRIPTS = ("page", "export", "table", "chart")
TRAFFIC = {
    "real": "Real traffic",
    "generated": "Generated traffic",
    "own": "Own traffic, generated floods",
}


def render(template: str, scripts: Sequence[str], data: Row, **context: Any) -> str:
    """`context` is for the template, and `data` for the scripts."""
    parts = [(STATIC / f"{name}.js").read_text("utf-8") for name in (*BASE_SCRIPTS, *scripts)]
    script, plotly = '"use strict";\n' + "\n".join(parts), _plotly()
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(counted=counted, percent=percent, traffic=TRAFFIC.__getitem__)
    return templates.get_template(f"{template}.html").render(
        style=(STATIC / "style.css").read_text("utf-8"),
        script=script,
        plotly=_packed(plotly),
        digests=[b64encode(sha256(s).digest()).decode() for s in (script.encode(), plotly)],
        data=_packed(msgspec.json.encode(data)),
        **context,
    )


def write_page(path: Path, page: str) -> None:
    require_new(path)
    try:
        write_whole(path, page.encode(errors="replace"))
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise InputError(f"{path}: {error.strerror}. Choose another place.") from error


def _packed(content: bytes) -> str:
    """Small, and with no character that means anything in HTML."""
    return b64encode(gzip.compress(content, 3, mtime=0)).decode()


def _plotly() -> bytes:
    """The package is found and not imported, which would take longer than the whole report."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("No module named 'plotly'")
    return (Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes()
