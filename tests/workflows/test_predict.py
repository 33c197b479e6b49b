import json
import logging
import pickle
from pathlib import Path
from types import SimpleNamespace

import pytest
import spacy
from pyarrow import parquet
from spacy.language import Language
from spacy.tokens import DocBin

from spacy_normnet import predict
from spacy_normnet.base.inputs import TextInput
from spacy_normnet.io.columns import Columns
from spacy_normnet.io.loading import read_labelled
from spacy_normnet.textcat.linear import LinearClassifier
from spacy_normnet.workflows.bulk.worker import Worker, make_request, read_answer
from spacy_normnet.workflows.model import LoadedClassifier
from spacy_normnet.workflows.predict import RowPredictor

from ..cli.conftest import parse_jsonl
from .conftest import NEEDS, as_rows, make_model, read_csv

GERMAN = "Die Lieferung kam leider viel zu spät an, und das Essen war auch schon kalt."
ENGLISH = "The delivery came far too late, and the food was already cold by that time."


@Language.component("shouting")
def shouting(doc):
    doc.cats = {"loud": 0.9, "calm": 0.1} if doc.text.isupper() else {"calm": 1.0}
    return doc


def test_rows_come_back_in_order_and_untouched(cli, saved):
    Path("in.csv").write_text("id;text\n007;Lovely tea\n=1+1; \n-3;Cold tea\n")
    result = cli("predict", saved, "in.csv", "-o", "out.csv")
    assert Path("out.csv").read_text().splitlines() == [
        "id;text;prediction;confidence",
        "007;Lovely tea;good;0.9526",
        "=1+1; ;;",
        "-3;Cold tea;bad;0.8808",
    ]
    assert "2 row(s). 1 more had no text" in result.err
    assert ["bad", "50.0%", "75.0%"] in [x.split() for x in result.err.splitlines()]


def test_standard_input_and_shards(cli, saved):
    result = cli("predict", saved, "-", stdin=b"Lovely\n\nCold\n")
    assert [x["prediction"] for x in parse_jsonl(result.out)] == ["good", None, "bad"]
    Path("in").mkdir()
    Path("in/a.csv").write_text("text\nLovely\n")
    Path("in/b.txt").write_text("Cold\n")
    assert cli("predict", saved, "in", "-o", "out").error is None
    assert read_csv("out/a.csv")[0]["prediction"] == "good"
    assert parse_jsonl(Path("out/b.txt.jsonl").read_text())[0]["prediction"] == "bad"


def test_python_objects_and_files_give_the_same_rows(model):
    pandas = pytest.importorskip("pandas")
    rows = [{"id": 1, "text": "Lovely"}, {"id": 2, "text": None}]
    expected = [
        {"id": 1, "text": "Lovely", "prediction": "good", "confidence": 0.9526},
        {"id": 2, "text": None, "prediction": None, "confidence": None},
    ]
    assert (
        predict(model, iter(rows)) == predict(model, pandas.DataFrame(rows)) == expected
    )
    assert predict(model, rows, "out.jsonl") is None
    assert parse_jsonl(Path("out.jsonl").read_text()) == expected
    assert "prediction" not in rows[0]
    assert predict(model, []) == []


def test_confidence_is_a_number_in_parquet(model):
    predict(model, as_rows("", "Lovely"), "out.parquet")
    assert parquet.read_table("out.parquet")["confidence"].to_pylist() == [None, 0.9526]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_several_labels_read_back(needs, suffix):
    predict(needs, as_rows("Rice, so thirsty", "Hello", "Soup"), f"out.{suffix}")
    data = read_labelled(f"out.{suffix}", Columns(label="prediction"))
    assert [x.labels for x in data.examples] == [("food", "water"), (), ("food",)]
    assert float(data.examples[2].row.get("confidence")) == 0.5498


def test_labels_stay_numbers_or_text_in_csv():
    nlp = spacy.blank("xx")
    textcat = nlp.add_pipe("textcat")
    textcat.add_label("-1"), textcat.add_label("=x")
    nlp.initialize()
    for scores, cell in [([[1, 0]], "-1"), ([[0, 1]], "'=x")]:
        textcat.predict = lambda docs, x=scores: textcat.model.ops.asarray2f(x)
        predict(nlp, as_rows("Tea"), "out.csv")
        assert read_csv("out.csv")[0]["prediction"] == cell


