from ..data.word_lists import split_languages  # noqa: F401
