from ..formats.tables import Source
from ..jobs.corpus import Corpus
from ..jobs.normalize import normalize_corpus
from ..jobs.settings import DEFAULT_PIPELINE, Settings
from . import options


def normalize(
    path: options.Input,
    output: options.Output = None,
    pipeline: options.Pipeline = DEFAULT_PIPELINE,
    column: options.Column = "text",
    pair_column: options.PairColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    model: options.MaskedLM = None,
    threshold: options.Threshold = None,
    replace: options.Replace = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Add normalized_text and slots to each row of a file or a folder of files.

    With --output, an interrupted run resumes when the command is repeated.
    """
    corpus = Corpus(Source(path, column, format, encoding), pair_column)
    settings = Settings(pipeline, model, threshold, replace, device, precision)
    normalize_corpus(corpus, output, settings)
