"""`watch`: one member on its own flow exports, second by second."""

import socket
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.window import Lookout
from nodes.errors import InputError
from nodes.incidents.incident import Incident
from nodes.incidents.judge import Judge
from nodes.incidents.rules import Policy, rule_files
from nodes.pilot.arrivals import Nearby, flows_on_arrival
from nodes.pilot.clock import Clock
from nodes.pilot.intake import MOST_RECORDS, Intake
from nodes.pilot.receiver import Receiver
from nodes.pilot.sentry import Sentry
from nodes.pilot.taps import Tap
from nodes.traffic import portable
from nodes.traffic.baseline import excused
from nodes.traffic.grouping import take
from nodes.traffic.records import Records, joined, records
from nodes.traffic.sources.exports import Datagram
from orchestrator.failures import Failure
from orchestrator.folder import write_whole
from orchestrator.pilot import keystores, metrics
from orchestrator.pilot.alerts import Alerts
from orchestrator.pilot.chain import Outage
from orchestrator.pilot.home import Home
from orchestrator.pilot.readiness import check_site
from orchestrator.pilot.recordings import calibration
from orchestrator.pilot.settings import Endpoint, Link
from orchestrator.pilot.voting import Second, Voting
from orchestrator.terminal.console import say

LOOKAHEAD = 0.1  # seconds for which the replies to a second's last flows are waited for
ROOMY_BUFFER = 2**22  # bytes
WHERE_MODELS_ARE = "Give a file from the `models` folder of a run or a member."
EVERYTHING = "all"  # the one link of a site that maps none


