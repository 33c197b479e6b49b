import pytest

from spacy_normnet.stats.measures import Interval
from spacy_normnet.text.inputs import TextInput
from spacy_normnet.training.comparison import Scores, choose
from spacy_normnet.training.data import Example
from spacy_normnet.training.evidence import gather_evidence
from spacy_normnet.training.summary import write_sentence


def scores(gain, spread=0.01, auc=0.02):
    gains = (Interval(x, x - spread, x + spread) for x in (gain, auc))
    return Scores(0.7 + gain, 0.8 + auc, *gains)


@pytest.mark.parametrize(
    ("new", "cost", "kind", "expected"),
    [
        (scores(0.025), 0.01, "dev", "names"),
        (scores(0.025, spread=0.03), 0.01, "dev", "none"),
        (scores(0.005, spread=0.001), 0, "dev", "none"),
        (scores(0.025), 0.03, "dev", "none"),
        (scores(0.025, auc=-0.03), 0, "dev", "none"),
        (scores(0.025), 0.01, "invented names", "none"),
        (scores(0.05), 0.01, "invented names", "names"),
    ],
)
def test_hiding_is_chosen_only_on_clear_evidence(new, cost, kind, expected):
    none = {"none": Scores(0.7, 0.8)}
    assert (
        choose(none | {"names": new}, none | {"names": scores(-cost)}, kind) == expected
    )


def test_random_words_win_where_they_do_best_and_are_called_that():
    new = {
        "none": Scores(0.7, 0.8),
        "names": scores(0.03),
        "random": scores(0.04, auc=0),
    }
    way = choose(new, new, "dev")
    ways = {x: dict.fromkeys(["new", "same"], y.to_json()) for x, y in new.items()}
    evidence = {"description": "9 dev rows"}
    sentence = write_sentence(
        {
            "hide": way,
            "share": 0.2,
            "requested": "auto",
            "evidence": evidence,
            "ways": ways,
        }
    )
    assert sentence.startswith("Hid random words in half of the training rows")
    assert "macro F1 by +4.0 (+3.0 to +5.0)" in sentence
    assert "only move the decision boundary; random words did best" in sentence


@pytest.mark.parametrize("has_dev", [True, False])
def test_no_text_is_on_both_sides_of_a_fold(has_dev):
    examples = [
        Example(
            TextInput(f"Text {i}", aspect=(j, j + 1)), "ab"[(i + j) % 2], str(i % 7)
        )
        for i in range(70)
        for j in range(2)
    ]
    dev = [Example(TextInput("New"), x) for x in "ab"] if has_dev else None
    folds = gather_evidence(examples, dev, None, parts=5, seed=0).folds
    assert len(folds) == 4
    for train, same, new in folds:
        assert {x.item.text for x in train}.isdisjoint(x.item.text for x in same + new)
        assert {x.group for x in train}.isdisjoint(x.group for x in new)
    assert has_dev or sorted(x for fold in folds for x in fold.new) == sorted(examples)
