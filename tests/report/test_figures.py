import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from federation.quality import median_losses
from federation.state import Contribution
from orchestrator.results.detection import roc


def test_every_roc_point_and_the_area_are_scikit_learns_even_with_ties():
    random = np.random.default_rng(0)
    attack = random.random(3000) < 0.3
    margins = (random.normal(size=3000) + 2 * attack).round(1)
    curve = roc(attack, margins)
    exact = np.transpose(roc_curve(attack, margins, drop_intermediate=False)[:2])
    points = np.transpose([curve["false_positive_rate"], curve["recall"]])
    assert len(points) > 20 and all(np.abs(exact - p).sum(1).min() < 1e-5 for p in points)
    assert curve["area"] == pytest.approx(roc_auc_score(attack, margins))
    assert roc(attack[attack], margins[attack]) is None


def test_a_rounds_loss_is_the_median_judges_and_nobody_judges_their_own_update():
    def scores(benign, *families):
        return Contribution(np.array([[benign, *families, 9, 9]] * 5, np.float32))

    judges = {0: scores(1, 2, 4), 1: scores(1, np.nan, 1), 2: scores(900, 900, 900)}
    junk = {3: Contribution(np.zeros(3, np.float32))}
    assert median_losses(judges | junk, (5, 5), [2, 3]) == (2, {2: 1.5, 3: 2})
    assert median_losses(junk, (5, 5), [2, 3]) == (None, {})
