import json

from .by_hand import normalize

TEXT, SLOTS = normalize("|The tenant| paid |the rent|.")


def write_rows(column, texts):
    rows = ({column: text, "slots": SLOTS.to_json()} for text in texts)
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def test_lost_and_unknown_slots_are_reported_with_counts_and_lines(cli, tmp_path):
    path = tmp_path / "edited.jsonl"
    path.write_text(write_rows("normalized_text", [TEXT, '"A" paid "C".', "Paid."]))
    result = cli("restore", path)
    assert json.loads(result.out.splitlines()[1]) == {"text": 'The tenant paid "C".'}
    assert result.err.replace(str(tmp_path / path.name), path.name).splitlines() == [
        "3 slot(s) lost, in 2 text(s):",
        "  edited.jsonl, line 2: B",
        "  edited.jsonl, line 3: A, B",
        "1 unknown slot(s) left as written, in 1 text(s):",
        "  edited.jsonl, line 2: C",
    ]


def test_answers_on_standard_input_are_all_counted_and_the_first_are_listed(cli):
    stdin = write_rows("answer", ['"A" did.'] * 12).encode()
    result = cli("restore", "-", "--column", "answer", "--format", "jsonl", stdin=stdin)
    summary, *places = result.err.splitlines()
    assert summary == "12 slot(s) lost, in 12 text(s):"
    assert (len(places), places[-1]) == (11, "  ...")


def test_nothing_is_reported_when_all_slots_come_back(cli):
    stdin = write_rows("normalized_text", [TEXT, '"B" was paid by "A".']).encode()
    result = cli("restore", "-", stdin=stdin)
    assert (result.error, result.err) == (None, "")
