"""The contract against a model of the verdict rule that shares no code with it."""

from hypothesis import given, settings
from hypothesis import strategies as st

from contracts.ballots import Ballot, Count
from contracts.consortium import LinkEnds
from tests.contracts.chain import Chain
from tests.ledger.founding import genesis


def rule(members, links, named):
    """`named` has the links that each member named, for the members that voted."""
    reporters = {member for member in named if named[member]}
    confirmed = {
        link
        for link, (one, other) in enumerate(links)
        if one != other and link in named.get(one, ()) and link in named.get(other, ())
    }
    silent = set(range(members)) - set(named)
    if len(reporters) > members / 2:
        verdict = "attack", "network"
    elif confirmed:
        verdict = "attack", "link"
    elif reporters:
        verdict = "suspected", None
    elif not silent:
        verdict = "clear", None
    else:
        verdict = "undecided", None
    return verdict, reporters, silent, confirmed


@st.composite
def windows(draw):
    """Members, links and ballots in their order of arrival; some are repeats or out of bounds."""
    members = draw(st.integers(1, 7))
    seats = st.integers(0, members - 1)
    links = draw(st.lists(st.tuples(seats, seats), min_size=1, max_size=6))
    flooded = draw(st.sets(st.integers(0, len(links) - 1)))
    arrivals = []
    for seat in [*draw(st.permutations(range(members))), draw(seats)]:
        manner = draw(st.sampled_from(["honest"] * 4 + ["silent", "liar", "trespasser"]))
        counts = [
            Count(link, 4 + (draw(st.booleans()) if manner == "liar" else link in flooded), 9, 4)
            for link, ends in enumerate(links)
            if seat in ends or manner == "trespasser"
        ]
        if manner != "silent":
            arrivals.append((seat, tuple(counts)))
    return members, links, arrivals


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(windows())
def test_after_every_ballot_the_contract_says_what_the_rule_says_and_never_less(window):
    members, links, arrivals = window
    chain = Chain.start(genesis(members, [LinkEnds(str(ends), *ends) for ends in links]))
    named, levels, widenings = {}, [], 0

    for seat, counts in arrivals:
        (_, scope_before), _, _, confirmed_before = rule(members, links, named)
        allowed = seat not in named and all(seat in links[count.link] for count in counts)
        assert (chain.cast(seat, Ballot(0, 1, "", counts)) is None) == allowed
        if allowed:
            named[seat] = {count.link for count in counts if count.flagged > count.threshold}

        got = chain.verdict(0)
        (word, scope), reporters, silent, confirmed = rule(members, links, named)
        assert (got.level.verdict, got.level.scope) == (word, scope)
        assert (set(got.reporters), set(got.silent)) == (reporters, silent)
        assert (set(got.confirmed), got.final) == (confirmed, not silent)
        levels.append(got.level)
        widenings += scope != scope_before or (scope == "link" and confirmed != confirmed_before)

    assert levels == sorted(levels)
    assert len(list(chain.deployment.events("AttackConfirmed"))) == widenings
