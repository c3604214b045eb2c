"""Finds what a user names as `module:Class`. Importing runs that module's code."""

import pkgutil
import sys
from pathlib import Path


def import_named(name: str) -> object:
    """Raises ValueError, with the mend."""
    if str(Path.cwd()) not in sys.path:  # as under `python -m`
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        mend = "Its module must be in this folder or on PYTHONPATH."
        raise ValueError(f"cannot load {name} ({error!r}). {mend}") from error
