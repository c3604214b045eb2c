"""Steps 2 and 3 of a run: Flower's rounds over the nodes, and each checkpoint onto the chain."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import safetensors.numpy
from flwr.app import ArrayRecord, Message

from federation import records
from federation.grid import ActorGrid
from federation.state import Array, Certificate, State
from federation.strategy import TRAIN, AttestedStrategy, RoundReport
from nodes.detectors.ensemble import Ensemble
from nodes.errors import InputError
from nodes.member import model_file
from orchestrator.failures import NoModel
from orchestrator.folder import RunFolder, write_whole
from orchestrator.plan import plan_of
from orchestrator.progress import Progress
from orchestrator.scenario import plugins
from orchestrator.scenario.schema import Scenario
from orchestrator.simulation.clock import Ledger
from orchestrator.simulation.hosts import Hosts
from orchestrator.simulation.site import Setup

FIRST_NODE_ID = 2  # Flower keeps 0 and 1 for itself


@dataclass
class History:
    certificate: dict[int, bytes]
    reports: list[RoundReport]
    in_force: int = 0  # the round of the last model that the chain accepted


def train(setup: Setup, hosts: Hosts, ledger: Ledger, progress: Progress) -> History:
    """Goes on from the folder's checkpoint, if it has one. `setup` is that of any node."""
    scenario, folder = setup.scenario, setup.folder
    plan = plan_of(scenario, setup.share.training)
    ensemble = Ensemble(plan.card, plan.seed)
    state, history = State.initial(ensemble.vector.numpy(), len(scenario.founders)), History({}, [])
    if folder.checkpoint.exists():
        state, history = _load(folder)

    def on_round(report: RoundReport, state: State, certificate: Certificate) -> None:
        history.reports.append(report)
        history.certificate = dict(certificate)
        left_out = ", ".join(scenario.founders[seat] for seat in report.rejected)
        progress.advance(report.round, f"left out: {left_out}" if left_out else "")
        if plan.is_checkpoint(report.round):
            if report.aggregator is not None and state.surveyed:
                write_whole(folder.model(report.round), model_file(ensemble, state))
                history.in_force = ledger.settle(report.round)
            hosts.bring_back()
            _save(folder, state, history)

    if len(history.reports) <= plan.rounds:
        del history.reports[state.round + 1 :]
        logging.getLogger("flwr").setLevel(logging.ERROR)
        nodes = dict(enumerate(scenario.founders, FIRST_NODE_ID))
        strategy = AttestedStrategy(
            plan.recipe(ensemble), setup.trainers, nodes, state, history.certificate, on_round
        )
        grid = ActorGrid(nodes, _Courier(scenario, hosts, nodes).deliver)
        strategy.start(grid, ArrayRecord(), num_rounds=plan.rounds - state.round)
    # Attestations that are still under way would put another model in force while nodes watch.
    endorsed = [r.round for r in history.reports if r.aggregator is not None]
    if history.in_force != max(filter(plan.is_checkpoint, endorsed), default=None):
        raise NoModel(
            "the chain did not accept the last model, so there is nothing to watch with. "
            "The members disagreed, or the network is too poor for the chain to make blocks."
        )
    return history


class _Courier:
    """Delivers Flower's messages. An attacker that rushes hears the honest updates first."""

    def __init__(self, scenario: Scenario, hosts: Hosts, nodes: Mapping[int, str]) -> None:
        self._hosts, self._nodes, self._honest = hosts, nodes, scenario.honest
        attackers = zip(scenario.attackers, plugins.attackers(scenario), strict=True)
        self._rushing = {a.node for a, built in attackers if getattr(built, "rushes", False)}

    def deliver(self, messages: Mapping[int, Message]) -> dict[int, Message]:
        late = {
            node: message
            for node, message in messages.items()
            if message.metadata.message_type == TRAIN and self._nodes[node] in self._rushing
        }
        replies = self._ask({n: m for n, m in messages.items() if n not in late}, {})
        overheard: dict[int, Array] = {}
        for node, reply in replies.items():
            if late and self._nodes[node] in self._honest:
                with suppress(*records.MALFORMED):
                    updates = records.get_contributions(reply.content, "update")
                    overheard |= {seat: update.values for seat, update in updates.items()}
        return dict(sorted((replies | self._ask(late, overheard)).items()))

    def _ask(self, messages: Mapping[int, Message], overheard: Any) -> dict[int, Message]:
        calls = {self._nodes[node]: (message, overheard) for node, message in messages.items()}
        replies = self._hosts.call("answer", calls)
        return {node: replies[name] for node, name in self._nodes.items() if name in replies}


def _save(folder: RunFolder, state: State, history: History) -> None:
    about = {"history": msgspec.json.encode(history).decode()}
    write_whole(folder.checkpoint, safetensors.numpy.save(state.arrays(), about))


def _load(folder: RunFolder) -> tuple[State, History]:
    try:
        with safetensors.safe_open(folder.checkpoint, "numpy") as file:
            history = msgspec.json.decode(file.metadata()["history"], type=History)
        return State(**safetensors.numpy.load_file(folder.checkpoint)), history
    except (safetensors.SafetensorError, msgspec.DecodeError, KeyError, TypeError) as error:
        mend = "Delete it, and training starts over."
        raise InputError(f"{folder.checkpoint}: is damaged ({error}). {mend}") from error
