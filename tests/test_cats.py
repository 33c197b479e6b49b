import pytest
import spacy

from spacy_normnet.pipeline.cats import load_model, predict_cats
from spacy_normnet.text.inputs import TextInput

ITEMS = [TextInput("We need water."), TextInput("A pair", "of texts")]


@pytest.mark.parametrize("factory", ["textcat", "textcat_multilabel"])
def test_spacys_own_classifiers(factory, tmp_path):
    nlp = spacy.blank("xx")
    component = nlp.add_pipe(factory, "mine")
    for label in ("water", "food"):
        component.add_label(label)
    nlp.initialize()
    nlp.to_disk(tmp_path)
    found = predict_cats(load_model(tmp_path), ITEMS)
    assert found.multi_label == (factory == "textcat_multilabel")
    first = dict(zip(found.labels, found.probabilities[0], strict=True))
    assert first == pytest.approx(nlp(ITEMS[0].text).cats, abs=1e-5)
    assert predict_cats(nlp, []).probabilities.shape == (0, 0)


def test_a_pipeline_without_a_classifier_is_refused():
    with pytest.raises(ValueError, match=r"sets doc\.cats"):
        predict_cats(spacy.blank("xx"), ITEMS)
