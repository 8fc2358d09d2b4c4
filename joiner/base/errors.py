"""Failures that the user can put right. A message gives the place, the cause and what to do."""

from pathlib import Path


class JoinerError(Exception):
    """Bad input, or a job that cannot be done."""


class UsageError(JoinerError):
    """A wrong call: an impossible setting, or options that do not go together."""


class BadQuery(JoinerError):
    """One query cannot be answered, though others may be."""


class UnknownTerm(BadQuery, KeyError):
    """`run[term]` has no vector to give. It is a `KeyError` too, as in a dict or in gensim."""

    __str__ = Exception.__str__  # A KeyError would put the message in quotes.


class NoText(JoinerError):
    """A table or a JSON file has no field of text."""


class Busy(JoinerError):
    """Another job is writing the folder."""


class Stopped(KeyboardInterrupt):
    """A signal stopped training, after a checkpoint was written."""

    def __init__(self, done: float) -> None:
        super().__init__(done)
        self.done = done
        self.run: Path | None = None
