"""The `lexnorm` commands, for lexical normalization of noisy text."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from ..base.files import refuse_overwriting
from ..base.pipelines import check_pipeline_output, save_pipeline
from ..base.streams import inner_suffix
from ..component.settings import given
from ..io.tables import WRITABLE, Source
from ..workflows.bulk.annotate import annotate_corpus
from ..workflows.bulk.corpus import Corpus
from . import options

app = Typer(
    help="Correct slang and misspellings in noisy text.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_MOST_CLEAN_TEXTS = 200_000
_LANG = "A language code, or several for mixed text, as in tr+de."
_Format = Annotated[str | None, Option(help="norm or spacy. Default: by the suffix.")]


@app.command()
def train(
    path: Annotated[Path, Argument(metavar="TRAIN.norm")],
    lang: Annotated[str, Option(help=_LANG)],
    output: options.PipelineOutput,
    model: Annotated[
        str | None, Option(help="A masked language model to help rank corrections.")
    ] = None,
    format: _Format = None,
    encoding: options.Encoding = None,
    seq2seq: Annotated[
        str | None, Option("--seq2seq", help="A seq2seq model to fine-tune.")
    ] = None,
    unit: Annotated[str, Option(help="--seq2seq's input: word or post.")] = "word",
    steps: Annotated[
        int | None, Option(min=1, help="Steps for --seq2seq. Default: three epochs.")
    ] = None,
    clean_text: Annotated[
        Path | None, Option(help="Texts to add noise to, for pretraining --seq2seq.")
    ] = None,
) -> None:
    """Train a lexical normalizer, and save it as a pipeline.

    TRAIN.norm has one word per line, then a tab and the word's standard form.
    """
    from ..lexnorm.evaluation import read_posts, train_pipeline

    check_pipeline_output(output)
    refuse_overwriting([output], [path, *filter(None, [clean_text])])
    posts = read_posts(path, format, encoding)
    clean = [] if clean_text is None else _read_clean_texts(clean_text, encoding)
    echo(f"Training on {sum(len(post.words) for post in posts):,} words ...", err=True)
    nlp = train_pipeline(
        posts,
        lang,
        masked_lm=model,
        seq2seq=seq2seq,
        unit=unit,
        steps=steps,
        clean_texts=clean,
    )
    save_pipeline(nlp, output)
    echo(f"Saved '{output}'.", err=True)


@app.command()
def apply(
    path: options.Input,
    output: options.Output = None,
    pipeline: Annotated[
        str | None, Option(help="A pipeline that lexnorm train saved. Optional.")
    ] = None,
    lang: Annotated[str | None, Option(help=f"{_LANG} Default: en.")] = None,
    boldness: Annotated[
        float | None, Option(min=0, max=1, help="How readily to correct; 0 is never.")
    ] = None,
    column: options.Column = "text",
    pair_column: options.PairColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    only_generated: Annotated[
        bool, Option("--only-generated", help="Take the seq2seq output unranked.")
    ] = False,
) -> None:
    """Correct the words in a file.

    A table gets a standard_text column. A .norm file gets its second column filled in.
    """
    from ..workflows.bulk.lexnorm import LexNormSettings, apply_to_file

    flags = given(lang=lang, boldness=boldness, only_generated=only_generated or None)
    settings = LexNormSettings(pipeline, flags)
    source = Source(path, column, format, encoding)
    kind = output and WRITABLE.get(inner_suffix(output))
    # The .norm format is tab-separated text, so a .txt or .tsv output keeps that format.
    if source.named_format == "norm" and kind in (None, "text", "tsv"):
        apply_to_file(path, output, settings, encoding)
    else:
        annotate_corpus(Corpus(source, pair_column), output, settings)


@app.command()
def evaluate(
    gold: Annotated[Path, Argument(metavar="GOLD")],
    predicted: Annotated[Path, Argument(metavar="PREDICTED")],
    train: Annotated[
        Path | None, Option(help="Training data, to score the baselines too.")
    ] = None,
    format: _Format = None,
    encoding: options.Encoding = None,
) -> None:
    """Score predicted corrections against gold ones.

    Prints the error reduction rate (ERR), precision and recall. The baselines are to leave
    each word as it is, and to use its most frequent replacement (MFR) in the training data.
    """
    from ..lexnorm.evaluation import (
        check_words,
        compare,
        read_posts,
        replace_most_frequent,
    )

    true, guessed = (read_posts(x, format, encoding) for x in (gold, predicted))
    check_words(gold, true, predicted, guessed)
    result = compare(true, guessed)
    if result.err is None:
        raise ValueError(
            f"No word of {gold} needs a change, so ERR is not defined. {predicted} changes "
            f"{result.corrupted:,} of its {result.words:,} words. Is the gold file first?"
        )
    scores = {"ERR": result.err, "Precision": result.precision, "Recall": result.recall}
    if train is not None:
        seen = read_posts(train, format, encoding)
        for name, posts in (("Leave-as-is baseline", []), ("MFR baseline", seen)):
            scores[name] = compare(true, replace_most_frequent(posts, true)).err
    for name, value in scores.items():
        shown = (
            "not defined: no word changed" if value is None else f"{100 * value:.2f}"
        )
        echo(f"{name}: {shown}")


def _read_clean_texts(path: Path, encoding: str | None) -> list[str]:
    """Read a sample of the texts that the seq2seq model is pretrained on."""
    corpus = Corpus(Source(path, "text", None, encoding))
    texts = [corpus.item(row).text for row in corpus.sample(_MOST_CLEAN_TEXTS)]
    if not any(map(str.strip, texts)):
        raise ValueError(f"'{path}' holds no text to pretrain on.")
    return texts
