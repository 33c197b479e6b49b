import json
import pickle
import re
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from importlib.metadata import distribution
from pathlib import Path
from socketserver import ThreadingMixIn
from threading import Thread
from wsgiref.simple_server import WSGIServer, make_server

import pytest
import spacy
from packaging.requirements import Requirement

from spacy_normnet import export, make_aspect, make_pair, predict, train
from spacy_normnet.workflows import export as exporting

from ..conftest import ROOT, run_python
from ..training.test_stored import TEXT
from .conftest import as_rows

ROWS = [
    {"text": f"{name} found the {dish} {x}.", "label": x}
    for name in ("Maria", "Tom", "Ann", "Omar")
    for dish in ("soup", "tea", "coffee")
    for x in ("ok", "slow")
]
# With an empty text, a special token, and enough words for several windows.
TEXTS = [
    "The tea was ok.",
    "",
    "[SEP] \uff53low soup",
    "The soup was slow, Tom says. " * 30,
]
SAMPLE = ROOT / "tests/data/export-v1"


@pytest.fixture(scope="module")
def trained(tiny):
    return train(ROWS, learner="embeddings", encoder=tiny("bert"), hide="none")


def assert_close(light, original, docs, tolerance):
    found, expected = (
        [x.cats for x in nlp.pipe(docs(nlp))] for nlp in (light, original)
    )
    assert found == [pytest.approx(x, abs=tolerance) for x in expected]


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 1e-4), ("int8", 0.03)]
)
@pytest.mark.parametrize(
    ("kind", "more"),
    [
        ("bert", {}),
        ("roberta", {}),
        ("distilbert", {"pair": "Is the tea slow?"}),
        ("bert", {"aspect": "found"}),
    ],
)
def test_the_copy_gives_the_same_scores(tiny, kind, more, precision, tolerance):
    rows = [x | more for x in ROWS]
    nlp = train(rows, learner="embeddings", encoder=tiny(kind), hide="none")
    light = spacy.load(export(nlp, "light", precision=precision))

    def docs(nlp):
        if "pair" in more:
            return [make_pair(nlp, x, "Is the tea slow?") for x in TEXTS]
        return [make_aspect(nlp, x, 0, 3) for x in TEXTS if x] if more else TEXTS

    assert_close(light, nlp, docs, tolerance)
    assert light.meta["normnet_export"]["precision"] == precision


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("int8", 0.1)])
def test_so_does_that_of_a_cross_encoder(precision, tolerance):
    nlp = spacy.load(
        ROOT / "tests/data/train-v3-joint/pair", exclude=["tokenizer", "vocab"]
    )
    light = spacy.load(export(nlp, "light", precision=precision))
    assert_close(
        light,
        nlp,
        lambda x: [make_pair(x, y, "Is the tea slow?") for y in (TEXT, *TEXTS)],
        tolerance,
    )


def test_float32_is_kept_if_int8_changes_too_many_predictions(trained, monkeypatch):
    export(trained, "light", data=ROWS)
    assert spacy.load("light").meta["normnet_export"]["precision"] == "int8"
    damage = lambda tables: tables._replace(words=tables.words[::-1].copy())  # noqa: E731
    monkeypatch.setattr("spacy_normnet.models.graph_runner.Tables.to_int8", damage)
    for data in (ROWS, None):
        facts = spacy.load(export(trained, "light", data=data)).meta["normnet_export"]
        assert (facts["precision"], facts["agreement"]) == (
            "float32",
            pytest.approx(1, abs=1e-4),
        )


def test_nothing_of_the_data_is_left(cli):
    rows = [{"secret_column": x["text"], "label": x["label"]} for x in ROWS]
    nlp = train(rows, column="secret_column", learner="linear", hide="none")
    nlp.meta["author"] = "Ann"
    nlp("Zanzibar was slow.")
    nlp.to_disk("model")
    Path("rows.csv").write_text("secret_column\nTimbuktu was slow.\n")
    assert cli("export", "model", "-o", "light", "--data", "rows.csv").error is None
    content = b"".join(
        x.read_bytes() for x in Path("light").rglob("*.*") if x.suffix != ".whl"
    )
    assert not re.search(rb"secret_column|Zanzibar|Timbuktu|normnet_training", content)
    light = spacy.load("light")
    assert light.meta["author"] == "Ann"
    assert not light.meta.get("performance")
    assert predict("light", as_rows(*TEXTS)) == predict("model", as_rows(*TEXTS))


