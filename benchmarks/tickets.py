"""Generated support tickets, with the place and type of each name and value in them."""

import random
import re
import uuid
from datetime import datetime, timedelta
from typing import NamedTuple

import phonenumbers

GIVEN = (
    "Maria Wei Chidi Rosa Tom Priya Olga Ahmed Yuki Lars Ngozi Mateo Aoife Dmitri Fatima "
    "Grace Bill Siddharth Zoë Kwame Hope Thanh Ingrid Joaquín Mark Leilani"
)
SURNAMES = (
    "Okafor Alvarez Baker Zhang Raghunathan Petrova O'Brien Tanaka Lindqvist Nguyen Müller "
    "Al-Sayed Kowalczyk Smith-Jones Young Adeyemi Rossi Park Haddad Cook"
)
HOSTS = "example.com mail.example.org example.co.uk shop-example.de example.io"
REGIONS = "US US US GB GB CA AU IN DE FR ES IT NL BR MX JP CN NG ZA SE PL"
DATES = (
    "%d %B %Y",
    "%B %d, %Y",
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d.%m.%Y",
    "%b %d",
)
SUMS = ("${:,.2f}", "€{:.2f}", "£{:.0f}", "{:.2f} EUR", "USD {:,.2f}", "{:.0f} dollars")

OPENINGS = (
    "Hello,",
    "Dear Sir or Madam,",
    "Hi {PERSON},",
    "Subject: Refund for {ID}\n\nDear Support Team,",
    "From: {PERSON} <{EMAIL}>\nSent: {DATE} {TIME}\n\nGood morning,",
)
SENTENCES = (
    "I placed order {ID} on {DATE} and it still has not arrived.",
    "You charged my card {AMOUNT} twice, and I would like one payment back.",
    "My colleague {PERSON} spoke to your agent yesterday, but nothing has happened.",
    "Please call me on {PHONE} after {TIME}, or write to {EMAIL}.",
    "The tracking page ({URL}) only shows an error.",
    "I followed the steps at {URL}, and the app still crashes when I log in.",
    "My number has changed to {PHONE}.",
    "If I am away, try {PERSON} ({PHONE}), who knows about the problem.",
    "The confirmation went to {EMAIL}, which I no longer use.",
    "The parcel was marked {ID}, and the box was badly damaged.",
    "This is the third time that I have had to write, and I am losing patience.",
    "Could you send a replacement, or refund the {AMOUNT} by {DATE}?",
)
CLOSINGS = (
    "Thanks,\n{PERSON}",
    "Kind regards,\n{PERSON}\nOffice Manager\nTel: {PHONE}\n{EMAIL}",
    "Best,\n{PERSON} | {PHONE} | {URL}",
    "Cheers\n{PERSON}\n\nSent from my phone",
)


class Marked(NamedTuple):
    """A text, with the start, end and type of some of its parts."""

    text: str
    marks: list[tuple[int, int, str]]


def make_tickets(count: int, seed: str) -> list[Marked]:
    """Make tickets of about 110 words. One in five is HTML, and one in ten in lower case."""
    chooser = random.Random(seed)
    return [_make_ticket(chooser) for _ in range(count)]


def _make_ticket(chooser: random.Random) -> Marked:
    body = " ".join(chooser.sample(SENTENCES, 7))
    template = f"{chooser.choice(OPENINGS)}\n\n{body}\n\n{chooser.choice(CLOSINGS)}"
    style = chooser.random()
    if style < 0.2:
        template = template.replace("<", "&lt;").replace(">", "&gt;")
        template = template.replace("\n\n", "</p><p>").replace("\n", "<br>")
        template = f"<p>{template}</p>".replace("{AMOUNT}", "<b>{AMOUNT}</b>")
    text, marks = "", []
    for i, part in enumerate(re.split(r"\{(\w+)\}", template)):
        if i % 2:
            value = _make_value(part, chooser)
            marks.append((len(text), len(text) + len(value), part))
        text += value if i % 2 else part
    return Marked(text.lower() if style > 0.9 else text, marks)


def _make_value(kind: str, chooser: random.Random) -> str:
    def pick(options: str) -> str:
        return chooser.choice(options.split())

    def digits(count: int) -> str:
        return "".join(chooser.choices("0123456789", k=count))

    if kind == "PHONE":
        example = phonenumbers.example_number_for_type(
            pick(REGIONS), chooser.randrange(2)
        )
        example.national_number = int(str(example.national_number)[:-3] + digits(3))
        return phonenumbers.format_number(example, chooser.choice((0, 1, 2, 2)))
    given, surname, host = pick(GIVEN), pick(SURNAMES), pick(HOSTS)
    moment = datetime(2024, 1, 1) + timedelta(minutes=chooser.randrange(500_000))
    options = {
        "PERSON": [f"{given} {surname}", f"{given} {surname}", given, f"Ms. {surname}"],
        "EMAIL": [
            f"{given}.{surname}@{host}".lower(),
            f"{given[0]}_{surname}{digits(2)}@{host}",
            f"{given}+orders@{host}".lower(),
        ],
        "URL": [
            f"https://{host}/track?id={digits(8)}&lang=en",
            f"http://{host}/help/Setup_(mobile)#step-{digits(1)}",
            f"www.{host}",
            f"{host}/a/{digits(4)}",
        ],
        "ID": [
            f"{digits(5)}-DE",
            f"INV-{digits(5)}",
            f"{digits(3)}-{digits(7)}-{digits(7)}",
            f"1Z{digits(3)}AA{digits(11)}",
            str(uuid.UUID(int=chooser.getrandbits(128))),
        ],
        "DATE": [moment.strftime(form) for form in DATES],
        "TIME": [f"{moment:%I%p}".lstrip("0"), f"{moment:%I:%M %p}", f"{moment:%H:%M}"],
        "AMOUNT": [form.format(chooser.uniform(5, 3000)) for form in SUMS],
    }
    return chooser.choice(options[kind])
