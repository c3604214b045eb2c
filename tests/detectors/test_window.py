import pytest
from scipy.stats import binom

from nodes.detectors.window import CONFIDENCE, Lookout, flag_rate_bound, threshold


@pytest.mark.parametrize("false_alarm", [1e-2, 1e-7, 1e-10])
@pytest.mark.parametrize("flag_rate", [0.001, 0.01, 0.3, 0.99])
def test_the_threshold_is_the_least_count_with_a_small_enough_binomial_tail(flag_rate, false_alarm):
    for total in (0, 1, 2, 3, 7, 50, 1000, 100_000):
        count = threshold(total, flag_rate, false_alarm)
        assert binom.sf(count, total, flag_rate) <= false_alarm * 1.001, total
        assert binom.sf(count - 1, total, flag_rate) > false_alarm * 0.999, total


@pytest.mark.parametrize(("flagged", "benign"), [(0, 100), (3, 1000), (50, 60)])
def test_at_the_bound_so_few_flagged_flows_would_be_a_rare_event(flagged, benign):
    bound = flag_rate_bound(flagged, benign)
    assert binom.cdf(flagged, benign, bound) == pytest.approx(1 - CONFIDENCE)


def test_a_node_without_benign_flows_to_calibrate_on_never_names_a_link():
    assert threshold(500, flag_rate_bound(0, 0), 1e-7) == 500


def test_a_flood_passes_the_threshold_and_a_rush_hour_does_not(trained, toy):
    lookout = Lookout(trained, *toy(1500, 4))
    features, labels = toy(9000, 5)
    benign, udp = features[labels == 0], features[labels == 2]
    quiet, rush, flood, idle = lookout.read([benign[:100], benign, udp[:100], benign[:0]])
    assert [len(r.flagged) > r.threshold for r in (quiet, rush, flood, idle)] == [0, 0, 1, 0]
    assert [r.total for r in (quiet, rush, flood, idle)] == [100, len(benign), 100, 0]
    assert rush.threshold > quiet.threshold
    assert lookout.family(flood.flagged) == "UDP"
