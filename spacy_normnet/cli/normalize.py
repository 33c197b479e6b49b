"""The commands of the `normnet` component: `normalize`, `restore`, `calibrate`, `distill`."""

import random
from typing import Annotated, Literal

from typer import Option, echo

from ..base.files import refuse_overwriting
from ..base.pipelines import DEFAULT_PIPELINE, check_pipeline_output, save_pipeline
from ..component.settings import Settings
from ..io.tables import Source
from ..workflows.bulk.annotate import annotate_corpus
from ..workflows.bulk.corpus import Corpus
from ..workflows.bulk.normalize import SlotSettings, restore_file
from ..workflows.bulk.processes import choose_backend
from . import options


def normalize(
    path: options.Input,
    output: options.Output = None,
    pipeline: options.Pipeline = DEFAULT_PIPELINE,
    names: Annotated[
        bool, Option("--names", help="Replace names and values instead of nouns.")
    ] = False,
    column: options.Column = "text",
    pair_column: options.PairColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    model: options.MaskedLM = None,
    threshold: options.Threshold = None,
    replace: options.Replace = None,
    speed: options.Speed = None,
    device: options.Device = None,
    precision: options.Precision = None,
    cache: options.Cache = None,
    margin: options.Margin = None,
    ray: options.Ray = False,
    ray_address: options.RayAddress = None,
    workers: options.Workers = None,
) -> None:
    """Replace unpredictable noun phrases with slots.

    Adds the columns normalized_text and slots to each row of a file, or of a folder of files.
    With --names, it replaces names and values instead, and needs no masked language model.

    With --output, an interrupted run resumes when the command is repeated.
    """
    corpus = Corpus(Source(path, column, format, encoding), pair_column)
    settings = options.forward(SlotSettings, locals())
    backend = choose_backend(settings, ray, ray_address, workers)
    annotate_corpus(corpus, output, settings, backend)


def restore(
    path: options.Input,
    output: options.Output = None,
    column: Annotated[
        str | None, Option(help="Fill this column instead, such as a model's answer.")
    ] = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
) -> None:
    """Undo normalize: put the original phrases back.

    Fills the slots in normalized_text, which may have been edited. Slots that are lost or
    unknown are reported on standard error.
    """
    restore_file(Source(path, "slots", format, encoding), output, column)


def calibrate(
    path: options.Input,
    output: options.PipelineOutput,
    ratio: Annotated[float, Option(help="The fraction of phrases to replace.")] = 0.7,
    on: Annotated[
        Literal["entities", "chunks"], Option(help="The phrases that --ratio counts.")
    ] = "entities",
    sample: options.Sample = 5000,
    pipeline: options.Pipeline = DEFAULT_PIPELINE,
    column: options.Column = "text",
    pair_column: options.PairColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    model: options.MaskedLM = None,
    replace: options.Replace = None,
    speed: options.Speed = None,
    device: options.Device = None,
    precision: options.Precision = None,
    cache: options.Cache = None,
) -> None:
    """Fit normnet's threshold to a corpus.

    Saves a pipeline that replaces the given fraction of the corpus's entities or noun chunks.
    Pass it to normalize with --pipeline.
    """
    from ..component.normnet import check_ratio

    check_ratio(ratio)
    check_pipeline_output(output, cache)
    refuse_overwriting([output], [path])
    corpus = Corpus(Source(path, column, format, encoding), pair_column)
    rows = corpus.sample(sample)
    settings = options.forward(Settings, locals())
    nlp, normnet = settings.load(clear_threshold=True)
    strings = list(nlp.vocab.strings)
    threshold = normnet.calibrate(corpus.parse(rows, nlp), ratio, on=on)
    save_pipeline(nlp, output, strings)
    echo(f"Saved '{output}' with a threshold of {threshold:.2f} nats.", err=True)


def distill(
    path: options.Input,
    output: options.PipelineOutput,
    student: Annotated[
        str, Option(help="The small encoder to train, by name or folder.")
    ] = "sentence-transformers/all-MiniLM-L12-v2",
    epochs: Annotated[int, Option(min=1, help="Passes over the sample.")] = 3,
    margin: options.Margin = None,
    sample: options.Sample = 10_000,
    pipeline: options.Pipeline = DEFAULT_PIPELINE,
    column: options.Column = "text",
    pair_column: options.PairColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    model: options.MaskedLM = None,
    threshold: options.Threshold = None,
    replace: options.Replace = None,
    speed: options.Speed = None,
    device: options.Device = None,
    precision: options.Precision = None,
    cache: options.Cache = None,
) -> None:
    """Train a faster scorer for a large corpus.

    Trains a small encoder to predict the masked language model's scores in one pass over each
    text, and saves a pipeline that uses it. With --cache, a repeated or interrupted run
    reuses the masked LM's scores.
    """
    check_pipeline_output(output, cache)
    refuse_overwriting([output], [path])
    corpus = Corpus(Source(path, column, format, encoding), pair_column)
    # Drop repeated texts, which could otherwise be both trained on and held out.
    distinct = {corpus.item(x).key: x for x in corpus.sample(sample)}
    rows = random.Random(0).sample(list(distinct.values()), len(distinct))

    from ..component.distillation import distill_pipeline

    # --margin is for the scorer that is about to be trained, not for the one that is loaded.
    nlp, normnet = options.forward(Settings, locals(), margin=None).load()
    strings = list(nlp.vocab.strings)
    docs = corpus.parse(rows, nlp)
    report = distill_pipeline(
        nlp, normnet, docs, student_name=student, epochs=epochs, margin=margin
    )
    save_pipeline(nlp, output, strings)
    lines = [
        f"Saved '{output}', trained on {report.trained_phrases:,} phrases.",
        f"On {report.held_out_phrases:,} held-out phrases its mean error is "
        f"{report.mean_error:.2f} nats.",
        f"Agreement with the masked LM at a threshold of {normnet.threshold:.2f}, where "
        f"always making the same decision gets {report.majority:.1%}:",
        "  margin  redone  agreement",
        *(
            f"{c.margin:8.2f}{c.redone:8.1%}{c.agreement:11.1%}"
            for c in report.cascades
        ),
    ]
    echo("\n".join(lines), err=True)
