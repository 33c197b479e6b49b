from typing import Annotated

from typer import Option

from ..bulk.annotate import annotate_corpus
from ..bulk.corpus import Corpus
from ..bulk.normalize import SlotSettings
from ..bulk.ray_data import RayBackend
from ..formats.tables import Source
from ..pipeline.loading import DEFAULT_PIPELINE
from . import options


def normalize(
    path: options.Input,
    output: options.Output = None,
    pipeline: options.Pipeline = DEFAULT_PIPELINE,
    names: Annotated[
        bool,
        Option("--names", help="Replace names and values with typed slots instead."),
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
    """Add normalized_text and slots to each row of a file or a folder of files.

    With --output, an interrupted run resumes when the command is repeated.
    """
    corpus = Corpus(Source(path, column, format, encoding), pair_column)
    settings = SlotSettings(
        pipeline,
        model,
        threshold,
        replace,
        device,
        precision,
        cache,
        margin,
        speed,
        names,
    )
    backend = RayBackend(settings, ray_address, workers) if ray or ray_address else None
    if workers is not None and backend is None:
        raise ValueError("--workers counts Ray's workers. Add --ray.")
    annotate_corpus(corpus, output, settings, backend)
