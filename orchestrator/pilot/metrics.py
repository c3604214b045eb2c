"""The counters of `watch`, as Prometheus reads them."""

import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from nodes.traffic.sources.exports import MALFORMED, NO_TEMPLATE
from orchestrator.pilot.settings import Endpoint

if TYPE_CHECKING:
    from orchestrator.pilot.watch import Watch


def serve(watch: "Watch", address: Endpoint) -> Endpoint:
    registry = CollectorRegistry()
    registry.register(_Counters(watch))
    ProcessCollector(registry=registry)
    server, _ = start_http_server(address.port, address.host, registry)
    return Endpoint(address.host, server.server_port)


class _Counters(Collector):
    def __init__(self, watch: "Watch") -> None:
        self._watch = watch

    def collect(self) -> Iterator[Metric]:
        watch = self._watch
        intake, sentries, damaged = (
            watch.intake,
            watch.sentries,
            watch.intake.decoder.tally.damaged.copy(),
        )
        dropped = {"malformed": damaged.pop(MALFORMED, 0), "overload": intake.overflow}
        yield _counter("datagrams", "Datagrams received", watch.receiver.received)
        yield _counter(
            "datagrams_dropped",
            "Datagrams dropped",
            {**watch.receiver.dropped, **dropped},
            "reason",
        )
        yield _counter(
            "sets_without_template", "Sets of records dropped", damaged.pop(NO_TEMPLATE, 0)
        )
        yield _counter("records", "Flow records decoded", intake.records)
        yield _counter("records_dropped", "Flow records with impossible values", damaged.total())
        yield _counter("records_unmapped", "Flow records of no link", watch.unmapped)
        yield _counter("link_records", "Flow records judged", watch.judged, "link")
        yield _counter(
            "findings_dropped",
            "Attacked targets without an incident",
            sum(s.unfollowed for s in sentries.values()),
        )
        yield _counter("alerts", "Alerts raised", watch.alerts.sent, "grade")
        yield _counter("alerts_dropped", "Alerts not delivered", watch.alerts.lost, "outlet")
        yield _gauge(
            "incidents",
            "Open incidents",
            {name: len(s.incidents.open) for name, s in sentries.items()},
            "link",
        )
        yield _gauge(
            "link_heard",
            "Whether its records arrive",
            {name: watch.hears(name) for name in sentries},
            "link",
        )
        yield _gauge("lag_seconds", "From the end of a second to its judgement", watch.lag)
        yield _gauge("model_round", "Of the model in use", watch.model_round)
        if voting := watch.voting:
            offset = time.monotonic() + watch.clock.offset - time.time()
            yield _counter("ballots", "Windows, by what became of them", voting.ballots, "outcome")
            yield _gauge("chain_up", "Whether the chain answers", voting.up)
            yield _gauge("clock_offset_seconds", "The chain's time less this machine's", offset)


Values = float | Mapping[str, float]


def _counter(name: str, about: str, values: Values, label: str = "") -> Metric:
    return _family(CounterMetricFamily, name, about, values, label)


def _gauge(name: str, about: str, values: Values, label: str = "") -> Metric:
    return _family(GaugeMetricFamily, name, about, values, label)


def _family(
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    about: str,
    values: Values,
    label: str,
) -> Metric:
    if not isinstance(values, Mapping):
        return kind(f"signalbox_{name}", about, values)
    family = kind(f"signalbox_{name}", about, labels=[label])
    for key, value in dict(values).items():
        family.add_metric([key], value)
    return family
