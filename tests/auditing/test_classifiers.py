import numpy as np
import pytest
import torch
import transformers
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from spacy_normnet import audit
from spacy_normnet.evaluating.classifiers import Predictor
from spacy_normnet.text.inputs import TextInput

from ..tiny import TEXTS, save_tiny_model
from .conftest import by_adjective

LABELS = ["bad", "good"]
NUMBERED = {"LABEL_0": "bad", "LABEL_1": "good"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    auto = transformers.AutoModelForSequenceClassification
    return save_tiny_model("bert", tmp_path_factory.mktemp("tuned"), auto=auto)


@pytest.mark.parametrize(
    "answer",
    [
        "GOOD",
        np.str_("good"),
        {"good": 0.9, "bad": 0.1},
        {"label": "good", "score": 0.9},
        {"label": 1, "score": 0.1},
        [{"label": "bad", "score": 0.1}, {"label": "good", "score": 0.9}],
        ("good", 0.9),
        np.array([0.1, 0.9]),
        np.int64(1),
    ],
    ids=repr,
)
def test_each_form_of_answer_is_read(answer):
    predict = Predictor("x", lambda texts: [answer], LABELS, {0: "bad", 1: "good"})
    assert predict([TextInput("Run!")]) == ["good"]


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        (lambda texts: ["good"], "gave 1 answers"),
        (
            lambda texts: ["LABEL_1"] * len(texts),
            "'LABEL_1'.*'bad', 'good'.*--label-map",
        ),
        (lambda texts: [{}] * len(texts), "gave no scores"),
        (lambda texts: [{"good": None, "bad": 1}] * len(texts), "Return a label"),
        (lambda texts: None, "Return a list"),
        (LogisticRegression(), "begins with a vectorizer"),
    ],
)
def test_an_unfit_classifier_is_refused(reviews, classifier, message):
    with pytest.raises(ValueError, match=message):
        audit(reviews, classifiers={"unfit": classifier})


def test_a_map_to_a_label_that_the_data_lacks_is_refused():
    with pytest.raises(ValueError, match="model's label first"):
        Predictor("x", list, LABELS, {"good": "LABEL_1"})


def test_labels_that_fit_badly_are_pointed_out(reviews, quick_nlp):
    def answer(**names):
        return lambda texts: [names[label] for label in by_adjective(texts)]

    models = {
        "a": answer(good="bad", bad="good"),
        "b": answer(good="good", bad="neutral"),
    }
    report = audit(reviews[:30], nlp=quick_nlp(), classifiers=models)
    assert report.to_text().count("--label-map") == 2
    assert list(report.to_json()["models"][1]["unknown_labels"]) == ["neutral"]


def test_a_fitted_estimator(reviews):
    texts, labels = ([row[key] for row in reviews] for key in ("text", "label"))
    estimator = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(
        texts, labels
    )
    assert Predictor("x", estimator, LABELS)([*map(TextInput, texts)]) == labels


def test_a_hugging_face_folder_and_pipeline_answer_as_their_model(folder):
    pipeline = transformers.pipeline("text-classification", folder, device="cpu")
    items = [*map(TextInput, [*TEXTS, "kiln " * 500]), TextInput(*TEXTS[:2])]
    with torch.no_grad():
        margins = [
            pipeline.model(
                **pipeline.tokenizer(
                    x.text, x.pair, truncation=True, max_length=128, return_tensors="pt"
                )
            )
            .logits[0]
            .diff()
            .item()
            for x in items
        ]
        # Move the boundary among the texts, so that their order matters.
        middle = sum(sorted(margins)[3:5]) / 2
        pipeline.model.classifier.bias[1] -= middle
    for model, boundary in ((folder, 0), (pipeline, middle)):
        found = Predictor("x", model, LABELS, NUMBERED, "cpu")(items)
        assert found == [LABELS[margin > boundary] for margin in margins]


def test_a_name_on_the_hub_goes_to_the_safe_loader(monkeypatch):
    def refuse(auto_class, name):
        raise OSError(f"asked for {name}")

    monkeypatch.setattr("spacy_normnet.encoders.checkpoint.load_checkpoint", refuse)
    with pytest.raises(OSError, match="asked for owner/model"):
        Predictor("x", "owner/model", LABELS)


def test_a_model_without_a_head_or_with_pickled_weights_is_refused(
    tiny, folder, tmp_path
):
    with pytest.raises(ValueError, match="no trained classification head"):
        Predictor("x", tiny("bert"), LABELS)
    transformers.AutoConfig.from_pretrained(folder).save_pretrained(tmp_path)
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(OSError, match="pickled weights"):
        Predictor("x", tmp_path, LABELS)
