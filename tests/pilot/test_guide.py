"""The guide from nothing to a verdict, and then what a long-lived member must survive."""

import hashlib
import json
import socket
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pytest
import requests
from eth_account import Account
from hexbytes import HexBytes
from web3 import HTTPProvider, Web3

from contracts import ballots
from contracts.deployment import Deployment
from contracts.sender import Sender
from federation.grid import take_identity
from nodes.errors import InputError
from orchestrator.failures import Failure
from orchestrator.pilot.coordinator import Coordinator, first_round
from orchestrator.pilot.home import Home
from orchestrator.pilot.training import prepare
from orchestrator.pilot.watch import Watch
from orchestrator.progress import Progress
from tests.pilot.consortium import (
    LINKS,
    NAMES,
    SECRETS,
    command,
    configure,
    eventually,
    server,
    watching,
)
from tests.pilot.exports import COLLECTOR, REPORTS, SYNS, flows, netflow, ordinary
from tests.sources.building import FLOW, data_set, message, template_set

VICTIM = "198.51.100.2"


class Routers:
    """Export ordinary traffic ten times a second, with a flood on top where one is set."""

    def __init__(self):
        self.watchers, self.floods, self.began = {}, {}, None
        self.stopped = Event()

    def run(self):
        random = np.random.default_rng(0)
        while not self.stopped.wait(0.1):
            floods = self.floods
            if floods and not self.began:
                self.began = time.time()
            for name, watcher in list(self.watchers.items()):
                now = time.time() + 2 * (name == "LTA")
                watcher.send(netflow(flows(random, REPORTS, 20, COLLECTOR, now), now))
                for link, interface in LINKS.items():
                    if name in link:
                        watcher.send(netflow(ordinary(random, 6, now, interface), now))
                    if floods.get(name) == link:
                        syns = flows(random, SYNS, 200, VICTIM, now, interface=interface)
                        watcher.send(netflow(syns, now))


@contextmanager
def exporting():
    routers = Routers()
    thread = Thread(target=routers.run)
    thread.start()
    try:
        yield routers
    finally:
        routers.stopped.set()
        thread.join()


def verdicts(pilot, *options):
    where = "--rpc-url", pilot.url, "--contract", pilot.contract
    return json.loads(command("verdicts", *where, "--format", "json", *options))


def test_three_members_attest_one_model_and_each_holds_it_under_its_hash(pilot):
    model = json.loads(command("members", "list", pilot.root / "RTA", "--json"))["model"]
    for name in NAMES:
        file = pilot.root / name / "models" / f"{model['sha256']}.safetensors"
        assert hashlib.sha256(file.read_bytes()).hexdigest() == model["sha256"]
    attested = Deployment(Web3(HTTPProvider(pilot.url)), pilot.contract).events("ModelAttested")
    assert {(e.values["seat"], e.values["digest"].hex()) for e in attested} == {
        (seat, model["sha256"]) for seat in range(3)
    }