def test_the_copy_is_saved_pickled_and_shared_like_any_pipeline(trained):
    light = spacy.load(
        export(trained, "light"), config={"components.classifier.model.threads": 2}
    )
    expected = [x.cats for x in light.pipe(TEXTS)]
    light.to_disk("again")
    for copy in (spacy.load("again"), pickle.loads(pickle.dumps(light))):
        assert [x.cats for x in copy.pipe(TEXTS)] == expected
    with ThreadPoolExecutor(4) as pool:
        found = [x.cats for x in pool.map(light, TEXTS * 10)]
    assert found == [pytest.approx(x, abs=1e-5) for x in expected * 10]


def test_the_guides_service_answers_requests_side_by_side(trained):
    light = spacy.load(export(trained, "light"))
    page = (ROOT / "docs/guides/serving.md").read_text(encoding="utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], service := {})

    class Server(ThreadingMixIn, WSGIServer):
        pass

    def post(text):
        with closing(HTTPConnection("127.0.0.1", server.server_port)) as connection:
            connection.request("POST", "/", json.dumps({"texts": [text]}))
            return json.load(connection.getresponse())[0]["cats"]

    with make_server("127.0.0.1", 0, service["app"], Server) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            with ThreadPoolExecutor(4) as pool:
                found = list(pool.map(post, TEXTS * 5))
        finally:
            server.shutdown()
    assert found == [pytest.approx(light(x).cats, abs=1e-5) for x in TEXTS * 5]


def test_other_models_are_refused(trained, model, tiny):
    with pytest.raises(ValueError, match="takes a pipeline from `train`"):
        export(model, "light")
    other = train(ROWS, learner="embeddings", encoder=tiny("modernbert"), hide="none")
    with pytest.raises(ValueError, match="This one is a modernbert"):
        export(other, "light")
    assert not Path("light").exists()
    export(trained, "light")
    with pytest.raises(ValueError, match="exported already"):
        export("light", "lighter")
    with pytest.raises(ValueError, match="would overwrite the input"):
        export("light", "light")


@pytest.mark.parametrize("name", ["text", "pair"])
def test_version_1_still_gives_the_same_scores(name):
    """Never rewrite the samples to make this pass. Their encoders have random weights."""
    nlp = spacy.load(SAMPLE / name, exclude=["tokenizer", "vocab"])
    doc = nlp(TEXTS[3] if name == "text" else make_pair(nlp, TEXT, "Is the tea slow?"))
    expected = json.loads((SAMPLE / "expected.json").read_bytes())[name]
    assert doc.cats == pytest.approx(expected["cats"], abs=0.02)
    assert doc._.normnet_unfamiliar == expected["unfamiliar"]
    assert nlp.meta["normnet_export"]["version"] == exporting.FORMAT_VERSION


def link_libraries(names, site_packages):
    """Link some installed libraries and all that they require, in place of downloading them."""
    seen = set()
    while names:
        library = distribution(names.pop())
        if library.name not in seen:
            seen.add(library.name)
            needs = map(Requirement, library.requires or ())
            names += [x.name for x in needs if not x.marker or x.marker.evaluate()]
            for top in {x.parts[0] for x in library.files} - {"..", "__pycache__"}:
                if not (site_packages / top).exists():
                    (site_packages / top).symlink_to(library.locate_file(top))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
@pytest.mark.parametrize("learner", ["embeddings", "linear"])
def test_it_runs_where_only_its_requirements_are_installed(trained, learner, tmp_path):
    nlp = (
        trained
        if learner == "embeddings"
        else train(ROWS, learner=learner, hide="none")
    )
    light = spacy.load(export(nlp, "light"))
    venv.create("env", symlinks=True)
    (site_packages,) = tmp_path.glob("env/lib/*/site-packages")
    own, *libraries = (Requirement(x).name for x in light.meta["requirements"])
    link_libraries(libraries, site_packages)
    python = tmp_path / "env/bin/python"
    options = ["--no-index", "--no-compile", "-r", "light/requirements.txt"]
    run_python("-m", "pip", "--python", python, "install", *options, PYTHONPATH="")
    code = f"""
import importlib.util, json, spacy
assert not any(map(importlib.util.find_spec, ["torch", "transformers", "sklearn"]))
print(json.dumps([x.cats for x in spacy.load("light").pipe({TEXTS!a})]))
"""
    found = json.loads(run_python("-I", "-c", code, python=python))
    assert own == "spacy-normnet"
    assert found == [pytest.approx(x.cats, abs=1e-6) for x in light.pipe(TEXTS)]
