"""Restoring slots that a model or a translation service has written in another way."""

import json

import pytest

from spacy_normnet import SlotMap

from .by_hand import DEFAULT_SLOT_FORMAT, TYPED, normalize

ANGLED = "<{type}_{number}>"
TEXT = "|Nadia Ferro| lost her bag in |Lisbon|."


def make_slots(slot_format, text=TEXT):
    slots = normalize(text, slot_format, ["PERSON", "PLACE"]).slots
    return SlotMap.from_json(json.loads(json.dumps(slots.to_json())))


@pytest.mark.parametrize(
    ("slot_format", "answer", "expected"),
    [
        (TYPED, "PERSON_1在PLACE_1丢了包。", "Nadia Ferro在Lisbon丢了包。"),
        (TYPED, "PERSON_1さんは、PERSON_1은", "Nadia Ferroさんは、Nadia Ferro은"),
        (TYPED, "คุณPERSON_1อยู่ وPLACE_1", "คุณNadia Ferroอยู่ وLisbon"),
        (TYPED, "Person_1 lost it in place_1.", "Nadia Ferro lost it in Lisbon."),
        (TYPED, "PLACE_1: PERSON 1, PERSON-1", "Lisbon: Nadia Ferro, Nadia Ferro"),
        (TYPED, "PERSON _ 1 in PLACE1", "Nadia Ferro in Lisbon"),
        (TYPED, "PLACE\uff3f\uff11, PLACE&#95;1", "Lisbon, Lisbon"),
        (TYPED, "Person 1 is in place 1.", "Nadia Ferro is in Lisbon."),
        (TYPED, "person 1 lost it", "Nadia Ferro lost it"),
        (TYPED, r'{"a": "Hi,\nPERSON_1"}', r'{"a": "Hi,\nNadia Ferro"}'),
        (TYPED, r'["\u5728PLACE\\_1"]', r'["\u5728Lisbon"]'),
        ("slot_{number}", "Slot_1 in SLOT 2", "Nadia Ferro in Lisbon"),
        ("{type} {name}", "Person A in PLACE_A", "Nadia Ferro in Lisbon"),
        (ANGLED, "&lt;PERSON_1&gt; &#60;PLACE_1&#x3E;", "Nadia Ferro Lisbon"),
        (ANGLED, "< PERSON_1 > à <\xa0place 1\xa0>", "Nadia Ferro à Lisbon"),
        (ANGLED, "&amp;lt;PERSON_1&amp;gt;\uff1cPLACE_1\uff1e", "Nadia FerroLisbon"),
        ("[{name}]", "【A】 [ B ]", "Nadia Ferro Lisbon"),
        (DEFAULT_SLOT_FORMAT, "&quot;A&quot; à &#34;B&#x22;", "Nadia Ferro à Lisbon"),
        (DEFAULT_SLOT_FORMAT, "&laquo;&nbsp;A&nbsp;&raquo; a", "Nadia Ferro a"),
        (DEFAULT_SLOT_FORMAT, "&ldquo;B,&rdquo; oui", "Lisbon, oui"),
        (DEFAULT_SLOT_FORMAT, "« A » à «\u202fB\xa0»", "Nadia Ferro à Lisbon"),
        (DEFAULT_SLOT_FORMAT, "「A」は『B』で", "Nadia FerroはLisbonで"),
        (DEFAULT_SLOT_FORMAT, '»B« und " A "', "Lisbon und Nadia Ferro"),
        (DEFAULT_SLOT_FORMAT, r'C:\"A"', r"C:\Nadia Ferro"),
    ],
)
def test_a_rewritten_slot_is_filled(slot_format, answer, expected):
    slots = make_slots(slot_format)
    assert slots.restore(answer) == expected
    assert "".join(slots.restore_stream(iter(answer))) == expected
    assert slots.unknown(answer) == []


