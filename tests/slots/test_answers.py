"""Restoring text that a language model has rewritten."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_normnet import SlotMap

from .by_hand import DEFAULT_SLOT_FORMAT, TYPED, normalize

SLOTS = normalize("|Nadia| flew to |Lisbon|.").slots


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('Ask "A," then book "B."', "Ask Nadia, then book Lisbon."),
        ("Ask “A,” then book “B”!", "Ask Nadia, then book Lisbon!"),
        ("„A“ fliegt nach «B».", "Nadia fliegt nach Lisbon."),
        ('"A\'s" flight to "B?"', "Nadia's flight to Lisbon?"),
        ('**"A"** is in "**B**"', "**Nadia** is in **Lisbon**"),
        ("**A** is in 'B'", "**Nadia** is in Lisbon"),
        ("_A_ is in `B`", "_Nadia_ is in `Lisbon`"),
    ],
)
def test_restyled_slots_are_filled(answer, expected):
    assert SLOTS.restore(answer) == expected
    assert SLOTS.missing(answer) == []


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('{"to": "B"}', '{"to": "Lisbon"}'),
        ('{"A": ["B", 1, null]}', '{"Nadia": ["Lisbon", 1, null]}'),
        ('["B"]', '["Lisbon"]'),
        ('```json\n{\n  "to": "B"\n}\n```', '```json\n{\n  "to": "Lisbon"\n}\n```'),
        ('"A" wants {"to": "B"}.', 'Nadia wants {"to": "Lisbon"}.'),
        ('The names are ["A", "B"].', 'The names are ["Nadia", "Lisbon"].'),
        ('Our host ["A"] left.', "Our host [Nadia] left."),
        (r'{"say": "Go to \"B\"."}', '{"say": "Go to Lisbon."}'),
        (r'{"say": "Go to \u201cB\u201d."}', '{"say": "Go to Lisbon."}'),
        (r'"say": "Go to \"B\".', '"say": "Go to Lisbon.'),
    ],
)
def test_json_is_filled_and_stays_json(answer, expected):
    assert SLOTS.restore(answer) == expected


@given(
    st.text("a \\\n\t\"é{'", max_size=6).map("x{}x".format),
    st.sampled_from([DEFAULT_SLOT_FORMAT, TYPED, "[{name}]"]),
    st.integers(0, 600),
)
def test_any_wording_keeps_json_valid(wording, slot_format, padding):
    text, slots = normalize(f"See |{wording}| now", slot_format)
    rest = {"pad": " " * padding, "more": [False, -1.5e3]}
    answer = json.dumps({**rest, "text": text})
    assert json.loads(slots.restore(answer)) == {**rest, "text": f"See {wording} now"}


@pytest.mark.parametrize(
    "answer",
    [
        "A trip to B is fine.",
        "Take option **A**, with a 'B' grade.",
        "{'grade': 'A'}",
        '{"text": "A trip"}',
        'Try "AB", "a", "C," or x_A_y.',
    ],
)
def test_what_only_looks_like_a_slot_stays(answer):
    assert SLOTS.restore(answer) == answer
    assert SLOTS.missing(answer) == ["A", "B"]


def test_restyled_letters_stay_beside_slots_in_their_own_form():
    assert SLOTS.restore("\"A\" typed 'B'.") == "Nadia typed 'B'."
    assert SLOTS.missing("\"A\" typed 'B'.") == ["B"]


def test_a_lookalike_in_the_original_is_never_filled_also_after_json():
    text, slots = normalize('|Nadia| wrote "A," and **A**.')
    stored = SlotMap.from_json(json.loads(json.dumps(slots.to_json())))
    assert slots.to_json()["version"] == 1
    for each in (slots, stored):
        assert each.restore(f"So {text}") == 'So Nadia wrote "A," and **A**.'


def test_typed_slots_are_filled_in_markdown_but_not_inside_words():
    _, slots = normalize("|Nadia|", TYPED)
    assert slots.restore(r"**PERSON_1**, PERSON\_1's, _PERSON_1_") == (
        "**Nadia**, Nadia's, _Nadia_"
    )
    assert slots.missing("PERSON_10, SALESPERSON_1, PERSON_1_2") == ["PERSON_1"]


@pytest.mark.parametrize("unit", ['{"', '["', "[", '"*', "*", "A", '\\"', "'", "&"])
def test_a_slot_is_filled_after_any_run_of_marks(unit):
    answer = unit * 2000
    assert SLOTS.restore(f'{answer} "A"') == f"{answer} Nadia"


def test_a_number_too_long_for_python_does_not_stop_restoring():
    assert SLOTS.restore(f'"A": {{"n": {"1" * 5000}}}').startswith("Nadia: {")
