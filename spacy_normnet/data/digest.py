"""A digest by which a model's training file is known again, and that gives no text away."""

from collections.abc import Iterable
from hashlib import blake2b

from .examples import Example


def digest_texts(examples: Iterable[Example]) -> str:
    """Hash the distinct texts, whatever their order, labels, case and spacing."""
    keys = sorted({example.item.key for example in examples})
    return blake2b(ascii(keys).encode(), digest_size=16).hexdigest()
