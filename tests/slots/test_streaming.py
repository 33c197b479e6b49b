import asyncio
import json
import random
from itertools import pairwise

import pytest

from spacy_normnet import SlotMap
from spacy_normnet.slots.finding import MarkerFinder

from .by_hand import DEFAULT_SLOT_FORMAT, TYPED, normalize

TEXT = "|Nadia Ferro| lost her bag in |Lisbon|."
TYPES = ["PERSON", "PLACE"]
FORMATS = [
    DEFAULT_SLOT_FORMAT,
    TYPED,
    "<{type}_{number}>",
    "{type} {name}",
    "{number}{type}",
    "“{type}_{number}”",
    "[{name}]",
    "[{number}]",
    "{{name}}",
    "{name}",
    "@{name}",
    "X{name}",
]
PHRASES = ["Nadia", "NADIA", 'the "B" mug', '"tea"', "a\\b\nc", "R&D"]
NOISE = [
    *'"""“”\'«»「」<>[]{}\\*_`&,.:-\n   10sA在é',
    *["&quot;", "&lt;", "&#62;", "&amp;", "\\n", '\\"', "\\u201c", "'s", "option "],
    *['{"a": ', '{"a": "', '"}', '["', '", ', "null", "the ", "word", " " * 45],
]


def write_like_a_slot(rng, slot_format):
    marker = (
        slot_format.replace("{type}", rng.choice(TYPES))
        .replace("{number}", rng.choice("1129"))
        .replace("{name}", rng.choice("AABZ"))
    )
    if rng.random() < 0.5:
        return marker
    marker = rng.choice([str, str, str.lower, str.title])(marker)
    for old, *new in [
        ("_", " ", "\\_", "", "-"),
        ('"', "&quot;", '\\"', "'", "**", "« ", " »", ',"'),
        ("<", "&lt;", "< "),
    ]:
        marker = marker.replace(old, rng.choice([old, *new]), rng.choice([1, 2, 2]))
    return marker


def write(rng, slot_format, size):
    return "".join(
        write_like_a_slot(rng, slot_format) if rng.random() < 0.3 else rng.choice(NOISE)
        for _ in range(rng.randint(0, size))
    )


def make_case(rng, slot_format):
    """Make an original text, its normalized text and its slots, stored in some way."""
    marked = write(rng, slot_format, 3) + "".join(
        f"|{rng.choice(PHRASES)}|{write(rng, slot_format, 3)}"
        for _ in range(rng.randint(0, 4))
    )
    original = marked.replace("|", "")
    start = rng.randrange(len(original) + 1)
    respellings = [(start, start + 1, rng.choice(["you", ""]))]
    is_respelt = start < len(original) and rng.random() < 0.3
    text, slots = normalize(marked, slot_format, TYPES, respellings * is_respelt)
    data = json.loads(json.dumps(slots.to_json()))
    if rng.random() < 0.3:
        data = {k: v for k, v in data.items() if k not in ("length", "prefixes")}
    return original, text, SlotMap.from_json(data)


def cut(rng, text):
    offsets = sorted(rng.choices(range(len(text) + 1), k=rng.randint(0, 6)))
    return [text[a:b] for a, b in pairwise([0, *offsets, len(text)])]


@pytest.mark.parametrize("slot_format", FORMATS)
def test_however_a_text_is_cut_the_pieces_join_to_what_restore_gives(slot_format):
    rng = random.Random(slot_format)
    for _ in range(40):
        original, text, slots = make_case(rng, slot_format)
        assert slots.restore(text) == original
        edited = text[: rng.randint(0, len(text))] + write(rng, slot_format, 3)
        for answer in (text, edited, write(rng, slot_format, 14)):
            for pieces in (list(answer), cut(rng, answer)):
                restored = "".join(slots.restore_stream(pieces))
                assert restored == slots.restore(answer), (original, pieces)


