import pytest

from spacy_normnet.pipeline.language import check_language, find_language


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("Die Lieferung kam leider kaputt an", "de"),
        ("El pedido llegó roto y nadie contesta", "es"),
        ("Доставка была ужасная, посылка пришла разбитой", "ru"),
        ("物流太慢了", "zh"),
        ("खाना अच्छा नहीं है", "hi"),
    ],
)
def test_other_languages_are_found(text, lang):
    assert find_language([text]) == lang
    assert find_language([text], lang) == lang


@pytest.mark.parametrize(
    "text",
    [
        "",
        "12:30 :-)",
        "Ola met Rosa Alvarez in Lisbon.",
        "Giovanni Rossi, Milano",
        "Great pizza in Changsha",
        "Greta Zbrindle has diabetes",
        "u hve to let ppl decide",
        "#ForzaFerrari @giovanni https://esempio.example/della/gara",
    ],
)
def test_names_and_noise_do_not_make_english_foreign(text):
    assert find_language([text]) == "en"


def test_the_majority_decides():
    english = ["The parcel came two weeks late, and the box was torn open at one end."]
    german = ["Das Paket kam zwei Wochen zu spät, und der Karton war aufgerissen."]
    assert find_language(english * 3 + german) == "en"
    assert find_language(english + german * 3) == "de"
    assert find_language(english * 3 + german, "de") == "en"


def test_the_refusal_names_the_pipeline_to_install():
    texts = ["Die Lieferung kam leider kaputt an"]
    with pytest.raises(ValueError, match=r"'a\.csv' is in German.*de_core_news_sm"):
        check_language(texts, "en", "'a.csv'")
    check_language(texts, "xx", "'a.csv'")
