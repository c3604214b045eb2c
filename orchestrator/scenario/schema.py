"""Every key of a scenario, with its default and its bounds. Times are window numbers."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, HttpUrl, model_validator

from orchestrator.scenario.maintenance import Maintenance
from orchestrator.scenario.section import Section as Section
from orchestrator.vanet.schema import Vanet

MOST_NODES = 128
MOST_LINKS = 256
MOST_WINDOWS = 1_000_000
MOST_FLOWS = 200_000  # on one link in one window


def _word(value: Any) -> Any:
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


def _link(value: Any) -> Any:
    return "-".join(end.strip() for end in value.split("-")) if isinstance(value, str) else value


def _all_or_list(value: Any) -> Any:
    if isinstance(value, str):
        return None if _word(value) == "all" else [value]
    return value


AnyCase = BeforeValidator(_word)
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,31}$")]
LinkName = Annotated[str, BeforeValidator(_link)]
Pairs = Annotated[  # None stands for `all`
    Annotated[list[LinkName], Field(min_length=1)] | None,
    BeforeValidator(_all_or_list, Literal["all"] | str | list[str] | None),
]
Paths = Annotated[
    list[Path], BeforeValidator(lambda v: [v] if isinstance(v, str) else v, str | list[str])
]
Window = Annotated[int, Field(ge=0, le=MOST_WINDOWS)]
Chance = Annotated[float, Field(ge=0, le=1)]
Milliseconds = Annotated[float, Field(ge=0, le=60_000)]
Role = Literal[
    "local_authority", "regional_authority", "state_authority", "maintenance_team", "supplier"
]
Shape = Literal["steady", "ramp", "pulse", "low_and_slow", "spread"]
Detector = Annotated[str, BeforeValidator(lambda v: v if ":" in str(v) else _word(v))]


class Plugin(Section):
    """Keys that are not fields here are parameters of the class that it names."""

    model_config = ConfigDict(extra="allow")

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Span(Section):
    """From window `start` up to, not including, window `end`."""

    start: Window = 0
    end: Window = MOST_WINDOWS

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.end <= self.start:
            raise ValueError(f"end ({self.end}) must come after start ({self.start})")
        return self

    def covers(self, window: int) -> bool:
        return self.start <= window < self.end


def _one_of(section: BaseModel, *keys: str) -> None:
    if sum(bool(getattr(section, key)) for key in keys) != 1:
        raise ValueError(f"give exactly one of {', '.join(keys)}")


class Node(Section):
    role: Annotated[Role, AnyCase] = "local_authority"
    validator: bool = True
    member: bool = True  # false: it follows the chain until a change adds it
    traffic: Paths = []  # recordings of its own ordinary traffic, without labels


class Data(Section):
    paths: Paths = []
    label: str | None = None  # the label column of a table in no known layout
    most_per_family: int = Field(default=50_000, ge=100, le=10_000_000)
    episodes: int = Field(default=3000, ge=150, le=100_000)


class Aggregation(Plugin):
    rule: str = "peer_review"


class Training(Section):
    split: Annotated[Literal["iid", "by_family", "dirichlet"], AnyCase] = "by_family"
    holders: int | None = Field(default=None, ge=1)
    withheld: list[str] = []  # families that no node has, to see whether they are still caught
    alpha: float = Field(default=0.5, ge=0.01, le=1000)
    detectors: list[Detector] = Field(default=["gru", "cnn", "lstm", "dnn", "svm"], min_length=1)
    rounds: int = Field(default=30, ge=1, le=10_000)
    steps: int = Field(default=10, ge=1, le=1000)
    batch: int = Field(default=128, ge=1, le=4096)
    learning_rate: float = Field(default=1.0, gt=0, le=100)
    momentum: float | None = Field(default=None, ge=0, lt=1)
    aggregation: Annotated[
        Aggregation,
        BeforeValidator(lambda v: {"rule": v} if isinstance(v, str) else v, str | Aggregation),
    ] = Aggregation()
    checkpoint_every: int = Field(default=10, ge=1)
    alone: bool = False


class Flood(Span):
    family: str = "Syn"
    links: Pairs = None
    rate: float = Field(default=400, gt=0)  # flows a second on each link
    shape: Annotated[Shape, AnyCase] = "steady"


class Surge(Span):
    links: Pairs = None
    factor: float = Field(default=10, gt=0)


class Timeline(Section):
    windows: int = Field(default=120, ge=1, le=MOST_WINDOWS)
    benign_rate: float = Field(default=40, ge=0)
    floods: list[Flood] = Field(default=[], max_length=1000)
    surges: list[Surge] = Field(default=[], max_length=1000)


class Channel(Section):
    latency_ms: Milliseconds = 0
    jitter_ms: Milliseconds = 0
    loss: Chance = 0
    duplication: Chance = 0


class Flooded(Channel):
    latency_ms: Milliseconds = 300
    loss: Chance = 0.3


class Network(Channel):
    latency_ms: Milliseconds = 20
    flooded: Flooded = Flooded()  # on top of the rest, on a flooded link's channel


class Fault(Span):
    crash: Name | None = None
    partition: list[list[Name]] | None = None
    degrade: Channel | None = None
    channels: Pairs = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        _one_of(self, "crash", "partition", "degrade")
        if self.channels and not self.degrade:
            raise ValueError("channels goes with degrade")
        return self


class Change(Section):
    at: Window = 0
    add_member: Name | None = None
    remove_member: Name | None = None
    add_validator: Name | None = None
    remove_validator: Name | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        _one_of(self, "add_member", "remove_member", "add_validator", "remove_validator")
        return self

    @property
    def node(self) -> str:
        named = self.add_member, self.remove_member, self.add_validator, self.remove_validator
        return next(filter(None, named))


class Chain(Section):
    window_seconds: int = Field(default=1, ge=1, le=3600)
    grace_seconds: int = Field(default=10, ge=1, le=3600)
    round_timeout_ms: int = Field(default=1000, ge=100, le=600_000)
    rpc_url: HttpUrl | None = None
    keystores: Path | None = None


class Attack(Plugin):
    node: Name
    does: str
    start: Window = 0  # a round, for an attacker of training


FIVE_NODES = {
    "STA": Node(role="state_authority"),
    "RTA": Node(role="regional_authority"),
    "LTA": Node(role="local_authority"),
    "MT": Node(role="maintenance_team"),
    "SP": Node(role="supplier"),
}
FIVE_LINKS = ["STA-RTA", "RTA-LTA", "LTA-MT", "LTA-SP", "MT-SP", "LTA-sensors"]


def _default_links(fields: dict[str, Any]) -> list[str]:
    names = list(fields.get("nodes", FIVE_NODES))
    if names == list(FIVE_NODES):
        return FIVE_LINKS
    if len(names) < 3:
        return ["-".join([*names, "uplink"][:2])]
    return [f"{name}-{names[(place + 1) % len(names)]}" for place, name in enumerate(names)]


class Scenario(Section):
    seed: int = Field(default=7, ge=0, lt=2**63)
    nodes: dict[
        Name, Annotated[Node, BeforeValidator(lambda v: {} if v is None else v, Node | None)]
    ] = Field(default=FIVE_NODES, min_length=1, max_length=MOST_NODES)
    outside: list[Name] = [
        *("sensors", "uplink", "internet", "depot", "roadside", "vehicles", "cameras")
    ]
    links: list[LinkName] = Field(
        default_factory=_default_links, min_length=1, max_length=MOST_LINKS
    )
    data: Data = Data()
    training: Training = Training()
    timeline: Timeline = Timeline()
    network: Network = Network()
    chain: Chain = Chain()
    faults: list[Fault] = Field(default=[], max_length=1000)
    changes: list[Change] = Field(default=[], max_length=1000)
    attackers: list[Attack] = Field(default=[], max_length=1000)
    maintenance: Maintenance | None = None
    vanet: Vanet | None = None

    @property
    def founders(self) -> list[str]:
        """The members at the start, by seat. They train the model."""
        return [name for name, node in self.nodes.items() if node.member]

    @property
    def validators(self) -> list[str]:
        return [name for name in self.founders if self.nodes[name].validator]

    @property
    def honest(self) -> list[str]:
        turned = {attack.node for attack in self.attackers}
        return [name for name in self.nodes if name not in turned]

    @property
    def recorded(self) -> list[str]:
        """The nodes that bring their own traffic."""
        return [name for name, node in self.nodes.items() if node.traffic]

    @property
    def traffic_kind(self) -> str:
        """`own` is the nodes' own traffic under generated floods."""
        return "real" if self.data.paths else "own" if self.recorded else "generated"

    @property
    def holders(self) -> int:
        founders = len(self.founders)
        return self.training.holders or min(founders, max(2, round(0.4 * founders)))

    def ends(self, link: str) -> list[str]:
        """The nodes at a link's ends: two, or one if it leads outside."""
        return [end for end in link.split("-") if end in self.nodes]

    def links_of(self, load: Flood | Surge) -> list[str]:
        if load.links is None:
            return self.links
        wanted = [set(link.split("-")) for link in load.links]
        return [link for link in self.links if set(link.split("-")) in wanted]

    def is_down(self, node: str, window: int) -> bool:
        return any(fault.crash == node and fault.covers(window) for fault in self.faults)
