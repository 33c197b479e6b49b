import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_normnet.phrases.layout import Layout

VALUES = {
    "EMAIL": "o'brien+x@a-b.co.uk|müller@bücher.de|TOM_1@EXAMPLE.ORG|tom(at)b.de"
    '|"tom b"@c.org|info@例え.jp|\u0930\u093e\u092e@\u092e\u0947\u0932.\u092d\u093e\u0930\u0924',
    "URL": "https://en.wikipedia.org/wiki/A_(b)|www.x.co.uk|bit.ly/aB|example.de"
    "|http://tom@example.com:8080/a?b=1&c=2#d",
    "PHONE": "+1 (415) 555-0100 x23|(713) 853-3242|713.837.1638|555-0100|07700 900123"
    "|+44 (0)20 7946 0958|01.23.45.67.89|+49 30 12-34-56|030/1234567|+14155550100"
    "|415&nbsp;555&nbsp;0132|03\uff0d1234\uff0d5678",
    "ID": "#48213-DE|INV-2024-03-05|AB12CD|JIRA-42|1Z999AA10123456784|192.168.0.1"
    "|550e8400-e29b-41d4-a716-446655440000|DE89 3704 0044 0532 0130 00|4111 1111 1111 1111",
    "AMOUNT": "$49.99|1 299,00 €|EUR 40|£3.5 million|$10-$20|40 dollars|40&nbsp;EUR",
    "NUMBER": "42|3.14|1,234,567|10 000 000|50%|10km|3rd",
    "DATE": "3 May 2024|March 3rd, 2024|2024-03-05T10:00:00Z|03/05/24|3. Mai 2024",
    "TIME": "5pm|10am-5pm|03:14:14 PM|17:30 UTC|14h30",
}


def find(text):
    return [(text[x.start : x.end], x.type) for x in Layout(text).values]


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize(
    "frame", ["{}", "It is {}.", "Tom ({}), Ann", "<b>{}</b>", '"{}", or', "是{}。"]
)
def test_a_value_is_taken_whole_and_alone(kind, frame):
    values = VALUES[kind].split("|")
    assert [find(frame.format(x)) for x in values] == [[(x, kind)] for x in values]


def test_words_files_and_list_markers_are_no_values():
    text = (
        "1. MP3, COVID-19, 2day, report.pdf, setup.py, late.So, e.g. #Rio2016 @user123"
    )
    assert find(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("713-664-7478 713-664-7479", ["PHONE", "PHONE"]),
        ("+44 20 7946 0958 9am", ["PHONE", "TIME"]),
        ("order 4155550100, or call 4155550100", ["ID", "PHONE"]),
        ("RMA#99812 for 用户@例子.广告", ["ID", "EMAIL"]),
        ("2024-03-05 14:30", ["DATE", "TIME"]),
        ("we can talk on +44 20\n7946 0958 this week", ["PHONE"]),
        (
            '<a href="mailto:a@b.org" width="40"><a href="tel:+4930123456">',
            ["EMAIL", "PHONE"],
        ),
    ],
)
def test_context_parts_and_types_values(text, expected):
    assert [kind for _, kind in find(text)] == expected


@pytest.mark.parametrize("before", ["Fax", "Holyoke, MA 01040-2841 ", "Suite 12345 "])
def test_a_phone_keeps_its_area_code(before):
    assert find(f"{before}(413) 555-4000")[-1] == ("(413) 555-4000", "PHONE")


def test_only_spellings_of_one_value_share_a_key():
    text = (
        "415-555-0100 or (415) 555 0100, #INV-0087 or inv-0087, bit.ly/aB or bit.ly/Ab"
    )
    keys = [x.key for x in Layout(text).values]
    assert list(map(keys.index, keys)) == [0, 0, 2, 2, 4, 5]


PARTS = [*" \n.,-/:()<>#@+$é", "12", "2024", "555", "0100", "May", "pm", "a.com", "<b>"]


@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join))
def test_values_never_overlap(text):
    offsets = [i for x in Layout(text).values for i in x[:2]]
    assert offsets == sorted(offsets)
    assert all(value.strip() == value != "" for value, _ in find(text))
