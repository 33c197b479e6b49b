"""Follow the JSON that stands in a text, such as a model's answer, from left to right."""

import re

_CONSTANTS = ("true", "false", "null", "NaN", "Infinity", "-Infinity")
_NUMBER = re.compile(r"-?(\d[\d.eE+-]{0,400})?")
_NEXT = re.compile(r"\s{0,40}(.?)")


class JsonContext:
    """Knows whether the text read so far ends in prose, in JSON or in a JSON string.

    JSON starts at a bracket, and ends where that is closed or a character is not JSON.
    """

    def __init__(self) -> None:
        self.in_string = False
        self.in_escape = False
        self._depth = 0
        self._is_first_item = False
        self._is_amid_prose = False
        self._last = "\n"  # The last character that is not a space.
        self._bracket = ""
        self._literal = ""

    @property
    def expects_string(self) -> bool:
        """Whether a quote here would open a JSON string."""
        return self._depth > 0 and not self.in_string and self._last in "{[,:"

    @property
    def is_in_doubt(self) -> bool:
        """Whether only what follows the next string can show that this is JSON."""
        return self.expects_string and self._is_first_item

    def continues(self, text: str, offset: int) -> bool:
        """Check whether JSON goes on after a string that starts here and ends there."""
        if not self.is_in_doubt:
            return True
        match = _NEXT.match(text, offset)
        following = match[1] if match else ""
        if self._bracket == "{":
            return following == ":"
        # One quoted phrase in brackets is an aside, as in: our host ["A"] left.
        return following == "," or (following == "]" and not self._is_amid_prose)

    def read(self, text: str) -> None:
        if not self._depth and "{" not in text and "[" not in text:
            self._last = text.rstrip(" \t")[-1:] or self._last
            return
        for character in text:
            if self.in_string:
                self._read_in_string(character)
            elif character in "{[":
                self._open(character)
            elif self._depth and character.isspace():
                continue
            elif self._depth:
                self._read_between_strings(character)
            if character not in " \t":
                self._last = character

    def _open(self, bracket: str) -> None:
        if not self._depth:
            self._is_first_item = True
        self._is_amid_prose = not self._depth and self._last not in ":`\n"
        self._depth += 1
        self._bracket, self._literal = bracket, ""

    def _read_in_string(self, character: str) -> None:
        if character == "\n":
            self._depth, self.in_string = 0, False
        elif character == '"' and not self.in_escape:
            self.in_string = False
        self.in_escape = character == "\\" and not self.in_escape

    def _read_between_strings(self, character: str) -> None:
        literal, self._literal = self._literal + character, ""
        if character == '"' and self.expects_string:
            self.in_string = True
        elif character in "}]":
            self._depth -= 1
        elif character == "," or (character == ":" and self._last == '"'):
            self._is_first_item = False
        elif _NUMBER.fullmatch(literal) or any(
            x.startswith(literal) for x in _CONSTANTS
        ):
            self._literal = literal
        else:
            self._depth = 0
