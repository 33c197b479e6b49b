"""Every path that can use a GPU, run on the CPU and then on the simulated device.

`python -m tests.device.cases FOLDER [CASE ...]` writes what happened to a file in FOLDER,
and `test_simulated_device.py` judges it. A case sets its models up on the device "auto",
and returns a function that does the work and gives its numbers or texts.
"""

import json
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import spacy
import thinc.api
import torch
import transformers

from spacy_normnet import train
from spacy_normnet.base import thinc_backend
from spacy_normnet.base.doc_inputs import make_input
from spacy_normnet.base.inputs import TextInput
from spacy_normnet.io.tokens import Post, TaggedSentence
from spacy_normnet.lexnorm.seq2seq import Seq2SeqGenerator
from spacy_normnet.models import backends, devices, passes, sentences
from spacy_normnet.models.fine_tuning import Step
from spacy_normnet.models.scoring import one_pass, runner
from spacy_normnet.models.scoring.passages import SPEEDS
from spacy_normnet.multitask import alignment, translate_train
from spacy_normnet.multitask.corpus import make_mixed_corpus, make_parallel_corpus
from spacy_normnet.multitask.translator import Runtime, Translator
from spacy_normnet.textcat.infill import Infiller
from spacy_normnet.textcat.plm_prompt import PromptClassifier
from spacy_normnet.textcat.plm_tuning import HeadClassifier
from spacy_normnet.workflows.classifiers import load_classifier

from ..models.passages import PASSAGES, flat, passage, scorer
from ..multitask.conftest import HEADS, corpus
from ..tiny import TEXTS, make_tokenizer, save_tiny_model
from ..translation.conftest import SIZE, save_taught
from . import simulation

REPORT = "report.json"
# Word pieces in a batch on the device: so few that every case needs several batches.
BATCH_PIECES = 64
# Only the tiny models' vocabularies have more rows, and each pass looks up words once.
POSITIONS = 128
ITEMS = [TextInput(text) for text in TEXTS]
LESSONS = {
    "Maria sent Tom a letter": "a letter Tom sent Maria",
    "soup in New York": "New York in soup",
}


class Waits(NamedTuple):
    """How often inference may wait for the device, once its weights are there.

    A pass is one batch or, in generation, one step of one batch.

    own (int): The package's waits, over all passes of the case.
    in_libraries (int): For each pass, the waits in the code of transformers and Thinc.
    """

    own: int
    in_libraries: int = 0


class Case(NamedTuple):
    """A path through the package. Those without `waits` are training."""

    prepare: Callable
    waits: Waits | None = None
    tolerance: float = 1e-4


@dataclass
class Placement:
    """Where the running case belongs: what "auto" stands for, and Thinc's device."""

    auto: str = "cpu"
    thinc: str = "cpu"


placement = Placement()


class Models:
    """Tiny models, each saved at its first use. They have no dropout."""

    def __init__(self, folder):
        self.folder = folder
        self.get = cache(self._save)

    @torch.random.fork_rng([])  # A case's new layers are the same in both runs.
    def _save(self, kind):
        folder = self.folder / kind
        if kind == "bart":
            tokenizer = make_tokenizer("xlm-roberta")
            torch.manual_seed(0)
            config = transformers.BartConfig(vocab_size=len(tokenizer), **SIZE)
            model = transformers.BartForConditionalGeneration(config)
            return save_taught(model, tokenizer, LESSONS, folder, steps=40)
        rates = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
        return save_tiny_model(kind, folder, num_hidden_layers=2, **rates)


def score(kind, models, precision="float32"):
    model = scorer(models.get(kind), device="auto", precision=precision)
    return lambda: flat(model.score(PASSAGES))


def score_by_patches(models):
    model = scorer(models.get("bert"), device="auto", precision="float32")
    model.speed = SPEEDS["fast"]
    phrases = ["the kiln", "the soup", "New York", "Maria", "the old house"]
    documents = [passage(" ".join(x), *phrases) for x in (TEXTS[2:], TEXTS[:1:-1])]
    exact = flat(model.score(documents))

    def work():
        # The first phrase lies at the threshold, so its whole window is run as well.
        scores = flat(model.score(documents, exact[0]))
        assert 0 < np.isclose(scores, exact, rtol=0, atol=1e-5).sum() < len(exact)
        return scores

    return work


