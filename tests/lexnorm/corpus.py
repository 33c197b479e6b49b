"""A small made-up corpus of noisy English."""

import random

from wordfreq import top_n_list

VERBS = (
    "going walking talking running sleeping eating working playing reading singing "
    "waiting cooking driving looking thinking trying watching writing moving calling "
    "asking crying buying fishing hoping jumping kicking learning missing opening"
)
WORDS = (
    "good happy long nice cool love school night morning pretty small water music house "
    "early funny sweet party cold today friend dream light hungry tired summer movie "
    "coffee phone green heavy quiet river story table"
)
FIXED = [
    [("u", "you")],
    [("ppl", "people")],
    [("dont", "don't")],
    [("gonna", "going to")],
    [("screen", "screenshot"), ("shot", "")],
    *([(word, word)] for word in ("we", "the", "like", "is", "to", "and", "@bob")),
]


def make_posts(count=240):
    chooser = random.Random(0)
    verbs, words, posts = VERBS.split(), WORDS.split(), []
    common = [word for word in top_n_list("en", 1500) if word.isalpha() and word[1:]]
    for _ in range(count):
        verb, word, clean = chooser.choice(verbs), *chooser.sample(words, 2)
        i = chooser.randrange(len(word))
        parts = [
            *chooser.sample(FIXED, 3),
            [(verb[:-1] if chooser.random() < 0.15 else verb, verb)],
            [(word[:i] + word[i] * chooser.choice([0, 2, 3, 5]) + word[i:], word)],
            *([(x, x)] for x in (clean, *chooser.sample(common, 4))),
        ]
        posts.append([pair for part in chooser.sample(parts, 10) for pair in part])
    return posts


def to_norm(posts):
    return "".join("".join(f"{a}\t{b}\n" for a, b in post) + "\n" for post in posts)
