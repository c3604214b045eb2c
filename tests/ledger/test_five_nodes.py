"""Real replicas, the real contract and QBFT together."""

from collections import defaultdict

from contracts import ballots, consortium
from contracts.ballots import Ballot, Count, Level
from nodes.ledger.peer import Packet, Peer
from tests.ledger.founding import EPOCH, MT, MT_SP, NAMES, SP, TIMEOUT_MS, Node, notary

TICK_MS = 50


class Consortium:
    def __init__(self):
        self.now_ms = EPOCH * 1000
        self.nodes = [Node.start() for _ in NAMES]
        self.peers = {
            name: Peer(name, NAMES, node.replica, notary(seat), TIMEOUT_MS, self.now_ms)
            for seat, (name, node) in enumerate(zip(NAMES, self.nodes, strict=True))
        }
        self._arrivals = defaultdict(list)

    def run(self, seconds, connected=lambda sender, addressee: True):
        for _ in range(seconds * 1000 // TICK_MS):
            self.now_ms += TICK_MS
            arrivals, self._arrivals = self._arrivals, defaultdict(list)
            for name, peer in self.peers.items():
                for packet in peer.step(self.now_ms, arrivals[name]):
                    if connected(name, packet.peer):
                        self._arrivals[packet.peer].append(Packet(name, packet.payload))

    def report_flood_on_mt_sp(self, window):
        for seat, node in enumerate(self.nodes):
            counts = (Count(MT_SP, 90, 100, 5),) if seat in (MT, SP) else ()
            ballots.cast(node.voter(seat), Ballot(window, 1, "LDAP" if counts else "", counts))

    def heads(self):
        return {node.replica.head.hash for node in self.nodes}

    def levels(self, window):
        windows = range(window, window + 1)
        return {v.level for node in self.nodes for v in ballots.verdicts(node.deployment, windows)}


def test_five_nodes_make_a_block_a_second_and_agree_on_a_verdict():
    five = Consortium()
    five.run(1)
    five.report_flood_on_mt_sp(0)
    five.run(3)

    assert len(five.heads()) == 1
    assert five.nodes[0].replica.head.block_number == 3
    assert five.levels(0) == {Level.LINK_ATTACK}
    assert {cast.block for cast in ballots.ballots(five.nodes[0].deployment, 0)} == {1}
    assert tuple(seat.name for seat in consortium.seats(five.nodes[0].deployment)) == NAMES
    assert not any(peer.refusals or peer.conflicts for peer in five.peers.values())


def test_gossip_routes_around_a_dead_channel_without_losing_a_block():
    five = Consortium()
    five.report_flood_on_mt_sp(2)
    five.run(7, lambda *ends: set(ends) != {"MT", "SP"})

    assert len(five.heads()) == 1
    assert {five.nodes[MT].replica.sealed(number).round for number in range(1, 7)} == {0}
    assert five.levels(2) == {Level.LINK_ATTACK}


def test_four_carry_on_without_the_fifth_and_it_catches_up_with_its_ballot_in_time():
    five = Consortium()
    five.report_flood_on_mt_sp(0)
    five.run(7, lambda *ends: "SP" not in ends)
    assert five.levels(0) == {Level.SUSPECTED, Level.UNDECIDED}

    five.run(3)
    assert len(five.heads()) == 1
    assert five.levels(0) == {Level.LINK_ATTACK}


def test_without_a_quorum_the_chain_halts_then_resumes_and_missed_windows_are_not_clear():
    five = Consortium()
    genesis = five.heads()
    five.report_flood_on_mt_sp(0)
    five.run(30, lambda *ends: len({end in ("MT", "SP") for end in ends}) == 1)
    assert five.heads() == genesis

    five.run(1)
    assert len(five.heads()) == 1
    assert five.heads() != genesis
    assert five.levels(0) == {Level.UNDECIDED}


def test_a_validator_that_is_voted_out_follows_the_other_four():
    five = Consortium()
    for seat, node in enumerate(five.nodes[:3]):
        consortium.approve(node.account(seat), EPOCH + 60, "setValidator", SP, False)
    five.run(8)

    follower = five.nodes[SP].replica
    assert len(five.heads()) == 1
    assert [len(follower.sealed(number).seals) for number in range(1, 8)] == [4] + [3] * 6
    assert follower.pledge.height == 1
