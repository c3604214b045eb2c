import pytest

from orchestrator.scenario.mistakes import Mistake
from orchestrator.traffic import prepare
from tests.runs.driving import scenario_of

FEW = {"data.episodes": 600}


def test_a_withheld_family_is_at_no_node_and_still_held_out():
    traffic = prepare(scenario_of(FEW | {"training.withheld": ["ldap"]}))
    label = traffic.held_out.classes.index("LDAP")
    parts = [part for share in traffic.shares.values() for part in vars(share).values()]
    assert label in traffic.held_out.labels
    assert not any(label in part.labels for part in parts)


def test_withholding_a_family_that_the_data_lacks_is_a_mistake():
    with pytest.raises(Mistake, match="Did you mean LDAP"):
        prepare(scenario_of(FEW | {"training.withheld": ["LDPA"]}))