@pytest.mark.parametrize("output", [None, "out.csv"])
def test_a_column_is_never_overwritten(model, output):
    with pytest.raises(ValueError, match="already has a column 'confidence'"):
        predict(model, [{"text": "Tea", "confidence": 3}], output)
    assert not Path("out.csv").exists()


def test_outputs_that_would_lose_something_are_refused(model, saved):
    with pytest.raises(ValueError, match="cannot hold"):
        predict(model, as_rows("Tea"), "out.spacy")
    Path("in").mkdir()
    DocBin(docs=[model.make_doc("Lovely")]).to_disk("in/a.spacy")
    assert predict(model, "in/a.spacy")[0]["prediction"] == "good"
    with pytest.raises(ValueError, match="cannot hold"):
        predict(model, "in", "out")
    with pytest.raises(ValueError, match="would overwrite"):
        predict(saved, as_rows("Tea"), saved / "meta.json")


def test_the_columns_of_training_come_before_the_usual_ones():
    nlp = make_model(columns={"text": "review"})
    both = [{"text": "Cold", "review": "Lovely"}]
    assert predict(nlp, both)[0]["prediction"] == "good"
    assert predict(nlp, both, column="text")[0]["prediction"] == "bad"
    assert predict(nlp, as_rows("Cold"))[0]["prediction"] == "bad"
    with pytest.raises(ValueError, match="--column"):
        predict(nlp, [{"body": "Cold"}])


def test_any_pipeline_that_sets_cats():
    nlp = spacy.blank("xx")
    with pytest.raises(ValueError, match="gave no scores"):
        predict(nlp, as_rows("Tea"))
    nlp.add_pipe("shouting")
    assert [x["prediction"] for x in predict(nlp, as_rows("TEA", "Tea"))] == [
        "loud",
        "calm",
    ]


def test_one_of_two_classifiers_must_be_named():
    nlp = make_model()
    nlp.add_pipe("keywords", "needs", config={"weights": NEEDS})
    rows = as_rows("Fine rice")
    with pytest.raises(ValueError, match=r"keywords, needs\. Name one with"):
        predict(nlp, rows)
    assert predict(nlp, rows, component="keywords")[0]["prediction"] == "good"
    assert predict(nlp, rows, component="needs")[0]["prediction"] == ["food"]


def test_another_language_is_refused_unless_the_model_reads_it(model, caplog):
    with pytest.raises(ValueError, match="in German, but the model is for English"):
        predict(model, as_rows(GERMAN))
    assert predict(model, as_rows(GERMAN), any_language=True)
    assert predict(make_model(multilingual=True), as_rows(GERMAN))
    assert "not in English" not in caplog.text
    predict(model, as_rows(GERMAN, ENGLISH, ENGLISH))
    assert "About 33% of the input is not in English" in caplog.text


def find_skipped(model, texts, **options):
    rows = predict(model, as_rows(*texts), **options)
    return [x["text"] for x in rows if x["prediction"] is x["confidence"] is None]


@pytest.mark.parametrize("explain", [False, True])
def test_a_row_in_another_language_gets_no_prediction(model, caplog, explain):
    foreign = [
        GERMAN,
        f"{GERMAN}\x00\n",
        "配達がとても遅くて、料理はもう冷めていました。",
    ]
    noisy = ["lol ok", "omg sooo gud!!! c u 2moro @bob", "crème brûlée", "Danke!"]
    texts = [*foreign, *noisy, f"{GERMAN} {ENGLISH}", *[ENGLISH] * 40]
    assert find_skipped(model, texts, explain=explain) == foreign
    assert "3 row(s) have no prediction, since they are not in English" in caplog.text
    assert find_skipped(model, texts, any_language=True) == []
    assert find_skipped(make_model(multilingual=True), texts) == []


def teach_words(nlp, knows):
    classifier = LinearClassifier()
    classifier.words = SimpleNamespace(knows=knows)
    nlp.get_pipe("keywords").model = SimpleNamespace(attrs={"classifier": classifier})


def test_a_model_reads_a_second_language_whose_words_it_has_learned():
    nlp = make_model()
    teach_words(nlp, lambda word: word in GERMAN.lower())
    french = (
        "La livraison est arrivée beaucoup trop tard, et le repas était déjà froid."
    )
    assert find_skipped(nlp, [GERMAN, french, *[ENGLISH] * 4]) == [french]


