import pickle

import numpy as np
import pytest

from nodes.detectors.ensemble import Ensemble
from orchestrator.simulation.hosts import Hosts
from tests.runs.driving import SHORT, simulate

SCRAP = 32  # bytes: eight neighbouring features are enough to count as a leak


class Tapped(Hosts):
    """Keeps every flow that a node is handed, and all that a node returns, as Ray would send it."""

    def __init__(self):
        super().__init__()
        self.flows, self.sent = [], []

    def call(self, method, calls):
        for arguments in calls.values():
            if method == "open":
                share = arguments[1].share
                self.flows += [share.training.features, share.validation.features]
            if method == "tick" and arguments[2]:
                self.flows += arguments[2][1].values()
        replies = super().call(method, calls)
        self.sent.append(pickle.dumps(replies))
        return replies


def leaks(tmp_path, settings):
    hosts = Tapped()
    simulate(tmp_path, SHORT | {"training.rounds": 3} | settings, hosts=hosts)
    flows, sent = np.concatenate(hosts.flows), b"".join(hosts.sent)
    assert len(flows) > 30_000 and len(sent) > 10**6
    model = Ensemble.from_bytes((tmp_path / "models/round-0003.safetensors").read_bytes())
    # The flags in the first columns are mostly zeros, which any message holds.
    size = model.card.features.index("bytes")
    forms = flows, flows.astype(np.float64), model.scaled(flows).numpy()
    scraps = {row[size - 2 :].tobytes()[:SCRAP] for form in forms for row in form}
    return sum(sent[at : at + SCRAP] in scraps for at in range(len(sent)))


@pytest.mark.parametrize(
    ("attackers", "leaked"),
    [([], False), ([{"node": "MT", "does": "tests.runs.plugins:Leak"}], True)],
)
def test_no_flow_is_in_anything_that_a_node_sends_unless_one_is_planted(
    tmp_path, attackers, leaked
):
    assert bool(leaks(tmp_path, {"attackers": attackers})) == leaked
