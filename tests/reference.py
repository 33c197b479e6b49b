"""Equation 1 as a plain loop over transformers. It shares no code with the package."""

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer


class Reference:
    def __init__(self, name):
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForMaskedLM.from_pretrained(
            name, dtype=torch.float32
        ).eval()

    def losses(self, text, occurrences, pair=None):
        """The loss of each masked piece. A pair's offsets count `text + " " + pair`."""
        inputs = self.tokenizer(
            text, pair, return_offsets_mapping=True, return_tensors="pt"
        )
        offsets = inputs.pop("offset_mapping")[0].tolist()
        positions = []
        for i, side in enumerate(inputs.sequence_ids()):
            if side is not None:
                first, last = (offset + side * (len(text) + 1) for offset in offsets[i])
                if any(first < end and last > start for start, end in occurrences):
                    positions.append(i)
        targets = inputs["input_ids"][0, positions].clone()
        inputs["input_ids"][0, positions] = self.tokenizer.mask_token_id
        with torch.no_grad():
            logits = self.model(**inputs).logits[0, positions]
        return torch.nn.functional.cross_entropy(
            logits, targets, reduction="none"
        ).tolist()

    def variability(self, text, occurrences, pair=None):
        losses = self.losses(text, occurrences, pair)
        return sum(losses) / len(losses)

    def of_chunks(self, doc):
        chunks = list(doc.noun_chunks)
        return [
            self.variability(
                doc.text,
                [
                    (c.start_char, c.end_char)
                    for c in chunks
                    if c.text.lower() == chunk.text.lower()
                ],
            )
            for chunk in chunks
        ]
