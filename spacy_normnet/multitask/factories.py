"""The factories of the shared encoder and its heads."""

from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Model

from ..pipeline.thinc_backend import follow_spacy
from ..system.extras import require
from .kinds import KINDS, LISTENER

if TYPE_CHECKING:
    from .encoder import SharedEncoder
    from .head import Head

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _require_transformers() -> None:
    require("spacy_transformers", "Multi-task training", "multitask")


@registry.architectures("spacy-normnet.Encoder.v1")
def build_encoder(name: str = DEFAULT_ENCODER, window: int = 96) -> Model:
    """Build spacy-transformers' `TransformerModel.v3`, which a config may also name.

    name (str): An encoder on the Hugging Face Hub, or a folder.
    window (int): The most tokens in one input. Windows overlap by a quarter.
    """
    _require_transformers()
    strided = registry.get("span_getters", "spacy-transformers.strided_spans.v1")
    build = registry.get("architectures", "spacy-transformers.TransformerModel.v3")
    spans = strided(window, max(1, 3 * window // 4))
    return build(name, spans, {}, {"dtype": "float32"}, grad_scaler_config={})


@Language.factory(
    "shared_encoder",
    default_config={
        "rate_factor": 0.1,
        "freeze_embeddings": True,
        "device": "auto",
        "model": {
            "@architectures": "spacy-normnet.Encoder.v1",
            "name": DEFAULT_ENCODER,
        },
    },
    assigns=["doc._.trf_data"],
    default_score_weights={"tasks_score": 1.0},
)
def make_shared_encoder(
    nlp: Language,
    name: str,
    model: Model,
    rate_factor: float,
    freeze_embeddings: bool,
    device: str,
) -> "SharedEncoder":
    _require_transformers()
    from .encoder import SharedEncoder

    if rate_factor < 0:
        raise ValueError(f"rate_factor cannot be negative, as {rate_factor} is.")
    return SharedEncoder(
        nlp.vocab, model, name, rate_factor, freeze_embeddings, follow_spacy(device)
    )


@Language.factory(
    "task_head",
    default_config={"kind": "textcat", "corpus": None, "model": None, "settings": {}},
    assigns=["doc._.task_outputs"],
)
def make_task_head(
    nlp: Language,
    name: str,
    kind: str,
    corpus: str | None,
    model: Model | None,
    settings: dict[str, Any],
) -> "Head":
    if kind not in KINDS:
        raise ValueError(
            f"Unknown kind of head '{kind}'. Use one of: {', '.join(KINDS)}."
        )
    _require_transformers()
    from .head import Head

    return Head(name, kind, corpus, _make_inner(nlp, name, kind, model, settings))


def _make_inner(
    nlp: Language, name: str, kind: str, model: Model | None, settings: dict[str, Any]
) -> Any:
    from .masked_lm import MaskedLM
    from .regression import Regressor, build_regressor
    from .translation import SETTINGS, TranslationHead

    defaults: dict[str, Any] = SETTINGS if kind == "translation" else {}
    config: dict[str, Any] = LISTENER
    if architecture := KINDS[kind].model:
        defaults = dict(nlp.get_factory_meta(kind).default_config or {})
        del defaults["model"]
        config = {**architecture, "tok2vec": LISTENER}
    if unknown := settings.keys() - defaults.keys():
        raise ValueError(
            f"A {kind} head has no setting '{min(unknown)}'. It has: "
            f"{', '.join(defaults) or 'none'}."
        )
    if kind == "masked_lm":
        if model is not None:
            raise ValueError("A masked_lm head takes its model from the encoder.")
        return MaskedLM(name)
    default = registry.resolve({"model": config})["model"]
    if kind == "regression":
        return Regressor(nlp.vocab, model or build_regressor(default), name)
    if kind == "translation":
        return TranslationHead(model or default, name, **defaults | settings)
    options = {**registry.resolve(defaults), **settings}
    return registry.get("factories", kind)(
        nlp=nlp, name=name, model=model or default, **options
    )