def test_a_flood_is_an_attack_within_three_seconds_though_one_clock_is_two_off(pilot):
    posted = []
    with ExitStack() as stack:
        hook = stack.enter_context(server(lambda body: posted.append(json.loads(body)) or b""))
        configure(pilot.root / "RTA", webhook=hook)
        started = {
            n: stack.enter_context(watching(pilot.root / n, 2 * (n == "LTA"))) for n in NAMES
        }
        routers = stack.enter_context(exporting())
        routers.watchers = {name: watcher.ready() for name, watcher in started.items()}
        sta, rta, lta = started.values()
        eventually(lambda: all(w.metrics()["ballots_total cast"] >= 3 for w in started.values()))
        eventually(lambda: "clear" in [row["verdict"] for row in verdicts(pilot, "--last", 30)])
        assert not any(watcher.alerts() for watcher in started.values())
        eventually(lambda: -3 < lta.metrics()["clock_offset_seconds"] < -1.9)

        starved = rta.starved() + lta.starved()
        routers.floods = {"RTA": "RTA-LTA", "LTA": "RTA-LTA"}
        attack = eventually(lambda: rta.alerts("attack"))[0]
        delay = datetime.fromisoformat(attack["time"]).timestamp() - routers.began
        starved = rta.starved() + lta.starved() - starved
        print(f"attack after {delay:.2f} s, with {starved:.2f} s of waiting for a core")
        assert delay < 3 + starved
        assert (attack["links"], attack["targets"]) == (["RTA-LTA"], [VICTIM])
        assert VICTIM in attack["rules"]["nftables.nft"]
        own = rta.alerts("detected")[0]
        assert (own["grade"], own["link"], own["target"]) == ("detected", "RTA-LTA", VICTIM)
        eventually(lambda: attack in posted)
        assert eventually(lambda: sta.alerts("attack"))[0]["links"] == ["RTA-LTA"]
        assert VICTIM not in json.dumps(sta.alerts())
        cast = verdicts(pilot, "--window", attack["window"])["ballots"]
        assert {b["member"] for b in cast if b["vote"] == "attack"} == {"RTA", "LTA"}

        routers.floods = routers.floods | {"STA": "STA-RTA"}
        wider = eventually(lambda: [a for a in lta.alerts() if "STA-RTA" in a.get("named", ())])
        assert "STA" in wider[0]["reporters"] and "STA-RTA" not in wider[0]["links"]
        sta.process.terminate()
        assert sta.process.wait(60) == 0


def test_a_strangers_ballot_is_refused(pilot):
    web3, stranger = Web3(HTTPProvider(pilot.url)), Account.create()
    web3.provider.make_request("anvil_setBalance", [stranger.address, hex(10**20)])
    deployment, window = Deployment(web3, pilot.contract), verdicts(pilot)[-1]["window"]
    ballot = ballots.Ballot(window, 8, "Syn", (ballots.Count(0, 900, 1000, 30),))
    sent = ballots.cast(Sender(deployment, stranger), ballot)
    assert web3.eth.wait_for_transaction_receipt(sent).status == 0
    trace = web3.provider.make_request("debug_traceTransaction", [HexBytes(sent).to_0x_hex(), {}])
    assert deployment.codec.name_of(HexBytes(trace["result"]["returnValue"]))[0] == "NotAMember"


def test_a_member_outlasts_bad_datagrams_an_outage_and_its_own_death(pilot):
    folder, up = pilot.root / "STA", Event()
    web3 = Web3(HTTPProvider(pilot.url))
    # Every clock is now far behind the chain's, and the earlier flood is long over.
    web3.provider.make_request("evm_increaseTime", [600])
    web3.provider.make_request("evm_mine", [])
    syns = [
        (f"11.0.{n // 200}.{n % 200}", "198.51.100.77", 40000 + n, 80, 6, 1, 40, 2, 1)
        for n in range(600)
    ]
    fields = [*FLOW, (10, 2)]

    def relay(body):
        headers = {"Content-Type": "application/json"}
        return requests.post(pilot.url, body, headers=headers).content if up.is_set() else b"<html>"

    with server(relay) as url, exporting() as routers:
        configure(folder, chain={"rpc_url": f"{url}/secret", "contract": pilot.contract})
        up.set()
        with watching(folder) as watcher:
            watcher.ready().send([b"", b"\0\x09" + bytes(range(200)), b"\0\5\0\x1e" + bytes(30)])
            with socket.socket(type=socket.SOCK_DGRAM) as stranger:
                stranger.bind(("127.0.0.2", 0))
                stranger.sendto(message(9), ("127.0.0.1", watcher.port))
            eventually(lambda: watcher.metrics()["ballots_total blind"])
            metrics = watcher.metrics()
            assert metrics["ballots_total cast"] == 0
            assert metrics["datagrams_dropped_total malformed"] == 3
            assert metrics["datagrams_dropped_total stranger"] == 1
            watcher.send([message(9, template_set(9, 256, fields))])
            routers.watchers = {"STA": watcher}
            eventually(lambda: watcher.metrics()["ballots_total cast"] >= 2)
            up.clear()
            eventually(lambda: not watcher.metrics()["chain_up"])
            routers.watchers = {}
            log = watcher.log

        with watching(folder) as watcher:  # the first one was killed, and the chain is still down
            watcher.ready().send([message(9, data_set(256, fields, syns))])
            eventually(lambda: "198.51.100.77" in [a["target"] for a in watcher.alerts("detected")])
            assert watcher.metrics()["ballots_total cast"] == 0
            up.set()
            eventually(
                lambda: ["198.51.100.77"] in [a["targets"] for a in watcher.alerts("suspected")]
            )
            eventually(lambda: "The chain answers again" in watcher.log)
            assert "secret" not in log + watcher.log
            up.clear()

    private = [
        p for p in folder.rglob("*") if p.suffix in (".json", ".jsonl", ".sqlite", ".msgpack")
    ]
    assert len(private) == 5 and not any(path.stat().st_mode & 0o077 for path in private)


