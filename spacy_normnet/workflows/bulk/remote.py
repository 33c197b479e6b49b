"""A worker in another process, whose messages and errors travel with its answers."""

import logging
import sys
from logging.handlers import BufferingHandler

from .annotator import RemoteAnnotator

# An answer, or else an error's text, and the messages that were logged.
Reply = tuple[bytes | str, list[str]]


class RemoteWorker:
    """Answers requests as `Worker` does. It takes over the logging of its process."""

    def __init__(self, settings: RemoteAnnotator) -> None:
        from .worker import Worker

        self._log = BufferingHandler(sys.maxsize)
        logger = logging.getLogger("spacy_normnet")
        logger.addHandler(self._log)
        logger.setLevel(logging.INFO)
        self._worker = Worker(settings)

    def run(self, request: bytes) -> Reply:
        try:
            answer: bytes | str = self._worker(request)
        except (ValueError, OSError, ImportError, MemoryError) as error:
            # Raised here, the message would drown in tracebacks.
            answer = str(error) or repr(error)
        messages = [record.getMessage() for record in self._log.buffer]
        self._log.flush()
        return answer, messages


def open_reply(reply: Reply) -> bytes:
    """Log a reply's messages, and return its answer or raise its error."""
    answer, messages = reply
    for message in messages:
        logging.getLogger(__name__).info("%s", message)
    if isinstance(answer, str):
        raise ValueError(answer)
    return bytes(answer)
