"""Read the files that `train` is given, check that they fit together, and find their language."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import ne
from typing import NamedTuple

import spacy

from ..base.language import (
    advise_pipeline,
    check_language,
    count_languages,
    find_language,
    name_pipeline,
    show_language,
)
from ..base.pipelines import read_language
from ..io.examples import LabelledData, LabelledRow
from ..io.label_cells import Labels, fold_label
from ..io.loading import Data
from ..io.new_labels import SUGGESTED
from ..io.rows import show_columns
from ..textcat.strategies import Pipeline, needs_pipeline

logger = logging.getLogger(__name__)

# `read_labelled`, with the user's columns, format and encoding.
Read = Callable[..., LabelledData]
# What `_row_key` returns.
Key = tuple[object, ...]

# A dev file that shares more of its texts with the training data is refused.
_MOST_OVERLAP = 0.2
# With less English than this, the data needs an encoder for many languages.
_ALL_ENGLISH = 0.85
# New text may be in any language that makes up this fraction of mixed training data.
_KNOWN_LANGUAGE = 0.1


def check_training_data(data: LabelledData) -> None:
    """Refuse data from which no classifier can be learned."""
    if data.layout and data.layout.is_score:
        raise ValueError(
            f"{data.name} has scores, and train needs labels. Name their column with "
            "--label-column."
        )
    counts = Counter(x for row in data.examples for x in row.labels or ())
    if len({row.labels for row in data.examples}) < 2:
        found = f"only one label, '{', '.join(counts)}'" if counts else "no labels"
        raise ValueError(
            f"{data.name} has {found}, and a classifier needs at least two. Is that the "
            "right column? Name it with --label-column."
        )
    single = sum(count == 1 for count in counts.values())
    if 2 * single > len(data.examples) and not data.is_multi_label:
        raise ValueError(
            f"In {data.name}, {single:,} of {len(data.examples):,} rows have a label that "
            "no other row has. Is that the right column? Name it with --label-column, or "
            "add rows."
        )
    if len({row.item.key for row in data.examples}) < 2:
        raise ValueError(
            f"All rows of {data.name} have the same text. Is that the right column? Name "
            "it with --column."
        )
    _check_groups(data)


def read_new(
    read: Read, sources: Sequence[Data], training: LabelledData
) -> tuple[LabelledData, list[LabelledData]]:
    """Read the files of new text. They may add labels, and correct those of training rows.

    RETURNS (tuple): The training data with those changes, and the files without the rows
        that it has too.
    """
    files = []
    for source in sources:
        data = read(source, like=training, optional=True, name="The new data")
        known = _count_labels(training.examples)
        fresh = [x for x in data.examples if _row_key(x) not in known]
        if added := sorted({*data.labels} - {*training.labels}):
            logger.warning(f"{data.name} adds the label(s) {show_columns(added)}.")
        training = replace(training, labels=data.labels)
        if corrections := _find_corrections(data.examples, known):
            training = _correct(training, corrections, data.name)
        elif SUGGESTED in data.examples[0].row.values:
            logger.warning(f"{data.name} changes no label of the training data.")
        elif fresh:
            _report_overlap(data, len(fresh), "They count once.")
        else:
            raise ValueError(
                f"Every row of {data.name} is in the training data too, and no label "
                "differs. Give --new text from where the model will be used, or leave it out."
            )
        files.append(replace(data, examples=fresh))
    # A correction may have taken the last row of a misspelt label that a new row uses too.
    used = {y for file in files for x in file.examples for y in x.labels or ()}
    return replace(training, labels=tuple(sorted({*training.labels, *used}))), files


def _count_labels(rows: Sequence[LabelledRow]) -> dict[Key, Counter[Labels]]:
    """Map the key of each labelled row to the counts of its copies' labels."""
    found: dict[Key, Counter[Labels]] = {}
    for row in rows:
        if row.labels is not None:
            found.setdefault(_row_key(row), Counter())[row.labels] += 1
    return found


def _find_corrections(
    rows: Sequence[LabelledRow], known: Mapping[Key, Counter[Labels]]
) -> dict[Key, Labels]:
    """Return the labels that some rows give to training rows in place of their own.

    Where copies of a training row disagree, a row may be an unedited one of them. It then
    counts only if most copies have its label, or `check-labels` suggested that.
    """
    own, corrections = _count_labels(rows), dict[Key, Labels]()
    for row in rows:
        key, labels = _row_key(row), row.labels
        counts = known.get(key)
        if labels is None or not counts or len(own[key]) > 1 or [*counts] == [labels]:
            continue
        suggested = fold_label(row.row.values.get(SUGGESTED))
        is_suggested = [*map(fold_label, labels)] == [suggested]
        if is_suggested or not 0 < counts[labels] <= counts.total() / 2:
            corrections[key] = labels
    return corrections


def _correct(
    training: LabelledData, corrections: Mapping[Key, Labels], name: str
) -> LabelledData:
    """Apply corrections, and drop any label that loses all its rows by them."""
    old = training.examples
    new = [replace(x, labels=corrections.get(_row_key(x), x.labels)) for x in old]
    logger.warning(f"{name} corrects {sum(map(ne, old, new)):,} training label(s).")
    before, after = ({y for x in rows for y in x.labels or ()} for rows in (old, new))
    labels = tuple(x for x in training.labels if x not in before - after)
    check_training_data(training := replace(training, examples=new, labels=labels))
    return training