def make_student(models, margin=0.0):
    teacher = scorer(models.get("bert"), device="auto", precision="float32")
    student = one_pass.OnePassScorer(margin, device="auto", precision="float32")
    student.adopt(one_pass.Distilled(one_pass.new_student(models.get("bert")), teacher))
    return student


def score_in_one_pass(models, margin):
    student = make_student(models, margin)
    return lambda: flat(student.score(PASSAGES, 0.0))


def distill(models):
    student = make_student(models)
    scores = scorer(models.get("bert")).score(PASSAGES)

    def work():
        device = student.resolve_device()
        one_pass.train_student(student.load(), PASSAGES, scores, 4, device)
        return flat(student.score(PASSAGES, 0.0))

    return work


def embed(kind, texts, models, pooling="mean"):
    loaded = sentences.SentenceEncoder.for_tuning(models.get(kind))
    settings = loaded.settings._replace(pooling=pooling)
    encoder = sentences.SentenceEncoder(loaded.checkpoint, settings, "auto", "float32")
    return lambda: encoder.embed(texts).ravel().tolist()


def train_transformer(kind, models, **columns):
    data = [
        {"text": f"{text} {i}", "label": label, **columns}
        for label, text in zip("ab", TEXTS[2:4], strict=True)
        for i in range(8)
    ]
    options = {"hide": "none", "learner": "transformer", "steps": 3}

    def work():
        # The rounding of float16 would hide an error in the tuned weights.
        with patch.object(sentences, "resolve_precision", lambda *_: "float32"):
            nlp = train(data, encoder=models.get(kind), **options)
            texts = [make_input(nlp, TextInput(x, **columns)) for x in TEXTS]
            return [doc.cats["a"] for doc in nlp.pipe(texts)]

    return work


def make_prompt(models):
    classifier = PromptClassifier(models.get("bert"), template="{text} It is {mask}")
    classifier.initialize(["ok", "the soup"])
    return classifier


def make_head(models, **options):
    classifier = HeadClassifier(models.get("bert"), **options)
    classifier.initialize(["a", "b"])
    return classifier


def predict(make, models, **options):
    classifier = make(models, **options)
    return lambda: flat(classifier.predict(ITEMS))


def update(make, models, **options):
    classifier, items = make(models, **options), ITEMS[1:5]
    variants = [TextInput(x.text.replace("the", "a")) for x in items]

    def work():
        losses = []
        for _ in range(2):
            gold = [[1, 0], [0, 1]] * 2
            losses.append(classifier.learn(items, gold, 0.0, variants, consistency=1.0))
            classifier.step(Step(1e-3))
        return losses + flat(classifier.predict(items))

    return work


def classify_with_transformers(models):
    classifier = load_classifier(models.get("cross-encoder"))
    return lambda: [x["score"] for x in classifier(TEXTS[:3])]


def infill(models):
    infiller = Infiller(models.get("bart"), "auto", 3, 4)
    return lambda: infiller(["", " sent Maria"])


def generate_forms(models, steps=0):
    generator = Seq2SeqGenerator(models.get("bart"), "word", "auto")

    def work():
        if steps:
            generator.fit([Post(["u", "ok"], ["soup", "ok"])], steps)
        ((forms,),) = (x.values() for x in generator([["u"]], [{0}]))
        return [*forms, *np.log(list(forms.values()))]

    return work


def translate(models):
    translator = Translator(models.get("bart"), Runtime("auto", "auto", 1))
    return lambda: translator.translate(list(LESSONS))


def align(method, models):
    runtime, nlp = Runtime("auto", "auto", 1), spacy.blank("xx")
    if method == "attention":
        aligner = alignment.AttentionAligner(Translator(models.get("bart"), runtime))
    else:
        aligner = alignment.EmbeddingAligner(models.get("bert"), runtime)
    sources = [TaggedSentence("", x.split(), [(0, 1, "x")], None) for x in LESSONS]
    targets = [alignment.read_words(nlp(x)) for x in LESSONS.values()]

    def work():
        with patch.object(translate_train, "project", wraps=alignment.project) as spy:
            translate_train.carry_spans(sources, targets, aligner)
        return [x for call in spy.call_args_list for x in call.args[1].ravel().tolist()]

    return work


