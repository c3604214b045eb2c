"""A scenario's `maintenance` section."""

import unicodedata
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from orchestrator.scenario.section import Section

MOST_OPERATIONS = 100_000
MOST_PARTS = 200
FLEET_KEYS = ("count", "vehicles", "late")


def short_name(text: str) -> str:
    """An id, or the name of a vehicle or a part, as the contract can hold it."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if not (text.isprintable() and 0 < len(text.encode()) <= 32):
        raise ValueError(f"{text[:40]!r} should be 1 to 32 bytes of printable text")
    return text


Quantity = Annotated[int, Field(ge=0, le=10**9)]
PartName = Annotated[str, AfterValidator(short_name)]


class Part(Section):
    stock: Quantity = 0  # at each team, at the start
    low: Quantity = 0
    order: Annotated[int, Field(ge=1, le=10**9)] = 40  # how many a generated team orders
    price: Quantity = 1000  # of one, on a generated invoice


FLEET_PARTS = {
    "tyre": Part(stock=40, low=20, order=30, price=38_000),
    "brake pad": Part(stock=30, low=16, order=24, price=6_500),
    "oil filter": Part(stock=24, low=12, order=20, price=2_200),
    "wiper": Part(stock=20, low=10, order=20, price=1_400),
}


def _default_parts(fields: dict[str, Any]) -> dict[str, Part]:
    return {} if fields.get("operations") else FLEET_PARTS


class Maintenance(Section):
    operations: Path | None = None  # a CSV file, in place of a generated fleet
    count: int = Field(default=200, ge=1, le=MOST_OPERATIONS)
    vehicles: int = Field(default=60, ge=1, le=100_000)
    late: float = Field(default=0.1, ge=0, le=1)  # of generated jobs and deliveries
    parts: dict[
        PartName, Annotated[Part, BeforeValidator(lambda v: {} if v is None else v, Part | None)]
    ] = Field(default_factory=_default_parts, max_length=MOST_PARTS)
    start: int = Field(default=0, ge=0)
    end: int | None = Field(default=None, ge=1)
    compare: bool = True

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"end ({self.end}) must come after start ({self.start})")
        for key in FLEET_KEYS if self.operations else ():
            if getattr(self, key) != Maintenance.model_fields[key].default:
                raise ValueError(f"{key} shapes a generated fleet. Remove it or `operations`")
        if len({name.casefold() for name in self.parts}) < len(self.parts):
            raise ValueError("two parts differ only in letter case. Remove one")
        return self
