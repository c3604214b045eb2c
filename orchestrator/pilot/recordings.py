"""A member's recordings of its own ordinary traffic, for training and for calibration."""

from contextlib import suppress
from typing import NamedTuple

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from nodes.errors import InputError
from nodes.traffic import portable
from nodes.traffic.baseline import Service
from nodes.traffic.own import OwnTraffic, own_traffic
from nodes.traffic.pairing import flows_of
from nodes.traffic.sources.recording import open_recordings, traffic_files
from nodes.traffic.table import Column, Features
from orchestrator.folder import write_whole
from orchestrator.pilot.home import Home


class Calibration(NamedTuple):
    features: Features  # of flows that no model was trained on
    labels: Column
    services: list[Service]


def read_recordings(home: Home, name: str) -> OwnTraffic:
    """Also keeps the part that calibrates, so that `watch` need not read a day's traffic again."""
    if not home.site.traffic:
        raise InputError(f"{home.file}: give a recording of your ordinary traffic in `traffic`.")
    files = traffic_files([home.resolve(path) for path in home.site.traffic])
    recordings = open_recordings(files)
    if others := [file for file in files if file not in recordings]:
        raise InputError(f"{others[0]}: is no capture, flow export or flow log. Leave it out.")
    own = own_traffic(flows_of(list(recordings.values()), 1), 1, home.site.seed, name)
    validation = own.share.validation
    arrays: dict[str, Column] = {
        "features": np.ascontiguousarray(validation.features),
        "labels": validation.labels,
    }
    about = {"of": _stamp(home), "services": msgspec.json.encode(own.services).decode()}
    write_whole(home.calibration, safetensors.numpy.save(arrays, about))
    return own


def calibration(home: Home) -> Calibration | None:
    if not home.site.traffic:
        return None
    with (
        suppress(FileNotFoundError, SafetensorError, msgspec.DecodeError),
        safetensors.safe_open(home.calibration, "numpy") as file,
    ):
        if (about := file.metadata())["of"] == _stamp(home):
            services = msgspec.json.decode(about["services"], type=list[Service])
            return Calibration(file.get_tensor("features"), file.get_tensor("labels"), services)
    own = read_recordings(home, str(home.path))
    return Calibration(own.share.validation.features, own.share.validation.labels, own.services)


def _stamp(home: Home) -> str:
    files = traffic_files([home.resolve(path) for path in home.site.traffic])
    return repr([portable.NAMES, *((f.name, f.stat().st_size, f.stat().st_mtime) for f in files)])