def make_multitask(models, names, *, moves_thinc):
    """Make a pipeline and its examples. Thinc stays on the CPU, as it does without CuPy."""
    if moves_thinc:
        # Like Thinc's ops for an Apple GPU: arrays stay NumPy's, and torch uses the device.
        placement.thinc = placement.auto
    files = [models.folder / name for name in ("source.txt", "target.txt")]
    for file, lines in zip(files, (LESSONS, LESSONS.values()), strict=True):
        file.write_text("\n".join(lines), encoding="utf-8")
    nlp = spacy.blank("xx")
    config = {"model": {"name": models.get("bert")}, "rate_factor": 1.0}
    thinc.api.fix_random_seed(0)
    nlp.add_pipe("shared_encoder", "encoder", config=config)
    readers = {}
    for name in names:
        if name == "translation":
            readers[name] = make_parallel_corpus(*files)
            config = {"kind": name, "settings": {"width": 32}}
        else:
            readers[name], config = corpus(name), {"kind": HEADS[name][0]}
        nlp.add_pipe("task_head", name, config=config)
    examples = list(make_mixed_corpus(readers)(nlp))
    nlp.initialize(lambda: examples)
    return nlp, examples


def train_multitask(models, moves_thinc):
    names = ["mood", "people", "words", "translation"]
    nlp, examples = make_multitask(models, names, moves_thinc=moves_thinc)

    def work():
        optimizer, results = thinc.api.Adam(1e-3), []
        for _ in range(3):
            losses = nlp.update(examples, sgd=False)
            for _, component in nlp.pipeline:
                component.finish_update(optimizer)
            results += [float(losses[name]) for name in nlp.pipe_names]
        scores = nlp.evaluate(examples)
        return results + [x for key, x in scores.items() if key.endswith("accuracy")]

    return work


def score_translation_head(models):
    nlp, examples = make_multitask(models, ["translation"], moves_thinc=True)
    head, outputs = nlp.get_pipe("translation"), []
    head._inner.decoder.register_forward_hook(lambda _, __, x: outputs.append(x))

    def work():
        for _ in range(2):
            head.score(examples)
        return outputs[-1].flatten().tolist()

    return work


def predict_multitask(models):
    nlp, _ = make_multitask(models, ["mood"], moves_thinc=False)

    def work():
        docs = nlp.pipe(TEXTS[:4], batch_size=2)
        return flat(doc._.trf_data.tensors[0][0, 0].tolist() for doc in docs)

    return work


def misplace_a_tensor(models):
    """The model is on the device, but its inputs stay on the CPU."""
    work = score("albert", models)
    return patch.object(backends, "upload", lambda x, _: torch.from_numpy(x))(work)


def wait_in_each_batch(models):
    """Without `non_blocking`, a copy to a GPU waits for the work that is queued there."""
    work = score("bert", models)
    return patch.object(runner, "upload", lambda x, to: torch.from_numpy(x).to(to))(
        work
    )


def leave_on_the_cpu(models):
    model = scorer(models.get("bert"), device="cpu")
    return lambda: flat(model.score(PASSAGES))


