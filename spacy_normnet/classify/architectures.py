"""Register the classifiers as Thinc architectures, so that a config can choose one."""

from collections.abc import Sequence

from spacy.util import registry
from thinc.api import Model

from ..pipeline.config import DEFAULT_MODEL, refuse_dollars, wrap_as_model
from ..pipeline.thinc_backend import follow_spacy
from ..text.inputs import TextInput
from .models.protocol import Classifier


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
    from .paper.prompt import PromptClassifier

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

    mean_pooling (bool | None): None follows a sentence encoder's own pooling, prompt and
        length, and takes the mean of any other's states. True always takes the plain
        mean, and False the model's whole head.
    multi_label (bool): Give an input any number of labels.
    The other arguments are `PromptClassifier.v1`'s.
    """
    from .models.sequence_head import HeadClassifier

    settings = (name, revision, follow_spacy(device), max_length, task, mixed_precision)
    return _wrap(
        HeadClassifier(*settings, mean_pooling=mean_pooling, multi_label=multi_label)
    )


@registry.architectures("spacy-normnet.LinearClassifier.v1")
def build_linear_classifier(task: str = "text") -> Model:
    """Classify by TF-IDF and logistic regression. `spacy-normnet train` fits it."""
    from .models.linear import LinearClassifier

    return _wrap(LinearClassifier(task))


@registry.architectures("spacy-normnet.EmbeddingClassifier.v1")
def build_embedding_classifier(
    task: str = "text", device: str = "auto", precision: str = "auto"
) -> Model:
    """Classify by a frozen sentence encoder and words. `spacy-normnet train` fits it."""
    from .models.embeddings import EmbeddingClassifier

    return _wrap(EmbeddingClassifier(task, follow_spacy(device, precision), precision))


def get_classifier(model: Model) -> Classifier:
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
