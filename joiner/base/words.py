"""The spelling rules of a word: where one ends, and what its lower case is.

They lie here, below the store, because the look-up of a user's term needs them.
`joiner.text.tokeniser` applies the same rules to whole texts.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

# Frequency finds the function words of any language, but only in a large corpus, and only the
# commonest of them. So the English ones are listed too.
_ENGLISH = """
    a about above after again against all also am an and another any are as at be because been
    before being below between both but by can could did do does down during each either every few
    for from had has have he her here hers him his how i if in into is it its may me might more
    most much must my neither no nor not now of off on once one only onto or other our out over s
    shall she should so some such than that the their them then there these they this those though
    through to too under until up upon us very was we were what when where whether which while who
    whom whose why will with within without would yes yet you your
"""
FUNCTION_WORDS = frozenset(_ENGLISH.split())

# The end of "Titanic (1997 film)", on each line of a text.
QUALIFIER = re.compile(r"(?<=\S)[ _]\([^()\n]*\)$", re.MULTILINE)

_IDEOGRAPH = r"[[\p{Han}\p{Hiragana}]&&[\p{L}\p{N}]]"
_UNSPACED = r"[\p{Line_Break=Complex_Context}&&\p{L}]"  # Thai, Lao, Khmer, Burmese
_TURKIC = ("tr", "tur", "az", "aze")

# English puts these before a number without making a technical term: mid-90s, under-21, 9-to-5.
_ORDINARY = "mid|pre|post|early|late|top|under|over|sub|non|anti|pro|ex|to|in|of|by|for|and|or|on"
# French and Italian drop the last vowel of these words, and join them to the next by an apostrophe.
_ELIDED = "[cdjlmnst]|qu|un|(?:a|da|de|ne|su|co|que)ll|(?:da|de|ne|su|a)gl|quest|nessun|senz"
_ELIDED_CONJUNCTION = "(?:jus|lors|puis|quoi)qu"  # Even a single letter may follow: jusqu'à.
# A technical term. Few of its rules need capitals, so that "Covid-19" is the same as "COVID-19".
_TERM = rf"""
    (?=[\p{{LC}}\d]*+[-+.])
    (?: (?!(?i:{_ORDINARY})-)
        (?: (?:[A-Z]{{2,5}}-(?=[A-Z][A-Za-z]{{1,3}}-\d))?           # SARS-CoV-2
            \p{{LC}}[\p{{LC}}\d]*+-
            (?!(?:1\d|20)\d\ds?\b|\d++(?i:st|nd|rd|th)\b)\d         # IL-6, but no year or ordinal
          | \p{{LC}}{{1,4}}-\p{{LC}}{{1,3}}\d                       # PD-L1
          | [A-Za-z]++-[α-ω](?![α-ω])                               # TNF-α
          | \d\d?-(?:\p{{LC}}{{1,4}}\d|[A-Z]{{2,3}}\b)              # 5-HT2A, 5-FU
          | \p{{LC}}\+\+\d                                          # C++11
        ) [\p{{LC}}\d]*+ (?:\+(?![^\W_]|\+))?
      | \p{{LC}}[\p{{LC}}\d]*+
        (?: \+(?![^\W_]|\+) | (?<=\d)-(?![^\W_]|-)                  # HER2+, HER2-
          | (?<=\d)\+(?=\p{{LC}}++\d++[-+](?!\d))                   # the first of CD4+CD25+
        )
      | (?<=(?:^|\s)[(\["“‘']*|[/_])
        \.(?:[A-Z]{{2,}}+|[a-z]{{2,}}+|Net)(?![^\W_])               # .NET
    )
"""


def _unspaced(script: str, longest_word: int) -> str:
    """In a script without spaces, a short run is one word, and a longer one is split up."""
    character = rf"{script}\p{{M}}*+"
    return rf"(?<!{script}\p{{M}}*)(?:{character}){{1,{longest_word}}}+(?!{script})|{character}"


@cache
def compiled(pattern: str) -> "regex.Pattern[str]":
    import regex  # Every command imports this module, and most never need the slow import.

    return regex.compile(pattern, regex.VERSION1)


@cache
def _token_pattern(turkic: bool, segmented: bool) -> "regex.Pattern[str]":
    letter = r"[\p{L}\p{N}]"
    if not segmented:
        letter = f"[{letter}--{_IDEOGRAPH}--{_UNSPACED}]"
    run = rf"{letter}[{letter}\p{{M}}\u200c\u200d]*+"
    word = f"(?:{_TERM}|{run})"
    apostrophe = "(?!)" if turkic else "'"
    return compiled(
        rf"""(?x)
          (?:[\p{{Lu}}\p{{Ll}}]\.){{1,9}}[\p{{Lu}}\p{{Ll}}](?!\w)     # initials: U.S
        | (?i:{_ELIDED})(?='\p{{L}}{{2}})                             # l'Europe, dell'Umbria
        | (?i:{_ELIDED_CONJUNCTION})(?='\p{{L}})                      # lorsqu'Irène
        | {word}
          (?: _++ {word}                                              # new_york
            | (?: (?<=\d)[.,](?=\d)                                   # 3.14
                | {apostrophe}(?![sS](?!\w))                          # don't, but not Obama's
              ) {run} )*+
          (?: (?<=\p{{L}})(?:\+\+|\#)(?!\w) )?                        # C++
        | {_unspaced(_IDEOGRAPH, 4)}
        | {_unspaced(_UNSPACED, 12)}
        | [^\s\u200b]                                                 # a punctuation mark
        """
    )


# Soft hyphens, byte-order marks and direction marks are invisible, and so must not split a word.
_INVISIBLE = r"[\p{Cf}--[\u200b-\u200d]]"
_HYPHENS = r"[‐‑]|−(?<=\w.)(?!\w)"  # A minus sign counts only at the end of a term, as in HER2−.
_PARTS = rf"(?:{_IDEOGRAPH}|{_UNSPACED})\p{{M}}*|[^_]+"

# Most text needs none of the slow pattern's rules: it has only composed Latin or Cyrillic letters
# and punctuation that joins nothing, or else numbers.
_LETTERS, _SEPARATORS = "A-Za-zÀ-ÖØ-öø-ſА-я", r' !"$%&()*/:;<=>?\[\]–—“”'
_PLAIN_TEXT = re.compile(
    rf"""(?x)
      (?>(?: [{_LETTERS}{_SEPARATORS},-]++ | '(?![{_LETTERS}]) | (?<![{_LETTERS}])' | 's\b )*)
    | [0-9{_SEPARATORS}.,-]*+
    | [0-9{_LETTERS}{_SEPARATORS}]*+
    """
)
_PLAIN_TOKEN = re.compile(rf"[0-9]+(?:[.,][0-9]+)+|[0-9{_LETTERS}]+|\S")


def normalise(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", compiled(_INVISIBLE).sub("", text)).replace("’", "'")


def fold(token: str) -> str:
    """Lower-case a token. Turkish İ would otherwise leave its dot behind as a combining mark."""
    return token.replace("İ", "i").lower()


def unhyphenated(word: str) -> str:
    """Spell `covid-19` as `covid_19`, since writers and other programs use both for one term."""
    return word.replace("-", "_")


def parts_of(token: str) -> list[str]:
    """Split `new_york` at its underscore, and 北京 into its characters."""
    if token.isascii() and "_" not in token:
        return [token]
    parts: list[str] = compiled(_PARTS).findall(token)
    return parts


@dataclass(frozen=True)
class Tokeniser:
    """The rules that differ between datasets. Each dataset records its own."""

    turkic: bool = False  # I is the capital of ı, and an apostrophe starts a suffix.
    segmented: bool = False  # Spaces divide the words of every script, Chinese included.

    @classmethod
    def of(cls, language: str = "en") -> "Tokeniser":
        return cls(turkic=language.lower().replace("_", "-").split("-")[0] in _TURKIC)

    def split(self, text: str) -> list[str]:
        """Return the words as they are written, and each punctuation mark as a token of its own."""
        if text.isascii() and text.replace(" ", "").isalnum():
            return text.split()
        if _PLAIN_TEXT.fullmatch(text):
            return _PLAIN_TOKEN.findall(text)
        if not text.isascii():
            text = normalise(text)
            if "‐" in text or "‑" in text or "−" in text:
                text = compiled(_HYPHENS).sub("-", text)
        tokens: list[str] = _token_pattern(self.turkic, self.segmented).findall(text)
        return tokens

    def fold(self, token: str) -> str:
        return fold(token.replace("I", "ı") if self.turkic else token)

    def tokenise(self, text: str, lowercase: bool = True) -> list[str]:
        """Return the words, without the punctuation."""
        words = [token for token in self.split(text) if len(token) > 1 or token.isalnum()]
        return [self.fold(word) for word in words] if lowercase else words

    def word_for(self, term: str, lowercase: bool) -> str:
        """Spell a term as the vocabulary does: "New York" is `new_york`."""
        word = "_".join(self.tokenise(term, lowercase=False))
        return self.fold(word) if lowercase else word

    def words_in(self, token: str) -> list[str]:
        """Return a token's parts, but leave whole a word that the user's segmenter made."""
        return token.replace("_", " ").split() if self.segmented else parts_of(token)

    def spell(self, tokens: Sequence[str]) -> str:
        """Join tokens as a query for them would be spelled: `new_york`, but 北京."""
        unspaced = "".join(tokens)
        if not unspaced.isascii() and parts_of(unspaced) == list(tokens):
            return self.word_for(unspaced, lowercase=False)
        return "_".join(tokens)


_SPACELESS = rf"[{_IDEOGRAPH}{_UNSPACED}\p{{Katakana}}]"
_SPACE_BETWEEN = rf"{_SPACELESS}\p{{M}}*+[ \t]++(?={_SPACELESS})"
_WINDOWS = 40  # A text is judged by this many samples.
_WINDOW = 500  # The characters in each sample.
_LEAST_SHARE = 0.01  # A smaller share of such letters is only glosses in another language's text.
_LETTERS_TO_A_SPACE = 10  # Segmenters leave 2 to 5, while Thai's own spaces end whole clauses.


def is_segmented(text: str) -> bool | None:
    """Say if spaces divide the words of scripts that have none, or None if it has no such text."""
    if text.isascii():
        return None
    starts = range(0, len(text), max(len(text) // _WINDOWS, _WINDOW))
    sample = "".join(text[start : start + _WINDOW] for start in starts)
    letters = len(compiled(_SPACELESS).findall(sample))
    if letters < _LEAST_SHARE * len(sample):
        return None
    return letters <= _LETTERS_TO_A_SPACE * len(compiled(_SPACE_BETWEEN).findall(sample))
