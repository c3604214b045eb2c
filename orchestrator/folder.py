"""A run's folder. Every file in it appears whole or not at all, and no run is overwritten."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from nodes.errors import InputError

FORMAT = 1
RUNS = Path("runs")
REPORT = "report.html"
LOCK, PARTIAL = ".lock", ".partial"


def write_whole(path: Path, content: bytes | str | Iterable[bytes]) -> None:
    whole = content.encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + PARTIAL)
    with partial.open("wb") as file:
        file.writelines([whole] if isinstance(whole, bytes) else whole)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_json(path: Path, value: Any) -> None:
    write_whole(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Restore it from a copy.") from error
    if not isinstance(value, dict):
        raise InputError(f"{path}: is not what a run writes. Restore it from a copy.")
    version = value.get("format", FORMAT)
    if version != FORMAT:
        raise InputError(
            f"{path}: has format {version}, and this Signalbox reads format {FORMAT}. "
            "Open it with the release that wrote it, or a later one."
        )
    return value


def default_place(name: str, *, resume: bool) -> Path:
    """runs/NAME-N: the next free number, or the last one used."""
    matches = (re.fullmatch(rf"{re.escape(name)}-(\d+)", path.name) for path in RUNS.glob("*"))
    last = max((int(match[1]) for match in matches if match), default=0)
    return RUNS / f"{name}-{last if resume and last else last + 1}"


def require_vacant(path: Path, marker: str, *, resume: bool) -> None:
    """`marker` is the first file that the command writes there."""
    if (path / marker).is_file():
        if not resume:
            mend = "Choose another --out, or add --resume to go on with it."
            raise InputError(f"{path}: already holds a {Path(marker).stem}. {mend}")
    elif path.exists() and (
        not path.is_dir() or any(f.name not in (LOCK, marker + PARTIAL) for f in path.iterdir())
    ):
        raise InputError(f"{path}: is not an empty folder. Choose another --out.")


def require_new(path: Path) -> None:
    if path.is_symlink() or path.exists():
        raise InputError(f"{path}: already exists. Choose another name.")


def _difference(one: Any, other: Any) -> str | None:
    """Where two JSON values first differ. The order of keys counts, as that of nodes does."""
    if json.dumps(one) == json.dumps(other):
        return None
    if isinstance(one, dict) and isinstance(other, dict) and list(one) == list(other):
        places = ((key, _difference(one[key], other[key])) for key in one)
        return next(f".{key}{place}" for key, place in places if place is not None)
    return ""


@contextmanager
def claim(path: Path, marker: str, identity: dict[str, Any], *, resume: bool) -> Iterator[None]:
    """Holds the folder for one process. On resuming, `identity` must be what it was."""
    lock = FileLock(path / LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"{path}: another process is writing here. Let it end first.") from error
    except (PermissionError, NotADirectoryError, FileNotFoundError) as error:
        raise InputError(f"{path}: {error.strerror}. Choose another --out.") from error
    try:
        require_vacant(path, marker, resume=resume)
        if not (path / marker).exists():
            write_json(path / marker, {"format": FORMAT, **identity})
        stored = read_json(path / marker)
        for key, value in identity.items():
            if (place := _difference(stored.get(key), value)) is not None:
                raise InputError(
                    f"{path}: was started with different {key}{place}. "
                    "Repeat the same command with --resume, or choose another --out."
                )
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class RunFolder:
    path: Path
    scratch: bool = False  # thrown away once its summary is read

    MARKER = "run.json"

    @classmethod
    def open(cls, path: Path) -> Self:
        if not (path / cls.MARKER).is_file():
            raise InputError(f"{path}: holds no run. Give the folder that `run` wrote.")
        folder = cls(path)
        read_json(path / cls.MARKER)
        if folder.summary.exists():
            read_json(folder.summary)
        return folder

    @property
    def scenario(self) -> Path:
        return self.path / "scenario.yaml"

    @property
    def genesis(self) -> Path:
        return self.path / "genesis.json"

    @property
    def abi(self) -> Path:
        return self.path / "abi" / "Signalbox.json"

    @property
    def maintenance_abi(self) -> Path:
        return self.abi.with_name("Maintenance.json")

    @property
    def checkpoint(self) -> Path:
        return self.path / "training.safetensors"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def report(self) -> Path:
        return self.path / REPORT

    def model(self, round: int) -> Path:
        return self.path / "models" / f"round-{round:04}.safetensors"

    def services(self, node: str) -> Path:
        return self.chain(node).with_name("services.json")

    def chain(self, node: str) -> Path:
        return self.path / "nodes" / node / "chain.sqlite"
