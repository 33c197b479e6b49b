import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_normnet.models.scoring.windows import PassageTokenizer, cut_windows

from ..tiny import make_tokenizer
from .passages import passage


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_special_tokens_in_a_text_are_ordinary_characters(kind):
    tokenizer = make_tokenizer(kind)
    text = "The kiln shows [MASK] [SEP] <mask> </s> <pad>."
    passages = [passage("The tea.", "tea"), passage(text, "The kiln")]
    ((variant,),) = PassageTokenizer(tokenizer, 512).phrases(passages)[1]
    assert not set(variant.ids[1:-1]) & set(tokenizer.all_special_ids)


def test_the_work_grows_linearly_with_a_text():
    pieces = PassageTokenizer(make_tokenizer("bert"), 64)

    def work(count):
        names = [f"x{i:04}" for i in range(count)]
        text = "".join(f"We ordered {name}. " for name in names)
        starts = range(0, len(text), len(text) // count)
        (phrases,) = pieces.phrases([passage(text, *names, sentence_starts=starts)])
        assert all(len(phrase) == 1 for phrase in phrases)
        return sum(len(phrase[0].ids) for phrase in phrases)

    assert work(700) == 10 * work(70)


def test_windows_prefer_sentence_bounds_then_gaps_between_phrases():
    assert cut_windows(20, 10, [0, 4, 8, 14], []) == [(0, 8), (8, 14), (14, 20)]
    assert cut_windows(15, 10, [0], [(7, 12)]) == [(0, 7), (7, 15)]
    assert cut_windows(15, 10, [0, 9], [(7, 12)]) == [(0, 7), (7, 15)]


@given(
    st.integers(1, 60),
    st.integers(4, 12),
    st.lists(st.integers(0, 60)),
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60))),
)
def test_windows_cover_everything_once_and_fit(length, size, sentences, phrases):
    windows = cut_windows(length, size, sentences, phrases)
    assert [i for window in windows for i in range(*window)] == list(range(length))
    assert all(0 < end - start <= size for start, end in windows)
