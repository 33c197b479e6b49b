"""Register the classifiers and their learning-rate schedule, so that a config can name them.

Each classifier is imported only when it is built, so that spaCy starts quickly.
"""

from collections.abc import Iterable, Sequence
from itertools import count

from spacy.util import registry
from thinc.api import Model, warmup_linear

from ..base.inputs import TextInput
from ..base.pipe import DEFAULT_MODEL, refuse_dollars, wrap_as_model
from ..base.thinc_backend import follow_spacy
from .tasks import Classifier

# A run without `max_steps` warms up as if it had this many steps.
_ASSUMED_STEPS = 300


@registry.schedules("spacy-normnet.WarmupDecay.v1")
def warmup_decay(rate: float, steps: int, warmup: float = 0.1) -> Iterable[float]:
    """Yield the paper's learning rates: a linear warm-up, and then a linear decay to 0.

    rate (float): The peak.
    steps (int): The length of the run. As in spaCy's `max_steps`, 0 means no end: the
        rate then rises briefly, and stays at its peak.
    warmup (float): The fraction of the steps in which the rate rises.
    """
    if steps < 0 or not 0 <= warmup < 1:
        raise ValueError(
            f"The schedule needs steps >= 0 and 0 <= warmup < 1, but has {steps} and {warmup}."
        )
    if steps == 0:
        rising = round(warmup * _ASSUMED_STEPS)
        return (rate * min(1, (step + 1) / (rising + 1)) for step in count())
    return warmup_linear(rate, round(warmup * steps), steps)


@registry.architectures("spacy-normnet.PromptClassifier.v1")
def build_prompt_classifier(
    name: str = DEFAULT_MODEL,
    revision: str | None = None,
    device: str = "auto",
    max_length: int = 512,
    task: str = "text",
    template: str | None = None,
    verbalizer: dict[str, str] | None = None,
    mixed_precision: bool = False,
) -> Model:
    """Classify by filling a gap in a template.

    name (str): A masked LM on the Hugging Face Hub, or a folder.
    revision (str | None): A branch, tag or commit on the Hub.
    device (str): "auto", "cpu", "cuda", "cuda:N" or "mps".
    max_length (int): The most word pieces in one input, if the model takes as many.
    task (str): "text", "aspect", "paraphrase" or "inference".
    template (str | None): In place of the task's.
    verbalizer (dict[str, str] | None): Each label's word, in place of the task's.
    mixed_precision (bool): Multiply in bfloat16. The weights stay in float32.
    """
    from .plm_prompt import PromptClassifier

    refuse_dollars("A template or verbalizer", template or "", str(verbalizer))
    settings = (name, revision, follow_spacy(device), max_length, task, mixed_precision)
    return _wrap(PromptClassifier(*settings, template=template, verbalizer=verbalizer))


@registry.architectures("spacy-normnet.HeadClassifier.v1")
def build_head_classifier(
    name: str = DEFAULT_MODEL,
    revision: str | None = None,
    device: str = "auto",
    max_length: int = 512,
    task: str = "text",
    mixed_precision: bool = False,
    mean_pooling: bool | None = None,
    multi_label: bool = False,
) -> Model:
    """Classify with a new head on an encoder.

    The other arguments are those of `PromptClassifier.v1`.

    mean_pooling (bool | None): None follows a sentence encoder's own pooling, prompt and
        length, and takes the mean of any other encoder's states. True always takes the
        plain mean. False uses the model's own classification head.
    multi_label (bool): Give an input any number of labels.
    """
    from .plm_tuning import HeadClassifier

    settings = (name, revision, follow_spacy(device), max_length, task, mixed_precision)
    head = HeadClassifier(*settings, mean_pooling=mean_pooling, multi_label=multi_label)
    return _wrap(head)


@registry.architectures("spacy-normnet.LinearClassifier.v1")
def build_linear_classifier(task: str = "text") -> Model:
    """Classify by TF-IDF and logistic regression. `spacy-normnet train` fits it."""
    from .linear import LinearClassifier

    return _wrap(LinearClassifier(task))


@registry.architectures("spacy-normnet.EmbeddingClassifier.v1")
def build_embedding_classifier(
    task: str = "text",
    device: str = "auto",
    precision: str = "auto",
    joint: bool = False,
) -> Model:
    """Classify by an encoder's vectors and by words. `spacy-normnet train` fits it.

    joint (bool): Whether the encoder reads a text together with its pair or aspect.
    """
    from .embeddings import EmbeddingClassifier

    device = follow_spacy(device, precision)
    return _wrap(EmbeddingClassifier(task, device, precision, joint))


@registry.architectures("spacy-normnet.ExportedClassifier.v1")
def build_exported_classifier(
    task: str = "text", joint: bool = False, threads: int = 0
) -> Model:
    """Classify as `EmbeddingClassifier.v1`, on ONNX Runtime. `spacy-normnet export` makes it.

    threads (int): The most threads for one batch. 0 is one for each core.
    """
    from .embeddings import ExportedClassifier

    return _wrap(ExportedClassifier(task, joint, threads))


def get_classifier(model: Model) -> Classifier:
    """Return the classifier inside a Thinc model that one of these architectures built."""
    if "classifier" not in model.attrs:
        raise ValueError(
            f"A classifier cannot use the model '{model.name}'. Use an architecture such as "
            "'spacy-normnet.PromptClassifier.v1'."
        )
    classifier: Classifier = model.attrs["classifier"]
    return classifier


def _wrap(classifier: Classifier) -> Model:
    return wrap_as_model(classifier.kind, _predict, classifier=classifier)


def _predict(model: Model, items: Sequence[TextInput]) -> list[list[float]]:
    return get_classifier(model).predict(items)