def stream_in_step(slots, pieces):
    """Give what comes out after each piece, and at the end."""
    steps = []

    def source():
        for piece in pieces:
            steps.append("")
            yield piece
        steps.append("")

    for restored in slots.restore_stream(source()):
        steps[-1] += restored
    return steps


@pytest.mark.parametrize(
    ("slot_format", "pieces", "expected"),
    [
        (TYPED, "Hi| PERSON|_|1|, bye", "Hi| |||Nadia Ferro, bye|"),
        (TYPED, "Hi PERSON_1|0 P|ay", "Hi |PERSON_10 |Pay|"),
        (
            TYPED,
            "PERSON_1 |lost her |bag| in PLACE_1",
            "Nadia Ferro |lost her |bag| in |Lisbon",
        ),
        (TYPED, '{"a": "so| PLACE_1"|}', '{"a": "so| Lisbon"|}|'),
        ("<{type}_{number}>", "a <PLACE_1>|<b|r>", "a Lisbon|<b|r>|"),
        (
            DEFAULT_SLOT_FORMAT,
            'Hi "|A|"| don\'|t "No',
            "Hi ||Nadia Ferro| don'|t \"No|",
        ),
        (DEFAULT_SLOT_FORMAT, "R&D &qu|ot;B&quot;", "R&D |Lisbon|"),
        (DEFAULT_SLOT_FORMAT, '{"to": "B"|}', '{"to": "Lisbon"|}|'),
    ],
)
def test_only_what_may_become_a_slot_is_held_back(slot_format, pieces, expected):
    _, slots = normalize(TEXT, slot_format, TYPES)
    assert stream_in_step(slots, pieces.split("|")) == expected.split("|")


def test_a_map_stored_without_prefixes_does_not_hold_up_an_answer():
    data = normalize("|Nadia| left.", TYPED).slots.to_json()
    del data["length"], data["prefixes"]
    pieces = ["PERSON_1 did. ", "Ask PERSON_1 why."]
    assert stream_in_step(SlotMap.from_json(data), pieces) == [
        "Nadia did. ",
        "Ask Nadia why.",
        "",
    ]


def test_after_lexnorm_a_stream_waits_only_while_it_may_be_the_normalized_text():
    text, slots = normalize("u like |tea|", edits=[(0, 1, "you")])
    assert "".join(slots.restore_stream(iter(text))) == "u like tea"
    assert stream_in_step(slots, ["you", " want", ' "A"']) == [
        "",
        "you want",
        " tea",
        "",
    ]


@pytest.mark.parametrize("unit", ["PERSON_", '["', " ", "1", "&#0", "\\", "*", '"A" '])
@pytest.mark.parametrize("slot_format", [DEFAULT_SLOT_FORMAT, TYPED])
def test_each_character_is_read_a_bounded_number_of_times(
    slot_format, unit, monkeypatch
):
    read, find = [], MarkerFinder.find_undecided
    monkeypatch.setattr(
        MarkerFinder,
        "find_undecided",
        lambda self, text, start: read.append(len(text)) or find(self, text, start),
    )
    _, slots = normalize(TEXT, slot_format, TYPES)
    list(slots.restore_stream(['["A"', "PERSON_", *[unit] * 300]))
    assert max(read) < 100


def test_an_async_iterator_gives_an_async_iterator():
    _, slots = normalize(TEXT, TYPED, TYPES)

    async def source():
        for piece in ["Hi", None, " PERSON", "_", "1"]:
            yield piece

    async def collect():
        return [piece async for piece in slots.restore_stream(source())]

    assert asyncio.run(collect()) == ["Hi", " ", "Nadia Ferro"]


@pytest.mark.parametrize("pieces", [[b"PERSON_1"], [{"content": "Hi"}], None])
def test_what_is_not_text_is_refused(pieces):
    with pytest.raises(TypeError, match="restore_stream takes"):
        list(normalize(TEXT).slots.restore_stream(pieces))
