"""The shared encoder: spacy-transformers' component, adapted to batches of mixed tasks.

The original component runs its backward pass when its last listener returns a gradient.
A head without examples in a batch never does, so that encoder would silently learn
nothing. This one sums the gradients that do arrive.
"""

import logging
import multiprocessing
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from spacy_transformers import Transformer
from thinc.api import Model, Optimizer, set_dropout_rate
from transformers import AutoModel

from ..base.pipe import record_extras
from ..models.checkpoint import refuse_unsafe, without_hub_kernels
from ..models.devices import (
    check_settings,
    enter_worker,
    explaining_memory,
    resolve_device,
)
from ..models.passes import skipping_padding
from .corpus import weight_of
from .head import Head
from .masked_lm import beside_optimizer, send_outputs_to_thinc

logger = logging.getLogger(__name__)

_explaining_memory = explaining_memory(
    "run the shared encoder",
    "Free some, lower the batcher's `size` and `nlp.batch_size`, or set the encoder's "
    "`device` to 'cpu'.",
)


class SharedEncoder(Transformer):
    """An encoder that several heads train. Create it with `nlp.add_pipe("shared_encoder")`."""

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        rate_factor: float,
        freeze_embeddings: bool,
        device: str,
    ) -> None:
        check_settings(device, "auto")
        super().__init__(vocab, model, name=name)
        send_outputs_to_thinc(model)
        self.device = device
        self._rate_factor = rate_factor
        self._freeze_embeddings = freeze_embeddings
        self.heads: dict[str, Head] = {}
        self._backward: Callable[[], None] | None = None

    @property
    def network(self) -> Any:
        """The transformers model, on the encoder's device."""
        network = self.model.transformer  # type: ignore[attr-defined]
        device = resolve_device(self.device)
        current = network.device
        if current.type != device.type or device.index not in (None, current.index):
            logger.info("The shared encoder runs on %s in float32.", device)
            network.to(device)
        return network

    @_explaining_memory
    def predict(self, docs: Iterable[Doc]) -> Any:
        if multiprocessing.parent_process():
            enter_worker(resolve_device(self.device))
        self.network.eval()
        return super().predict(docs)

    def initialize(
        self, get_examples: Callable, *, nlp: Language | None = None
    ) -> None:
        if self.model.transformer is None:  # type: ignore[attr-defined]
            refuse_unsafe(AutoModel, str(self.model.attrs["name"]), None)
        with without_hub_kernels():  # spacy-transformers does the loading.
            super().initialize(get_examples, nlp=nlp)

    def __reduce__(self) -> Any:
        """Move to the CPU to be pickled: torch cannot send MPS tensors to a process."""
        if (network := self.model.transformer) is not None:  # type: ignore[attr-defined]
            network.cpu()
        return super().__reduce__()

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        super().to_disk(path, exclude=exclude)
        record_extras(Path(path), ["multitask"])

    def find_listeners(self, component: Any) -> None:
        super().find_listeners(component)
        if isinstance(component, Head):
            component.attach(self)
            self.heads[component.name] = component

    @_explaining_memory
    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Encode the examples, and give each head the outputs for its own.

        The heads' gradients are summed, and backpropagated before the next step or batch.
        """
        if other_listeners := self.listener_map.keys() - self.heads.keys():
            raise ValueError(
                f"'{min(other_listeners)}' listens to '{self.name}', but would be trained on "
                "every task's examples. Make it a task_head of that kind."
            )
        totals = {} if losses is None else losses
        totals.setdefault(self.name, 0.0)
        self._send_back()
        self.network.get_input_embeddings().requires_grad_(not self._freeze_embeddings)
        examples = list(examples)
        selected = {
            name: self.heads[name].select(examples) for name in self.listener_map
        }
        docs = list(dict.fromkeys(eg.predicted for x in selected.values() for eg in x))
        if not docs:
            return totals
        index = {doc: i for i, doc in enumerate(docs)}
        set_dropout_rate(self.model, drop)
        with skipping_padding(self.network, self.model.tokenizer):  # type: ignore[attr-defined]
            batch, backprop = self.model.begin_update(docs)
        states = (x.model_output["last_hidden_state"] for x in batch.doc_data)
        sums = list(map(self.model.ops.xp.zeros_like, states))

        def backward() -> None:
            totals[self.name] += sum(float((x**2).sum()) for x in sums)
            backprop(batch.unsplit_by_doc([[x] for x in sums]))

        def add(name: str, gradients: Sequence[Any]) -> list[Any]:
            for example, gradient in zip(selected[name], gradients, strict=True):
                weight = weight_of(example.predicted, name)
                sums[index[example.predicted]] += weight * gradient.tensors[0]
            self._backward = backward
            return []

        for name, listeners in self.listener_map.items():
            own = [example.predicted for example in selected[name]]
            outputs = [batch.doc_data[index[doc]] for doc in own]
            for listener in listeners:
                batch_id = listener.get_batch_id(own)
                listener.receive(batch_id, outputs, partial(add, name))
        return totals

    @_explaining_memory
    def finish_update(self, sgd: Optimizer) -> None:
        self._send_back()
        with self.own_rate(sgd), beside_optimizer(self.network):
            super().finish_update(sgd)

    @contextmanager
    def own_rate(self, sgd: Optimizer) -> Iterator[None]:
        """Scale the learning rate: that of new heads is too high for a pretrained model."""
        rate = sgd.learn_rate
        sgd.learn_rate = rate * self._rate_factor
        try:
            yield
        finally:
            sgd.learn_rate = rate

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Compute `tasks_score`, the mean main score of the annotating heads with examples."""
        examples = list(examples)
        names = (x for x in self.listener_map if not self.heads[x].is_auxiliary)
        scores = [self.heads[x].score(examples).get(f"{x}_score") for x in names]
        known = [score for score in scores if score is not None]
        return {"tasks_score": mean(known) if known else None}

    def _send_back(self) -> None:
        """Backpropagate the heads' summed gradients, if there are any."""
        backward, self._backward = self._backward, None
        if backward is not None:
            backward()