@pytest.mark.parametrize(
    ("slot_format", "answer"),
    [
        (TYPED, "PERSON_10在PLACE_12, éPERSON_1, PERSON_1é"),
        (TYPED, "Now place 1 copy there."),
        (TYPED, "It is our Place 1 of all, in PLACE 1.5 or PLACE 1/2."),
        (DEFAULT_SLOT_FORMAT, '« oui » A « non », "yes" B "no", « AB »'),
        ("#{number}", "# 1 Heading"),
    ],
)
def test_prose_stays(slot_format, answer):
    assert make_slots(slot_format).restore(answer) == answer


@pytest.mark.parametrize(
    ("slot_format", "own", "other"),
    [
        (TYPED, "Person_1", "PERSON 1"),
        (TYPED, "PERSON 1", "Person_1"),
        (TYPED, "person 1", "person_1"),
        (ANGLED, "&lt;PERSON_1&gt;", "< PERSON_1 >"),
        (DEFAULT_SLOT_FORMAT, "「A」", "&quot;A&quot;"),
        (DEFAULT_SLOT_FORMAT, r"\"A\"", "« A »"),
    ],
)
def test_a_spelling_that_the_original_has_stays(slot_format, own, other):
    slots = make_slots(slot_format, f"{TEXT} It says {own} there.")
    assert slots.restore(f"{own} / {other}") == f"{own} / Nadia Ferro"


def test_a_slot_escaped_for_html_is_filled_with_escaped_text():
    _, slots = normalize('|O\'Neil <"R&D">|')
    assert slots.restore("&quot;A&quot;") == "O'Neil &lt;&quot;R&amp;D&quot;&gt;"


def test_types_of_several_words_are_filled():
    slots = normalize("|48213|", TYPED, ["ORDER_ID"]).slots
    assert slots.restore(r"Order_Id_1, ORDER\_ID\_1, ID_1") == "48213, 48213, ID_1"
    assert slots.unknown("ORDER_ID_1, ORDER_ID_2") == ["ORDER_ID_2"]


@pytest.mark.parametrize(
    ("slot_format", "answer", "expected"),
    [
        (TYPED, "PERSON_9 called PERSON_1 and PERSON_9.", ["PERSON_9"]),
        (TYPED, "在EMAIL_1, Place_2, PERSON_10", ["EMAIL_1", "PLACE_2", "PERSON_10"]),
        (TYPED, "ISO_9001, COVID-19, file_2, in place 2", []),
        (ANGLED, "&lt;PERSON_2&gt;, PERSON_3", ["PERSON_2"]),
        (DEFAULT_SLOT_FORMAT, '"A" paid "C", « D » and "OK".', ["C", "D"]),
        (DEFAULT_SLOT_FORMAT, "Row \"Z\" has 'Q'.", []),
    ],
)
def test_unknown_lists_only_invented_slots(slot_format, answer, expected):
    slots = make_slots(slot_format, f'{TEXT} See ISO_9001, row "Z".')
    assert slots.unknown(answer) == expected


def test_a_text_without_slots_knows_an_invented_one():
    assert make_slots(TYPED, "Hello.").unknown("PERSON_1 is OK") == ["PERSON_1"]


@pytest.mark.parametrize(
    "slot_format", [TYPED, ANGLED, "{type}-{name}", "[{number}]", "{number}.{type}"]
)
def test_a_stored_map_without_its_slot_format_is_filled(slot_format):
    text, slots = normalize(TEXT, slot_format, ["PERSON", "PLACE"])
    keys = ("version", "format", "checksum", "occurrences")
    early = SlotMap.from_json({key: slots.to_json()[key] for key in keys})
    assert early.restore(f"So {text}") == "So Nadia Ferro lost her bag in Lisbon."


def test_an_answer_gets_the_first_wording_and_an_edited_text_each_its_own():
    text, slots = normalize("|Ferro| left. I told |FERRO| so.", TYPED)
    assert slots.restore(f"Well, {text}") == "Well, Ferro left. I told FERRO so."
    assert slots.restore("PERSON_1, PERSON_1!") == "Ferro, Ferro!"
