"""A member's recordings of its own ordinary traffic, for training and for calibration."""

from contextlib import suppress

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from nodes.errors import InputError
from nodes.traffic import portable
from nodes.traffic.own import own_traffic
from nodes.traffic.pairing import flows_of
from nodes.traffic.sources.recording import open_recordings, traffic_files
from nodes.traffic.splits import Share
from nodes.traffic.table import Column, Features
from orchestrator.folder import write_whole
from orchestrator.pilot.home import Home


def own_share(home: Home, name: str) -> Share:
    """Also keeps the part that calibrates, so that `watch` need not read a day's traffic again."""
    if not home.site.traffic:
        raise InputError(f"{home.file}: give a recording of your ordinary traffic in `traffic`.")
    files = traffic_files([home.resolve(path) for path in home.site.traffic])
    recordings = open_recordings(files)
    if others := [file for file in files if file not in recordings]:
        raise InputError(f"{others[0]}: is no capture, flow export or flow log. Leave it out.")
    share = own_traffic(flows_of(list(recordings.values()), 1), 1, home.site.seed, name).share
    kept = {
        key: np.ascontiguousarray(getattr(share.validation, key)) for key in ("features", "labels")
    }
    write_whole(home.calibration, safetensors.numpy.save(kept, {"of": _stamp(home)}))
    return share


def calibration(home: Home) -> tuple[Features, Column] | None:
    """Features and labels that no model was trained on."""
    if not home.site.traffic:
        return None
    with (
        suppress(FileNotFoundError, SafetensorError),
        safetensors.safe_open(home.calibration, "numpy") as file,
    ):
        if file.metadata() == {"of": _stamp(home)}:
            return file.get_tensor("features"), file.get_tensor("labels")
    validation = own_share(home, str(home.path)).validation
    return validation.features, validation.labels


def _stamp(home: Home) -> str:
    files = traffic_files([home.resolve(path) for path in home.site.traffic])
    return repr([portable.NAMES, *((f.name, f.stat().st_size, f.stat().st_mtime) for f in files)])
