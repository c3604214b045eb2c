"""`train`: from a member's own recordings to a model that the chain has accepted."""

import hashlib
import logging
import socket
import time
from contextlib import closing
from threading import Thread

from contracts import registry
from contracts.registry import ModelEntry
from federation.grid import take_identity
from nodes.keys import Keys
from orchestrator.failures import Failure
from orchestrator.pilot import keystores, settings
from orchestrator.pilot.chain import Chain
from orchestrator.pilot.governance import member_account
from orchestrator.pilot.home import Home
from orchestrator.pilot.recordings import read_recordings
from orchestrator.pilot.settings import Endpoint
from orchestrator.pilot.trainee import Trainee
from orchestrator.plan import plan_of
from orchestrator.progress import Progress
from orchestrator.scenario import plugins
from orchestrator.scenario.schema import Node, Scenario
from orchestrator.terminal.console import say

SETTLING = 60  # seconds for the attestations to reach a block
OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def train(home: Home, coordinate: bool, wait: float, progress: Progress) -> ModelEntry:
    logging.getLogger("flwr").setLevel(logging.CRITICAL)
    take_identity()
    with home.held("train"), home.chain() as chain:
        trainee = prepare(home, chain, progress)
        with closing(trainee.memory):
            if coordinate:
                _coordinate(trainee, wait, progress)
            else:
                progress.stage(f"Waiting for the SuperLink at {home.site.superlink}")
                trainee.attend(home.site.superlink, wait)
        return _accepted(trainee)


def prepare(home: Home, chain: Chain, progress: Progress) -> Trainee:
    with settings.read(home.file, settings.Site) as site:
        nodes = {f"seat{seat.number}": Node() for seat in chain.sitting}
        scenario = Scenario(seed=site.seed, nodes=nodes, training=site.training)
        plugins.require_detectors(scenario)
        plugins.rule(scenario)
    account = member_account(home, chain)
    keys = Keys(account.key, keystores.unlock(home.path / keystores.BALLOT).key)
    name = next(s.name for s in chain.sitting if s is chain.seat_of(account.address))
    progress.stage("Reading this member's traffic")
    own = read_recordings(home, name)
    for note in own.notes(1):
        say(f"{name}: {note}", "yellow", stderr=True)
    share = own.share
    return Trainee(home, chain, keys, plan_of(scenario, share.training), share, progress)


def _coordinate(trainee: Trainee, wait: float, progress: Progress) -> None:
    from orchestrator.pilot.coordinator import Coordinator  # loads a web server

    coordinator = Coordinator(trainee)
    listener = trainee.home.listen("superlink", socket.SOCK_STREAM)
    with listener, coordinator.serving(listener):
        host, port = listener.getsockname()[:2]
        progress.stage(f"Waiting for the other members on {Endpoint(host, port)}")
        own = Endpoint(OWN_ADDRESS.get(host, host), port)
        node = Thread(target=trainee.attend, args=(own, wait), daemon=True)
        node.start()
        coordinator.train(wait)
        node.join(SETTLING)


def _accepted(trainee: Trainee) -> ModelEntry:
    """The chain says which model counts. The coordinator's copy serves only if its hash fits."""
    home, offered = trainee.home, trainee.offered or b""
    deadline = time.monotonic() + (SETTLING if offered else 0)
    while True:
        models = registry.accepted_models(trainee.chain.deployment)
        if models and (model := models[-1]).round > trainee.accepted_round:
            if hashlib.sha256(offered).digest() == model.digest:
                home.keep_model(offered)
            if home.model(model.digest):
                home.note_in_force(model.round, model.digest)
                return model
        if time.monotonic() >= deadline:
            reason = trainee.last_refusal or "no majority's attestations reached a block"
            raise Failure(f"the chain accepted no new model: {reason}.")
        time.sleep(0.2)
