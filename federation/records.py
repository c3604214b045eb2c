"""States and contributions as Flower records."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, RecordDict
from numpy.typing import NDArray

from federation.state import Certificate, Contribution, Contributions, State

MALFORMED = (KeyError, ValueError, TypeError)  # what reading a hostile record raises


def array_record(state: State) -> ArrayRecord:
    return ArrayRecord({name: Array(values) for name, values in state.arrays().items()})


def put_state(content: RecordDict, state: State, certificate: Certificate) -> None:
    content["state"] = array_record(state)
    content["certificate"] = _by_member(certificate)


def get_state(content: RecordDict) -> tuple[State, Certificate]:
    arrays = {name: _numbers(array) for name, array in content.array_records["state"].items()}
    signatures = content.config_records["certificate"]
    return State(**arrays), {int(member): as_bytes(s) for member, s in signatures.items()}


def put_contributions(content: RecordDict, name: str, entries: Contributions) -> None:
    content[name] = ArrayRecord({str(member): Array(e.values) for member, e in entries.items()})
    content[f"{name}.examples"] = _by_member({m: e.examples for m, e in entries.items()})
    content[f"{name}.signatures"] = _by_member({m: e.signature for m, e in entries.items()})


def get_contributions(content: RecordDict, name: str) -> dict[int, Contribution]:
    examples = content.config_records[f"{name}.examples"]
    signatures = content.config_records[f"{name}.signatures"]
    return {
        int(member): Contribution(
            _numbers(array), as_int(examples[member]), as_bytes(signatures[member])
        )
        for member, array in content.array_records[name].items()
    }


def as_bytes(value: object) -> bytes:
    if not isinstance(value, bytes):
        raise TypeError("expected bytes")
    return value


def as_int(value: object) -> int:
    if not isinstance(value, int):
        raise TypeError("expected a whole number")
    return value


def _numbers(array: Array) -> NDArray[Any]:
    """Flower's own reader would also open an archive, and believes any shape or type."""
    try:
        values = np.lib.format.read_array(BytesIO(array.data), allow_pickle=False)
    except Exception as error:  # numpy parses the header as Python, and allocates what it says
        raise ValueError("this is no array") from error
    if values.dtype.kind not in "fiu":
        raise ValueError("this is no array of numbers")
    return values


def _by_member(values: Mapping[int, int | bytes]) -> ConfigRecord:
    return ConfigRecord({str(member): value for member, value in values.items()})