def test_a_minority_far_ahead_does_not_set_the_first_round():
    assert first_round(-1, [-1, -1, -1]) == 0
    assert first_round(8, [8, 12, 10]) == 13
    assert first_round(8, [8, 100_010, 10]) == 11
    assert first_round(8, [-(2**40), 10]) == 11
    assert first_round(8, [8, 100_010, 100_010]) == 100_011


def test_a_second_training_gets_new_rounds_and_a_useless_model_is_refused(pilot, monkeypatch):
    monkeypatch.setenv(*next(iter(SECRETS.items())))
    take_identity()
    trainees, idle = {}, {"rounds": 1, "detectors": ["svm"], "learning_rate": 1e-9}
    for node, name in enumerate(NAMES[:2], 2):
        configure(
            pilot.root / name,
            training=idle,
            chain={"rpc_url": pilot.url, "contract": pilot.contract},
        )
        home = Home(pilot.root / name)
        with home.chain() as chain:
            trainees[node] = prepare(home, chain, Progress())

    def deliver(messages):
        return {n: trainees[n].answer(m) for n, m in messages.items() if n in trainees}

    coordinator = Coordinator(trainees[2])
    coordinator._link = SimpleNamespace(online=set(trainees), deliver=deliver)
    coordinator.train(wait=0)
    assert (
        trainees[3].offered == b""
        and "STA: the model is right on under 80%" in trainees[3].last_refusal
    )
    assert (trainees[3].last_round, trainees[3].memory.last_round()) == (8, 10)

    coordinator._first = 0  # as a coordinator would that wanted two digests for one round
    with pytest.raises(Failure, match="has signed another update in this round"):
        coordinator._rounds()

    monkeypatch.setattr("orchestrator.pilot.trainee.LEAST_ACCURACY", 0)
    attested = []
    monkeypatch.setattr("contracts.registry.attest", lambda _, model: attested.append(model.round))
    coordinator._first = 11
    coordinator._rounds()
    coordinator._trainee = trainees[3]  # whose weights are still fresh
    coordinator._first = 13  # as one would that wanted to spend the others' funds
    with pytest.raises(Failure, match="has attested a model already"):
        coordinator._rounds()
    assert attested == [12, 12]

    trainees[3].memory.setdefault(("update", 100_008), b"pushed ahead by a coordinator")
    coordinator._gather(wait=0)  # which has no majority without that member
    assert coordinator._first == trainees[2].memory.last_round() + 1


def test_watch_refuses_an_altered_model_and_a_link_that_is_not_its_own(pilot, monkeypatch):
    monkeypatch.setenv(*next(iter(SECRETS.items())))
    folder = pilot.root / "LTA"
    (model,) = folder.glob("models/*.safetensors")
    model.write_bytes(model.read_bytes()[:-1] + b"?")
    with pytest.raises(InputError, match="missing or altered"):
        Watch(Home(folder))
    configure(folder, links={"STA-RTA": None})
    with pytest.raises(InputError, match=r"line \d+: links.STA-RTA: LTA has no such link"):
        Watch(Home(folder))
