import json

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def normalize(cli, saved_pipeline):
    def run(*arguments, **options):
        return cli("normalize", *arguments, "--pipeline", saved_pipeline, **options)

    return run


def parse_jsonl(text):
    return [json.loads(line) for line in text.splitlines()]


def to_jsonl(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)
