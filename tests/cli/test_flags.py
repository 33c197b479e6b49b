"""Each command explains itself, and each of its flags reaches the code that uses it."""

import ast
import inspect

import pytest

from spacy_normnet import audit, evaluate, predict, suggest, train
from spacy_normnet.cli import app, lexnorm, options
from spacy_normnet.component.settings import Settings
from spacy_normnet.workflows.bulk.normalize import SlotSettings

from ..conftest import run_python

COMMANDS = {x.callback.__name__: x.callback for x in app.registered_commands}
# What each command forwards its flags to, by name.
TARGETS = {
    "train": [train],
    "predict": [predict],
    "suggest": [suggest],
    "evaluate": [evaluate],
    "audit": [audit, Settings],
    "normalize": [SlotSettings],
    "calibrate": [Settings],
    "distill": [Settings],
}


@pytest.mark.parametrize("name", TARGETS)
def test_no_flag_is_dropped_on_the_way(name):
    tree = ast.parse(inspect.getsource(COMMANDS[name]))
    body = (x for statement in tree.body[0].body for x in ast.walk(statement))
    used = {x.id for x in body if isinstance(x, ast.Name)}
    used.update(*(inspect.signature(x).parameters for x in TARGETS[name]))
    flags = inspect.signature(COMMANDS[name]).parameters
    # The audit gathers its limits by these prefixes.
    assert {x for x in flags if not x.startswith(("max_", "min_"))} <= used


def test_forwarding_takes_known_flags_and_prefers_explicit_values():
    flags = {"speed": "fast", "margin": 1.0, "output": "x"}
    assert options.forward(Settings, flags, margin=None) == Settings(speed="fast")


def test_every_command_has_help():
    commands = [*app.registered_commands, *lexnorm.app.registered_commands]
    assert [x.callback.__name__ for x in commands if not x.callback.__doc__] == []


def test_the_command_starts_without_spacy_or_torch():
    script = "import sys, spacy_normnet.cli; print({'spacy', 'torch'} & {*sys.modules})"
    assert run_python("-c", script).strip() == "set()"
