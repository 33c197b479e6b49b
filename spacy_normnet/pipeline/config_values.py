"""Refusing what a spaCy config cannot keep."""


def refuse_dollars(key: str, *values: str) -> None:
    if any("$" in value for value in values):
        raise ValueError(
            f"{key} cannot hold a '$': spaCy changes that character when it saves and "
            "loads a config."
        )
