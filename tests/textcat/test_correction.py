import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from spacy_normnet.textcat.correction import Correction
from spacy_normnet.textcat.linear import Reading


def make_reading(rows=60, labels=3, width=80):
    random = np.random.default_rng(0)
    words = csr_matrix((random.random((rows, 20)) < 0.2).astype(np.float32))
    vectors = random.normal(3, 1, (rows, width)).astype(np.float32)
    return Reading(random.normal(size=(rows, labels)), words, vectors)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("width", [0, 80])
def test_the_heads_add_what_the_correction_adds(multi_label, width):
    reading = make_reading(width=width)
    correction = Correction(reading, multi_label)
    gold = np.eye(3, dtype=bool)[np.arange(12) % 3]
    correction.fit(range(12), gold)
    words, vectors = correction.to_heads()
    folded = reading.logits + words(reading.words) + vectors(reading.vectors)
    np.testing.assert_allclose(folded, correction.logits, atol=1e-4)
    assert (correction.logits - reading.logits)[:12][gold].mean() > 0.5


def test_without_logits_it_is_logistic_regression():
    reading = make_reading(width=0)._replace(logits=np.zeros((60, 3)))
    labels = np.arange(30) % 3
    correction = Correction(reading, False)
    correction.fit(range(30), np.eye(3, dtype=bool)[labels])
    features = np.column_stack([np.ones(60), 2**0.5 * reading.words.toarray()])
    model = LogisticRegression(fit_intercept=False, tol=1e-8).fit(features[:30], labels)
    expected = model.decision_function(features)
    np.testing.assert_allclose(correction.logits, expected, atol=2e-3)


def test_a_new_label_is_given_to_rows_like_its_own():
    reading = make_reading()
    reading.vectors[:10] += 4
    correction = Correction(reading, False)
    gold = np.eye(4, dtype=bool)[[3, 3, 3, 0, 1, 2]]
    correction.fit([0, 1, 2, 20, 21, 22], gold)
    assert np.flatnonzero(correction.logits.argmax(1) == 3).tolist() == [*range(10)]


def test_no_row_is_chosen_twice_even_in_a_very_large_batch(monkeypatch):
    monkeypatch.setattr("spacy_normnet.textcat.correction._MOST_ROWS", 5)
    chosen = Correction(make_reading(), False).choose(100, [3], [4])
    assert sorted(chosen) == [i for i in range(60) if i not in (3, 4)]