PAIRS = list(pairwise(TEXTS))
CASES = {
    **{
        f"score-{kind}": Case(partial(score, kind), Waits(1))
        for kind in ("bert", "roberta", "modernbert", "albert", "electra", "deberta-v2")
    },
    "score-in-float16": Case(partial(score, "bert", precision="auto"), Waits(1), 0.02),
    "score-by-patches": Case(score_by_patches, Waits(2)),
    "score-in-one-pass": Case(partial(score_in_one_pass, margin=0.0), Waits(1)),
    "score-in-a-cascade": Case(partial(score_in_one_pass, margin=9.0), Waits(2)),
    "distill": Case(distill),
    "embed-bert": Case(partial(embed, "bert", TEXTS, pooling="weightedmean"), Waits(1)),
    "embed-deberta-pairs": Case(partial(embed, "cross-encoder", PAIRS), Waits(1)),
    # With padding, transformers reads each attention mask back.
    "embed-albert": Case(partial(embed, "albert", TEXTS), Waits(1, 1)),
    "train-texts": Case(partial(train_transformer, "bert")),
    "train-pairs": Case(partial(train_transformer, "cross-encoder", pair="Run!")),
    "prompt-predict": Case(partial(predict, make_prompt), Waits(1, 1)),
    "prompt-update": Case(partial(update, make_prompt)),
    "head-predict": Case(partial(predict, make_head, mean_pooling=False), Waits(1, 1)),
    "head-update": Case(partial(update, make_head)),
    "head-update-multi-label": Case(partial(update, make_head, multi_label=True)),
    "transformers-pipeline": Case(classify_with_transformers, Waits(0, 5)),
    # At each step of generation, transformers looks whether the texts have ended.
    "infill": Case(infill, Waits(3, 7)),
    "lexnorm-generate": Case(generate_forms, Waits(2, 7)),
    "lexnorm-fit": Case(partial(generate_forms, steps=3)),
    # These have two batches, and wait to copy each input and each result.
    "translate": Case(translate, Waits(2 * 3, 7)),
    "align-by-attention": Case(partial(align, "attention"), Waits(2 * 4, 1)),
    "align-by-embeddings": Case(partial(align, "embeddings"), Waits(2 * 6, 1)),
    "multitask-predict": Case(predict_multitask, Waits(2 * 2, 4)),
    "translation-head-score": Case(score_translation_head, Waits(2 * 2 + 1, 9)),
    "multitask-update": Case(partial(train_multitask, moves_thinc=False)),
    "multitask-update-with-thinc": Case(partial(train_multitask, moves_thinc=True)),
}
FAULTS = {
    "misplaced-tensor": Case(misplace_a_tensor, Waits(1)),
    "wait-in-each-batch": Case(wait_in_each_batch, Waits(1)),
    "left-on-the-cpu": Case(leave_on_the_cpu, Waits(1)),
}


def replace_everywhere(old, new):
    """Replace a function in its own module, and in all that have imported it by name."""
    for name, module in list(sys.modules.items()):
        if (
            name.startswith(("spacy_", "thinc"))
            and vars(module).get(old.__name__) is old
        ):
            setattr(module, old.__name__, new)


def resolve_device(name):
    return torch.device(placement.auto if name == "auto" else name)


def upload(array, device):
    """Queue the copy, as `devices.upload` does on CUDA. Any other copy is a wait."""
    return torch.from_numpy(array).to(device, non_blocking=True)


class Generator(torch.Generator):
    """A backend in Python cannot have a generator of its own, so it gets the CPU's."""

    def __new__(cls, device="cpu"):
        return super().__new__(cls)


def connect_device():
    """Install the simulated device, and make it known to the package and to Thinc."""
    simulation.install()
    torch.Generator = Generator
    for table in (runner._BATCH_TOKENS, sentences._BATCH_PIECES, passes._PASS_PIECES):
        table[simulation.NAME] = BATCH_PIECES
    replace_everywhere(devices.resolve_device, resolve_device)
    replace_everywhere(devices.upload, upload)
    # Else some CPUs would fine-tune in bfloat16, and give other results than the device.
    replace_everywhere(devices.has_bfloat16, lambda device: False)
    replace_everywhere(thinc_backend.follow_spacy, lambda device, *_: device)
    replace_everywhere(
        thinc.api.get_torch_default_device, lambda: torch.device(placement.thinc)
    )


def run(case, models, device):
    """Run a case with "auto" standing for a device, and return its results."""
    placement.auto, placement.thinc = device, "cpu"
    torch.manual_seed(0)
    work = case.prepare(models)
    if case.waits:
        work()  # The first call moves the weights.
    simulation.record.clear()
    torch.manual_seed(0)
    return work()


def main(folder, *names):
    connect_device()
    torch.set_num_threads(1)
    models, record, report = Models(Path(folder)), simulation.record, {}
    for name in names or CASES | FAULTS:
        case, found = (CASES | FAULTS)[name], {}
        try:
            found["expected"] = run(case, models, "cpu")
            found["results"] = run(case, models, simulation.NAME)
        except Exception:
            found["error"] = traceback.format_exc()
        report[name] = found | {
            "passes": sum(n for rows, n in record.lookups.items() if rows > POSITIONS),
            "waits": dict(record.waits),
            "operations": sorted(record.operations),
        }
    (models.folder / REPORT).write_text(json.dumps(report), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
