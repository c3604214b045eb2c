"""A pilot's two files: the consortium's, which is public, and each member's own site.yaml."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from eth_typing import ChecksumAddress
from eth_utils.address import (
    is_checksum_address,
    is_checksum_formatted_address,
    is_hex_address,
    to_checksum_address,
)
from pydantic import (
    BeforeValidator,
    Field,
    HttpUrl,
    PlainValidator,
    ValidationError,
    model_validator,
)

from nodes.errors import InputError
from nodes.incidents.proposal import Network
from nodes.incidents.rules import allow_list
from orchestrator.scenario import schema
from orchestrator.scenario.file import ScenarioFile, reword
from orchestrator.scenario.schema import AnyCase, LinkName, Name, Paths, Section

Model = TypeVar("Model", bound=Section)
SIMULATED = ("split", "holders", "alpha", "checkpoint_every", "alone")  # keys of `training`


class Endpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def endpoint(value: Any) -> Endpoint:
    """A bare port is on loopback."""
    host, _, port = str(value).strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535 or (":" in host and host[0] != "["):
        raise ValueError(f"{value!r} is no address. Write one as 127.0.0.1:2055 or '[::1]:2055'")
    return Endpoint(host.strip("[]") or "127.0.0.1", int(port))


def account(value: Any) -> ChecksumAddress:
    """Never repeats the value, which may be a private key that was pasted by mistake."""
    text = str(value).strip()
    if not is_hex_address(text) or not int(text, 16):
        raise ValueError("an address is 0x and 40 hex digits. Copy it again")
    if is_checksum_formatted_address(text) and not is_checksum_address(text):
        raise ValueError("this address fails its checksum. Copy it again")
    return to_checksum_address(text)


def url(value: Any) -> HttpUrl:
    """Never repeats the value, which may hold an access key."""
    try:
        return HttpUrl(value)
    except ValidationError:
        raise ValueError("write a URL that starts with http:// or https://") from None


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _networks(value: Any) -> list[Network]:
    try:
        return allow_list(list(map(str, _listed(value))))
    except InputError as error:
        raise ValueError(str(error).removeprefix("the allow-list: ").rstrip(".")) from error


def _filled(value: Any) -> Any:
    return {} if value is None else value


Account = Annotated[ChecksumAddress, PlainValidator(account)]
Url = Annotated[HttpUrl, PlainValidator(url)]
Address = Annotated[Endpoint, PlainValidator(endpoint)]
Networks = Annotated[list[Network], PlainValidator(_networks)]


class Founder(Section):
    account: Account
    voter: Account
    role: Annotated[schema.Role, AnyCase] = "local_authority"
    validator: bool = True


class Consortium(Section):
    members: dict[Name, Founder] = Field(min_length=3, max_length=schema.MOST_NODES)
    outside: list[Name] = schema.Scenario().outside
    links: list[LinkName] = Field(min_length=1, max_length=schema.MOST_LINKS)
    window_seconds: int = Field(default=1, ge=1, le=3600)
    grace_seconds: int = Field(default=10, ge=3, le=3600)


class Chain(Section):
    rpc_url: Url
    contract: Account


class Link(Section):
    exporters: Networks = Field(default=[])
    interfaces: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], BeforeValidator(_listed)] = (
        Field(default=[])
    )
    prefixes: Networks = Field(default=[])


class Rules(Section):
    expiry: int = Field(default=3600, ge=1, le=30 * 86_400)
    allow: Networks = Field(default=[])


class Site(Section):
    chain: Chain | None = None
    model: Path | None = None
    traffic: Paths = Field(default=[])
    superlink: Address = Endpoint("127.0.0.1", 9092)
    seed: int = Field(default=7, ge=0, lt=2**63)
    training: schema.Training = schema.Training()
    listen: Address = Endpoint("127.0.0.1", 2055)
    exporters: Networks = allow_list(["127.0.0.1", "::1"])
    links: dict[LinkName, Annotated[Link, BeforeValidator(_filled)]] = Field(
        default={}, max_length=schema.MOST_LINKS
    )
    silence: int = Field(default=120, ge=1, le=86_400)
    metrics: Address = Endpoint("127.0.0.1", 9464)
    webhook: Url | None = None
    rules: Rules = Rules()

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if bool(self.chain) == bool(self.model):
            raise ValueError("give either `chain`, or `model` to watch alone with a model file")
        if unused := [key for key in SIMULATED if key in self.training.model_fields_set]:
            raise ValueError(f"training.{unused[0]} is for simulations. Remove it")
        if not _is_loopback(self.listen.host) and "exporters" not in self.model_fields_set:
            raise ValueError(f"to listen on {self.listen.host}, list the routers in `exporters`")
        for name, link in self.links.items():
            for exporter in link.exporters:
                if not any(
                    allowed.version == exporter.version and allowed.overlaps(exporter)
                    for allowed in self.exporters
                ):
                    raise ValueError(
                        f"{name}'s exporter {exporter} is not allowed. Add it to `exporters`"
                    )
        return self


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@contextmanager
def read(path: Path, model: type[Model]) -> Iterator[Model]:
    """A Mistake that is raised inside is blamed on its line in the file."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Write it as docs/pilot.md shows.")
    file = ScenarioFile.read(path)
    try:
        with file.blamed():
            try:
                settings = model.model_validate(file.fields)
            except ValidationError as error:
                raise reword(error, model) from None
            yield settings
    except InputError as error:  # a mistake that spans keys has no place
        raise InputError(str(error).replace(": : ", ": ")) from error
