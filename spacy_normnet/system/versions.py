"""Check the format version of stored data."""


def check_version(found: object, known: int, subject: str) -> None:
    if found != known:
        raise ValueError(
            f"This {subject} has format version {found!r}, but this release reads version "
            f"{known}. Upgrade spacy-normnet."
        )
