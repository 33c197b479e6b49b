import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from spacy_normnet.stats.measures import bootstrap, difference, macro_auc, macro_f1


@pytest.mark.parametrize("labels", [2, 4])
def test_weighted_scores_equal_scikit_learns(labels):
    generator = np.random.default_rng(0)
    gold, weights = (
        generator.integers(labels, size=200),
        generator.integers(3, size=200),
    )
    scores = generator.random((200, labels)).round(1)  # With ties.
    predicted = scores.argmax(1)
    f1 = f1_score(gold, predicted, average="macro", sample_weight=weights)
    aucs = [
        roc_auc_score(gold == x, scores[:, x], sample_weight=weights)
        for x in range(labels)
    ]
    assert macro_f1(gold, predicted)(weights[None] * 1.0) == pytest.approx([f1])
    assert macro_auc(gold, scores)(weights[None] * 1.0) == pytest.approx(
        [np.mean(aucs)]
    )


def test_repeated_rows_of_a_text_do_not_narrow_the_interval():
    gold = np.arange(100) % 2
    predicted = np.where(np.arange(100) < 80, gold, 1 - gold)
    once = bootstrap(macro_f1(gold, predicted), range(100))
    twice = bootstrap(
        macro_f1(np.tile(gold, 2), np.tile(predicted, 2)), [*range(100)] * 2
    )
    assert once == pytest.approx(twice)
    assert once == pytest.approx((0.8, 0.72, 0.87), abs=0.015)


def test_a_difference_is_paired():
    gold = np.arange(100) % 2
    measure = macro_f1(gold, np.arange(100) % 3 % 2)
    assert bootstrap(difference(measure, measure), range(100)) == (0, 0, 0)
