import pickle
from itertools import pairwise, product

import pytest
import spacy

from spacy_normnet import make_aspect, make_pair, train
from spacy_normnet.models.sentences import SentenceEncoder

from .conftest import NEW, OLD, best, result, rows

NOUNS = ["soup", "wine", "bread", "tea", "cake", "rice"]
NEEDS = [
    {
        "text": f"we have {noun} and need {' and '.join(needs) or 'nothing'}",
        "label": needs,
    }
    for noun in NOUNS
    for needs in ([], ["food"], ["water"], ["food", "water"])
]


def test_pairs_and_aspects(light):
    pairs = [
        {"text": f"We like {a}", "pair": f"We like {b}", "label": int(a == b)}
        for a, b in product(NOUNS, NOUNS)
    ]
    nlp = train(pairs, hide="none", **light)
    docs = [nlp(make_pair(nlp, "We like jam", f"We like {x}")) for x in ("jam", "ham")]
    assert list(map(best, docs)) == ["1", "0"]

    text = "The {} was good, but as I said the {} was bad."
    aspects = [
        {"text": text.format(a, b), "aspect": x, "label": label}
        for a, b in pairwise(NOUNS)
        for x, label in ((a, "yes"), (b, "no"))
    ]
    train(aspects, "aspects", **light)
    nlp, text = spacy.load("aspects"), text.format("jam", "ham")
    docs = [nlp(make_aspect(nlp, text, i, i + 3)) for i in (4, 36)]
    assert list(map(best, docs)) == ["yes", "no"]


def check_needs(nlp):
    for row in NEEDS[:4]:
        cats = nlp(row["text"]).cats
        assert [label for label, score in cats.items() if score >= 0.5] == row["label"]


def test_several_labels_as_lists_cells_or_columns(light):
    train(NEEDS, "model", hide="none", **light)
    check_needs(spacy.load("model"))
    cells = [x | {"label": ";".join(x["label"])} for x in NEEDS]
    flags = [
        {"text": x["text"]} | {y: int(y in x["label"]) for y in ("food", "water")}
        for x in NEEDS
    ]
    check_needs(train(cells, label_separator=";", hide="none", **light))
    check_needs(train(flags, multi_label=["food", "water"], hide="none", **light))
    with pytest.raises(ValueError, match="--label-separator"):
        train(cells, **light)


def test_every_unicode_form_of_a_word_scores_the_same(light):
    data = [
        {"text": f"{noun} is {word}", "label": label}
        for word, label in [("génial", "pos"), ("great", "pos"), ("awful", "neg")]
        for noun in NOUNS
    ]
    nlp = train(data, hide="none", pipeline="blank:xx", **light)
    assert nlp("ge\u0301nial").cats == nlp("génial").cats != nlp("").cats
    for form in ("ｇｒｅａｔ", "𝐠𝐫𝐞𝐚𝐭"):  # noqa: RUF001
        assert nlp(form).cats == nlp("great").cats


def test_combining_marks_stay_in_their_word():
    texts = {
        "खाना अच्छा है": "pos",
        "खाना अच्छा नहीं है": "neg",
        "खाना बुरा है": "neg",
        "खाना बुरा नहीं है": "pos",
    }
    data = [{"text": x, "label": y} for x, y in texts.items()] * 5
    nlp = train(data, learner="linear")
    assert nlp.lang == "hi"
    assert {x: best(nlp(x)) for x in texts} == texts


def test_another_language_without_its_pipeline(monkeypatch):
    monkeypatch.setattr(spacy.util, "get_installed_models", lambda: ["en_core_web_sm"])
    warnings = []
    monkeypatch.setattr(
        "spacy_normnet.training.inputs.logger.warning", lambda *x: warnings.append(x)
    )
    data = [
        {"text": f"Die Lieferung {i} kam {word} bei uns an", "label": word}
        for word in ("kaputt", "pünktlich")
        for i in range(5)
    ]
    nlp = train(data, learner="linear")
    assert (nlp.lang, result(nlp)["hide"]) == ("de", "none")
    assert "de_core_news_sm" in str(warnings)
    for options in ({"hide": "names"}, {"pipeline": "en_core_web_sm"}):
        with pytest.raises(ValueError, match="de_core_news_sm"):
            train(data, learner="linear", **options)


def test_the_smallest_file_trains(light):
    assert sorted(train(rows(*"aabb"), **light)("Hi").cats) == ["a", "b"]


def test_an_embedding_classifier_survives_every_way_of_storing(tiny):
    nlp = train(OLD[:40], "model", learner="embeddings", encoder=tiny("bert"))
    fresh = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    texts = [x["text"] for x in NEW[:3]]
    expected = [pytest.approx(nlp(text).cats, abs=1e-4) for text in texts]
    for copy in (spacy.load("model"), fresh, pickle.loads(pickle.dumps(nlp))):
        assert [doc.cats for doc in copy.pipe(texts)] == expected
    assert [doc.cats for doc in nlp.pipe(texts, n_process=2)] == expected


def test_with_a_cache_only_new_texts_are_embedded(tiny, monkeypatch):
    options = {"learner": "embeddings", "encoder": tiny("bert"), "cache": "cache"}
    train(OLD[:40], hide="none", **options)
    embed, seen = SentenceEncoder.embed, []
    monkeypatch.setattr(
        SentenceEncoder, "embed", lambda self, x: seen.extend(x) or embed(self, x)
    )
    train(OLD[:40], new=NEW[:1], hide="none", **options)
    assert seen == [NEW[0]["text"]]
