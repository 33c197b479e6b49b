"""Store records in `doc.user_data` by character offsets, and cache what they give."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from spacy.tokens import Doc, Span, Token

T = TypeVar("T")
Getter = tuple[type[Doc] | type[Span] | type[Token], str, Callable[[Any], Any]]

_PREFIXES = ("normnet_", "lexnorm_")

_known: WeakKeyDictionary[Doc, tuple[object, dict[object, Any]]] = WeakKeyDictionary()


def cached(doc: Doc, compute: Callable[[Doc], T]) -> T:
    """Compute a value once for a doc, and again when its records have changed.

    Without this, reading an attribute of every token would be quadratic.
    """
    state = (id(doc.user_data), len(doc.user_data))
    if doc not in _known or _known[doc][0] != state:
        _known[doc] = (state, {})
    values = _known[doc][1]
    if compute not in values:
        values[compute] = compute(doc)
    value: T = values[compute]
    return value


def clear_cache(doc: Doc) -> None:
    _known.pop(doc, None)


def register_getters(component: str, getters: Iterable[Getter]) -> None:
    """Register extensions. Spawned processes can unpickle only module-level getters."""
    for owner, name, getter in getters:
        if not owner.has_extension(name):
            owner.set_extension(name, getter=getter)
        elif (
            getattr(owner.get_extension(name)[2], "__module__", None)
            != getter.__module__
        ):
            raise ValueError(
                f"{component} sets {owner.__name__}._.{name}, but other code has registered "
                f"that extension. Rename it, or call {owner.__name__}.remove_extension"
                f"('{name}') before adding {component}."
            )


def register_records() -> None:
    """Register `Doc._.normnet_records`, which takes all records through `Doc.to_json`."""
    if not Doc.has_extension("normnet_records"):
        Doc.set_extension("normnet_records", getter=_export, setter=_import)


def _export(doc: Doc) -> list[list[Any]]:
    return [
        [*key[1:], value]
        for key, value in user_data(doc).items()
        if isinstance(key, tuple) and key[0] == "._." and key[1].startswith(_PREFIXES)
    ]


def _import(doc: Doc, records: Iterable[list[Any]]) -> None:
    for name, start, end, value in records:
        put_record(doc, name, start, end, value)
    clear_cache(doc)


def imported_text(doc: Doc, name: str) -> str | None:
    """Get the value that `Doc.from_json` has given an attribute that has a getter."""
    text: str | None = user_data(doc).get(("._.", name, None, None))
    return text


def put_record(doc: Doc, name: str, start: int, end: int, value: Any) -> None:
    user_data(doc)["._.", name, start, end] = value


def find_records(doc: Doc, name: str) -> list[tuple[int, int, Any]]:
    """List the start, end and value of each record of a name, in text order."""
    keys = (
        k for k in user_data(doc) if isinstance(k, tuple) and k[:2] == ("._.", name)
    )
    return [(key[2], key[3], user_data(doc)[key]) for key in sorted(keys)]


def clear_records(doc: Doc, *names: str) -> None:
    for name in names:
        for start, end, _ in find_records(doc, name):
            del user_data(doc)["._.", name, start, end]
    clear_cache(doc)


def user_data(doc: Doc) -> dict[Any, Any]:
    """Get `doc.user_data` with any type of key; spaCy's stubs allow only strings."""
    return doc.user_data
