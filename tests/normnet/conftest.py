import pytest
from spacy.lang.en import English

from .pipelines import NAMES, add_normnet


@pytest.fixture(scope="session")
def build(parser):
    """Make a pipeline of `parser`'s components, whose normnet replaces every phrase."""

    def make(**config):
        nlp = English(parser.vocab, create_tokenizer=lambda nlp: parser.tokenizer)
        for name in parser.pipe_names:
            nlp.add_pipe(name, source=parser)
        return add_normnet(nlp, **config)

    return make


@pytest.fixture(scope="session")
def core(build):
    """The default slots, on every noun chunk. Do not change it."""
    return build()


@pytest.fixture(scope="session")
def names(build):
    """Typed slots, on every name. Do not change it."""
    return build(**NAMES)
