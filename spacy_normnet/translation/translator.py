"""Translation by any transformers sequence-to-sequence checkpoint."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from ..encoders.checkpoint import load_seq2seq
from .running import Runtime, most_pieces

logger = logging.getLogger(__name__)


class Translator:
    """A translation model, with the way in which it is told the languages.

    prefix (str): Stands before each text, as T5 and multilingual Marian models need.
    codes (tuple): The source's and the target's code, for mBART, M2M100 and NLLB.
    """

    def __init__(
        self,
        name: str,
        runtime: Runtime,
        prefix: str = "",
        codes: tuple[str | None, str | None] = (None, None),
        beams: int = 1,
    ) -> None:
        checkpoint = load_seq2seq(name)
        self.name, self.runtime, self.tokenizer = name, runtime, checkpoint.tokenizer
        self.prefix = f"{prefix.strip()} ".lstrip()
        self.most_pieces = most_pieces(checkpoint)
        self._settings: Any = deepcopy(checkpoint.model.generation_config)
        self._settings.num_beams, self._settings.do_sample = beams, False
        self._settings.max_new_tokens = None
        self._set_languages(*codes)
        tasks = getattr(checkpoint.model.config, "task_specific_params", None) or {}
        known = [x.get("prefix") for key, x in tasks.items() if "translation" in key]
        if any(known) and not self.prefix:
            logger.warning("'%s' may need one of these as --prefix: %s", name, known)
        self.model = runtime.place(checkpoint.model, name)

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer(self.prefix + text, verbose=False)["input_ids"])

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Translate each text. A translation that does not come to an end is left empty."""
        distinct = list(dict.fromkeys(texts))
        found = self.runtime.map(self._generate, list(map(self.encode, distinct)), len)
        translations = dict(zip(distinct, found, strict=True))
        return [translations[text] for text in texts]

    def _generate(self, rows: list[list[int]]) -> list[str]:
        limits = [min(3 * len(row) + 10, self.most_pieces) for row in rows]
        self._settings.max_length = max(limits)
        outputs = self.model.generate(
            **self.runtime.inputs(rows, self.tokenizer),
            generation_config=self._settings,
        ).tolist()
        return [self._decode(*x) for x in zip(outputs, limits, strict=True)]

    def _decode(self, ids: list[int], limit: int) -> str:
        # Some models start with the end token, and some are made to give it at the limit.
        if self.tokenizer.eos_token_id not in ids[1 : limit - 1]:
            return ""
        # M2M100's tokenizer would keep the language code.
        ids = [x for x in ids[1:] if x != self._settings.forced_bos_token_id]
        return " ".join(self.tokenizer.decode(ids, skip_special_tokens=True).split())

    def _set_languages(self, source: str | None, target: str | None) -> None:
        tokenizer = self.tokenizer
        if not hasattr(tokenizer, "src_lang"):
            if source or target:
                raise ValueError(
                    f"'{self.name}' takes no language codes. Leave out --source-code and "
                    "--target-code; T5 and Marian models are told by --prefix."
                )
            return
        if not (source and target):
            raise ValueError(
                f"'{self.name}' knows several languages. Give --source-code and "
                f"--target-code, in its own spelling, such as '{tokenizer.src_lang}'."
            )
        known = getattr(tokenizer, "lang_code_to_id", {}) or tokenizer.get_added_vocab()
        for code in (source, target):
            if code not in known:
                raise ValueError(
                    f"'{self.name}' has no language code '{code}'. Its codes look like "
                    f"'{tokenizer.src_lang}'."
                )
        tokenizer.src_lang, tokenizer.tgt_lang = source, target
        first, last = tokenizer(text_target="")["input_ids"]
        # The first mBART starts from the code; later models give it as their first piece.
        if first == tokenizer.eos_token_id:
            self._settings.decoder_start_token_id = last
        else:
            self._settings.forced_bos_token_id = first
