"""Ask a person for labels in the terminal."""

import re
import sys
from collections.abc import Iterator

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.validation import ValidationError, Validator

from ..base.metrics import printable
from ..io.label_cells import clean_label, fold_label
from .answers import NONE, STOP, UNDO, Answer, LabelSet, Question

_DIGITS, _LETTERS = "123456789", "abcdefghi"
_NEW, _SEPARATOR = "+", ";"
# Of a longer text, so many characters are shown.
_SHOWN = 3000


class Terminal:
    """Shows a row, without the model's guess, and reads a person's answer."""

    def __init__(self) -> None:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise ValueError(
                "Labelling needs a terminal, but standard input or output is not one. Use "
                "`suggest` to write a sheet, or give `annotator` in Python."
            )

    def ask(self, question: Question) -> Answer:
        """Show a question, and return the answer to it."""
        labels, keys = question.labels, assign_keys(question.labels)
        print_formatted_text(_show_row(question, keys))
        reader = AnswerReader(labels)
        session: PromptSession[Answer | str] = PromptSession(
            "> ",
            completer=reader,
            validator=reader,
            validate_while_typing=False,
            key_bindings=_bind(keys, labels.multi_label),
            bottom_toolbar=_explain_keys(labels.multi_label),
            reserve_space_for_menu=0 if keys else 8,
            interrupt_exception=EOFError,
        )
        try:
            typed = session.prompt()
        except EOFError:
            return STOP
        if not isinstance(typed, str):
            return typed
        # A search may have found another label than the person had in mind.
        if (answer := reader.read(typed)) and not labels.find(typed):
            print_formatted_text(f"= {printable('; '.join(answer))}")
        return answer


class AnswerReader(Completer, Validator):
    """Searches the labels while a person types, and reads what they have typed."""

    def __init__(self, labels: LabelSet) -> None:
        self._labels = labels

    def search(self, text: str) -> list[str]:
        """List the labels that contain all words of a text."""
        words = re.split(r"[\s_]+", fold_label(text))
        return [x for x in self._labels.names if all(y in fold_label(x) for y in words)]

    def read(self, text: str) -> tuple[str, ...] | None:
        """Return the labels in a line, or None if it is blank. Raise ValidationError if unclear."""
        if not text.strip():
            return None
        labels = self._labels
        if not labels.multi_label or self._find(text):
            return (self._read_one(text),)
        if fold_label(text) == NONE:
            return ()
        parts = filter(str.strip, text.split(_SEPARATOR))
        return tuple(dict.fromkeys(map(self._read_one, parts))) or None

    def validate(self, document: Document) -> None:
        self.read(document.text)

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if self._labels.multi_label:
            typed = typed.rpartition(_SEPARATOR)[2].lstrip()
        if typed.strip() or complete_event.completion_requested:
            for label in self.search(typed):
                yield Completion(printable(label), -len(typed))

    def _find(self, text: str) -> str | None:
        """Return the label that a text names in full, also as it is shown."""
        shown = {printable(x): x for x in self._labels.names}
        return shown.get(text.strip()) or self._labels.find(text)

    def _read_one(self, text: str) -> str:
        if label := self._find(text):
            return label
        if (text := text.strip()).startswith(_NEW):
            name = clean_label(text.removeprefix(_NEW))
            is_reserved = self._labels.multi_label and fold_label(name) == NONE
            if not (is_reserved or self._labels.is_blank(name)):
                return self._labels.find(name) or name
            problem = f"Type the new label's name after {_NEW}."
        elif len(found := self.search(text)) == 1:
            return found[0]
        elif found:
            problem = f"{len(found)} labels match. Type more, or choose one with Tab."
        else:
            problem = f"No label matches. To add one, type {_NEW} before its name."
        raise ValidationError(len(text), problem)


def assign_keys(labels: LabelSet) -> dict[str, str]:
    """Map a key to each of up to nine labels. A label of one character is its own key."""
    if len(labels.names) > len(_DIGITS):
        return {}
    own = {x: x for x in labels.names if len(x) == 1 and x.isalnum()}
    # The key 2 for the label "3 stars" would mislead.
    has_numbers = any(map(str.isdigit, "".join(labels.names)))
    free = (x for x in (_LETTERS if has_numbers else _DIGITS) if x not in own)
    return {own.get(x) or next(free): x for x in labels.names}


def _bind(keys: dict[str, str], multi_label: bool) -> KeyBindings:
    """Make each label's key answer at once or, if multi-label, add the label to the line."""
    bindings = KeyBindings()

    @Condition
    def is_between_labels() -> bool:
        typed = get_app().current_buffer.text
        return not typed or (multi_label and typed.rstrip().endswith(_SEPARATOR))

    def press(event: KeyPressEvent) -> None:
        separator = f"{_SEPARATOR} " * multi_label
        event.current_buffer.insert_text(printable(keys[event.data]) + separator)
        if not multi_label:
            event.current_buffer.validate_and_handle()

    for key in keys:
        bindings.add(key, filter=is_between_labels)(press)
    bindings.add("c-z")(lambda event: event.app.exit(result=UNDO))
    return bindings


def _explain_keys(multi_label: bool) -> str:
    several = f"{NONE}: no label | " * multi_label
    return f"Enter: skip | {several}{_NEW}NAME: new label | Ctrl-Z: undo | Ctrl-D: stop"


def _show_row(question: Question, keys: dict[str, str]) -> FormattedText:
    """Lay out a row and the labels' keys, with all control characters spelt out."""
    text, pair, aspect = question.item
    parts = [("bold", f"\nRow {question.number} of {question.total}\n")]
    if aspect is None:
        parts.append(("", _show(text)))
    else:
        start, end = aspect
        before = (
            text[:start] if start < _SHOWN else "…" + text[start - _SHOWN + 1 : start]
        )
        marked = _show(text[start:end])
        parts += [("", _show(before)), ("reverse", marked), ("", _show(text[end:]))]
        parts += [("bold", "\nAbout: "), ("", marked)]
    if pair is not None:
        parts += [("bold", "\nSecond text\n"), ("", _show(pair))]
    parts.append(("", "\n\n"))
    for key, label in keys.items():
        parts += [("reverse", f" {key} "), ("", f" {printable(label)}  ")]
    if not keys:
        count = len(question.labels.names)
        parts.append(("", f"Type to search the {count:,} labels. Tab lists them."))
    if question.labels.multi_label:
        parts.append(("", f"\nPut {_SEPARATOR} between labels, and end with Enter."))
    return FormattedText(parts)


def _show(text: str) -> str:
    """Make a text safe to print. Its later lines are indented, unlike the program's own."""
    lines = text[:_SHOWN].expandtabs().replace("\r\n", "\n").split("\n")
    # Joiners and odd spaces are not printable to Python, but are harmless, and often needed.
    parts = (re.split("([\u00a0\u200c\u200d\u2009\u202f\u3000])", x) for x in lines)
    shown = (
        "".join(y if i % 2 else printable(y) for i, y in enumerate(x)) for x in parts
    )
    rest = f" … ({len(text) - _SHOWN:,} more characters)" * (len(text) > _SHOWN)
    return "\n  ".join(shown) + rest