def test_a_language_that_spacy_lacks_is_checked_too():
    swahili = "Chakula kilifika kimechelewa sana, na kilikuwa tayari kimepoa kabisa."
    nlp = make_model(lang="xx", language="sw")
    with pytest.raises(ValueError, match="in English, but the model is for Swahili"):
        predict(nlp, as_rows(ENGLISH))
    english = f"{ENGLISH} We will not order from them again."
    assert find_skipped(nlp, [swahili, swahili, english]) == [english]


def test_an_english_title_does_not_make_a_row_foreign():
    danish = "Leveringen kom desværre alt for sent, og maden var allerede blevet kold."
    texts = [
        danish,
        danish,
        "find et soundtrack med titlen The House of the Yellow Carpet",
    ]
    assert find_skipped(make_model(lang="da"), texts) == []


def test_the_summary_lists_frequent_names_that_training_lacked(caplog):
    nlp = make_model()
    teach_words(nlp, lambda phrase: phrase == "London")
    texts = ["We flew from London to Oklahoma."] * 2
    texts += ["Pray for #oklahoma", "We flew to Paris."]
    with caplog.at_level(logging.INFO, "spacy_normnet"):
        predict(nlp, as_rows(*texts))
    assert caplog.text.endswith("their frequency in 4 rows:\n  Oklahoma 75%\n")


def test_an_interrupted_run_resumes_and_counts_every_row(cli, saved, monkeypatch):
    Path("in.txt").write_text("Lovely\n" * 256 + "Cold\n" * 44)
    describe, sizes = RowPredictor.describe, []

    def stop_once(self, nlp, docs, is_pair):
        sizes.append(len(docs))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return describe(self, nlp, docs, is_pair)

    monkeypatch.setattr(RowPredictor, "describe", stop_once)
    assert cli("predict", saved, "in.txt", "-o", "out.csv").error
    assert "85.3%" in cli("predict", saved, "in.txt", "-o", "out.csv").err
    assert sizes == [256, 44, 44]


def test_a_worker_gets_the_models_name_and_not_its_weights(saved):
    predictor = RowPredictor(LoadedClassifier(saved), True, 0.0)
    predictor.check_texts([ENGLISH])
    sent = pickle.dumps(predictor.with_absolute_paths())
    assert len(sent) < 10_000
    answer = Worker(pickle.loads(sent))(make_request([TextInput("So cold")], [], False))
    assert read_answer(answer) == [
        [
            ["bad"],
            pytest.approx(0.8808, abs=1e-4),
            [{"phrase": "cold", "effect": 0.381}],
            None,
        ]
    ]


def test_settings_that_the_model_lacks_are_refused(model, saved):
    with pytest.raises(ValueError, match="no precision"):
        predict(saved, [], precision="int8")
    with pytest.raises(ValueError, match="Give its folder"):
        predict(model, [], device="cpu")


def test_doubtful_rows_keep_their_confidence_but_get_no_prediction(cli, saved):
    Path("in.txt").write_text("Lovely\nFine\n\nCold\n")
    flags = ["--min-confidence", 0.8808, "--summary", "summary.json", "--explain"]
    result = cli("predict", saved, "in.txt", "-o", "out.csv", *flags)
    cells = [(x["prediction"], x["confidence"]) for x in read_csv("out.csv")]
    assert cells == [("good", "0.9526"), ("", "0.6225"), ("", ""), ("bad", "0.8808")]
    assert "1 more were under the least confidence" in result.err
    frozen = Path(__file__).parents[1] / "data/summary-v1.json"
    assert json.loads(Path("summary.json").read_bytes()) == json.loads(
        frozen.read_bytes()
    )


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--min-confidence", 80], "from 0 to 1"),
        (["--summary", "in.txt"], "would overwrite the input"),
        (["--summary", "out.csv"], "are the same file"),
    ],
)
def test_bad_thresholds_and_summaries_are_refused(cli, saved, flags, problem):
    Path("in.txt").write_text("Lovely\n")
    assert problem in cli("predict", saved, "in.txt", "-o", "out.csv", *flags).error
    assert Path("in.txt").read_text() == "Lovely\n"