class Watch:
    def __init__(self, home: Home) -> None:
        self._home, site = home, home.site
        links = site.links or {EVERYTHING: Link()}
        self._taps = {name: Tap(**dict(link)) for name, link in links.items()}
        self.sentries = {name: Sentry() for name in links}
        self.judged, self.unmapped, self.lag = Counter(dict.fromkeys(links, 0)), 0, 0.0
        self._heard = dict.fromkeys(links, -inf)
        self._policy = Policy(site.rules.expiry, site.rules.allow)
        self._verdicts: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self._said: set[str] = set()
        self.clock, self.alerts = Clock(), Alerts(home.alerts, site.webhook)
        self._calibration = calibration(home)
        self.voting: Voting | None = None
        self.model_round, self._digest = 0, b""
        if site.model:
            self._watch_alone(home.resolve(site.model))
        else:
            self._join()
        self.intake = Intake(self._saved_templates())
        self._listener = home.listen("listen", socket.SOCK_DGRAM)
        self.receiver = Receiver(self._listener, site.exporters)

    def hears(self, link: str) -> bool:
        return time.monotonic() - self._heard[link] <= self._home.site.silence

    def run(self) -> None:
        threads = [self.receiver.thread, *([self.voting.thread] if self.voting else [])]
        self._start()
        for thread in threads:
            thread.start()
        end, before, ahead = time.monotonic(), records(0), records(0)
        while all(thread.is_alive() for thread in threads):
            second, end = self.clock.next_second(end)
            self._relay_verdicts(until=end + LOOKAHEAD)
            room = MOST_RECORDS - len(ahead["time"])
            arrived = joined([ahead, self.intake.decode(self.receiver.take(end), room)])
            ahead = self.intake.decode(self.receiver.take(end + LOOKAHEAD))
            self._judge(second, end, arrived, joined([arrived, before, ahead]))
            before, self.lag = arrived, time.monotonic() - end
            self._keep_house()
        raise Failure("a thread of `watch` has failed, as shown above. Start it again.")

    def _judge(self, second: int, end: float, arrived: Records, around: Records) -> None:
        nearby, mapped, readings = Nearby(around), np.zeros(len(arrived["time"]), bool), {}
        for link, tap in self._taps.items():
            seen, flows = tap.sees(arrived), None
            if seen.any():
                mapped |= seen
                self.judged[link] += int(seen.sum())
                self._heard[link] = time.monotonic()
                flows = flows_on_arrival(take(arrived, seen), nearby)
            if flows and self._calibration:
                flows = excused(flows, self._calibration.services)
            reading, news = self.sentries[link].look(self._model, second, flows)
            if self.hears(link):
                readings[link] = reading
            for status, incident in news:
                about = {"grade": "detected", "status": status, "link": link}
                rules = self._rules([] if status == "ended" else [incident])
                self.alerts.send(about | incident.report(self._model) | {"rules": rules})
        self.unmapped += int((~mapped).sum())
        if self.voting:
            self.voting.seconds.append(Second(end, self.model_round, readings))

    def _relay_verdicts(self, until: float) -> None:
        """With what this site knows of the attack: the chain holds no address."""
        with suppress(Empty):
            while True:
                verdict = self._verdicts.get(timeout=max(until - time.monotonic(), 0))
                named = [set(link.split("-")) for link in verdict["named"]]
                incidents = {
                    target: incident
                    for link, sentry in self.sentries.items()
                    if set(link.split("-")) in named
                    for target, incident in sentry.incidents.open.items()
                }
                rules = self._rules(list(incidents.values()))
                self.alerts.send(verdict | {"targets": list(incidents), "rules": rules})

    def _rules(self, incidents: Sequence[Incident]) -> dict[str, str]:
        return rule_files(incidents, 1, self._policy) if incidents else {}

    def _start(self) -> None:
        # The receiver needs the interpreter once for each datagram, and by default would wait 5 ms.
        sys.setswitchinterval(0.0002)
        try:
            served = metrics.serve(self, self._home.site.metrics)
        except OSError as error:
            raise self._home.cannot_listen("metrics", error) from error
        if self.receiver.buffer < ROOMY_BUFFER:
            self._warn(
                f"Bursts may overflow the socket. Raise net.core.rmem_max to {ROOMY_BUFFER}."
            )
        if not self._calibration:
            self._warn("Without `traffic` to calibrate on, the model's own thresholds hold.")
        listening = Endpoint(*self._listener.getsockname()[:2])
        say(f"Watching exports on {listening}, with metrics on {served}.", stderr=True)

    def _keep_house(self) -> None:
        """A full disk must not end the watch."""
        with suppress(OSError):
            if self.intake.news:
                self.intake.news = False
                write_whole(
                    self._home.templates, msgspec.msgpack.encode(list(self.intake.templates))
                )
            if self.voting and (model := self.voting.model) and model.digest != self._digest:
                if missing := self._adopt(model.round, model.digest):
                    self._warn(f"{missing} The last model stays in use.")
                else:
                    say(f"Now using the model of round {model.round}.", stderr=True)
        if self.receiver.last_stranger and "stranger" not in self._said:
            self._said.add("stranger")
            self._warn(f"Dropping datagrams of {self.receiver.last_stranger}: not in `exporters`.")
        if self.unmapped and not self.judged.total():
            self._warn("Records arrive, but none belongs to a link. Check `links`.")

    def _warn(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            say(text, "yellow", stderr=True)

    def _saved_templates(self) -> list[Datagram]:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            kind = list[tuple[bytes, bytes, float]]
            return list(msgspec.msgpack.decode(self._home.templates.read_bytes(), type=kind))
        return []

    def _join(self) -> None:
        home = self._home
        voter = keystores.unlock(home.path / keystores.BALLOT)
        self.voting = Voting(home, voter, self.clock, self._verdicts.put)
        in_force = home.last_in_force()
        try:
            with home.chain() as chain:
                self.voting.greet(chain)
                check_site(home, chain, voter.address)
            in_force = self.voting.model[:2] if self.voting.model else None
        except Outage:
            if not in_force:
                raise
        if not in_force:
            raise InputError(f"{home.file}: the chain has no model yet. Run `signalbox train`.")
        if missing := self._adopt(*in_force):
            last = home.last_in_force()
            if not last or self._adopt(*last):
                raise InputError(missing)

    def _adopt(self, round: int, digest: bytes) -> str | None:
        """Gives the reason if it cannot."""
        path = self._home.model_path(digest)
        if (file := self._home.model(digest)) is None:
            return f"{path}: the model in force is missing or altered. Copy it from any member."
        try:
            self._use(file, path)
        except InputError as error:
            return str(error)
        self.model_round, self._digest = round, digest
        self._home.note_in_force(round, digest)
        return None

    def _watch_alone(self, path: Path) -> None:
        try:
            self._use(path.read_bytes(), path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. {WHERE_MODELS_ARE}") from error

    def _use(self, file: bytes, path: Path) -> None:
        try:
            ensemble = Ensemble.from_bytes(file)
        except (SafetensorError, KeyError, msgspec.MsgspecError) as error:
            raise InputError(f"{path}: is no model ({error}). {WHERE_MODELS_ARE}") from error
        if ensemble.card.features != portable.NAMES or not ensemble.vector.isfinite().all():
            raise InputError(
                f"{path}: this model cannot judge flow exports. "
                "Use one that this release trained on generated or recorded traffic."
            )
        own = self._calibration
        flag_rate = Lookout(ensemble, own.features, own.labels).flag_rate if own else 0
        self._model = Judge(ensemble, 1, flag_rate)


def watch(home: Home) -> None:
    with home.held("watch"):
        watching = Watch(home)
        try:
            watching.run()
        except KeyboardInterrupt:
            watching.alerts.flush(2)