def merge_new(files: Sequence[LabelledData]) -> list[LabelledRow]:
    """Keep each new row once, with its label if any of its copies has one."""
    rows: dict[object, LabelledRow] = {}
    for row in (x for file in files for x in file.examples):
        first = rows.setdefault(_row_key(row), row)
        if first.labels is None:
            # A text that went through a spreadsheet may have gained an apostrophe.
            item = min(first.item, row.item, key=lambda x: len(x.joined))
            rows[_row_key(row)] = replace(row, item=item)
        elif row.labels is not None and {*row.labels} != {*first.labels}:
            raise ValueError(
                f"{row.row.place} has the same text as {first.row.place}, but another "
                "label. Give both the same, or delete one."
            )
    return list(rows.values())


def read_held_out(
    read: Read,
    source: Data,
    role: str,
    training: LabelledData,
    new: Sequence[LabelledRow],
) -> list[LabelledRow]:
    """Read the "dev" or "test" data, and return the rows that are not trained on."""
    data = read(source, like=training, name=f"The {role} data")
    taught = [*training.examples, *(x for x in new if x.labels is not None)]
    unseen = data.without_texts_of(replace(training, examples=taught)).examples
    least = (1 - _MOST_OVERLAP) * len(data.examples) if role == "dev" else 1
    if len(unseen) < least:
        raise ValueError(
            f"{_describe_overlap(data, len(unseen))}, so it says nothing of new data. "
            + "The labelled rows of --new count as training data. "
            * (len(taught) > len(training.examples))
            + f"Give --{role} other texts, from another event, source or time, or leave it "
            "out."
        )
    if len({row.labels for row in unseen}) < 2:
        raise ValueError(
            f"{data.name} has only one label, so it cannot tell models apart."
        )
    _report_overlap(data, len(unseen), "They are not scored.")
    return list(unseen)


def _check_groups(data: LabelledData) -> None:
    """Refuse groups that only repeat the labels."""
    groups = defaultdict(set)
    for row in data.examples:
        groups[row.labels].add(row.group)
    are_several = len({row.group for row in data.examples}) > 1
    if are_several and max(map(len, groups.values())) == 1:
        raise ValueError(
            f"In {data.name} the groups equal the labels: each label is in one group only, "
            "so it cannot be learned once that group is left out. Name a column such as "
            "the event or source, or leave out --group-column."
        )


def _row_key(row: LabelledRow) -> Key:
    """Identify a row by its text, and by its aspect's distance from the text's end."""
    item = row.item
    return *item.key, *(len(item.text.rstrip()) - x for x in item.aspect or ())


def _describe_overlap(data: LabelledData, kept: int) -> str:
    rows = len(data.examples)
    return (
        f"{data.name}: {rows - kept:,} of its {rows:,} rows have a text that is in the "
        "training data too"
    )


def _report_overlap(data: LabelledData, kept: int, outcome: str) -> None:
    if kept < len(data.examples):
        logger.warning("%s. %s", _describe_overlap(data, kept), outcome)


class DataLanguage(NamedTuple):
    """The language of most training texts.

    pipeline (Pipeline | None): What finds their phrases. None if none is installed.
    is_english (bool): Whether an English encoder can read nearly all of them.
    """

    code: str
    pipeline: Pipeline | None
    is_english: bool


def identify_language(
    data: LabelledData,
    new: Sequence[LabelledData],
    pipeline: Pipeline | None,
    hide: str,
) -> DataLanguage:
    """Identify the data's language, and refuse a pipeline or new text in another."""
    texts = _texts(data)
    if pipeline is None:
        code = find_language(texts)
        pipeline = _find_installed(code, hide)
    else:
        code = read_language(pipeline)
        check_language(texts, code, data.name)
        if hide == "auto" and str(pipeline).startswith("blank:"):
            pipeline = None
    counts = count_languages(texts)
    is_english = code == "en" and counts["en"] >= _ALL_ENGLISH * counts.total()
    for file in (x for x in new if x.examples):
        found = find_language(_texts(file), code)
        is_known = not is_english and counts[found] >= _KNOWN_LANGUAGE * counts.total()
        if found != code and not is_known:
            raise ValueError(
                f"{file.name} is in {show_language(found)}, but the training data is in "
                f"{show_language(code)}. Give --new text in the same language, or "
                "--pipeline blank:xx for a multilingual model that hides nothing."
            )
    return DataLanguage(code, pipeline, is_english)


def _find_installed(code: str, hide: str) -> str | None:
    """Return the name of an installed spaCy pipeline for the language, if there is one."""
    installed = [x for x in spacy.util.get_installed_models() if f"{code}_core_" in x]
    if installed:
        return min(installed, key=lambda name: (name != name_pipeline(code), name))
    if needs_pipeline(hide):
        advice = "Run `spacy-normnet setup`" if code == "en" else advise_pipeline(code)
        if name_pipeline(code) is None:
            advice += ", and name it with --pipeline"
        problem = f"No pipeline that finds names in {show_language(code)} is installed"
        if hide != "auto":
            raise ValueError(f"{problem}, and --hide {hide} needs one. {advice}.")
        logger.warning("%s, so nothing is hidden. %s.", problem, advice)
    return None


def _texts(data: LabelledData) -> list[str]:
    return [row.item.joined for row in data.examples]
