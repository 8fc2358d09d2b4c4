"""What a word is. The corpus, entities' names and users' queries all go through these rules."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

# Marks: what is kept of a token's spelling and of the gap before it.
CAPITAL = 1  # it has a capital letter
PAUSE = 2  # punctuation precedes it
START = 4  # it starts a line, a sentence or a quotation, so its capital proves nothing

# Frequency finds the function words of any language, but only in a corpus of some size and only
# the commonest, so the English ones are listed too.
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

_PAUSES = ",;()[]%$"
_AROUND = _PAUSES + '.:?!"'  # the usual punctuation on either side of a word

_IDEOGRAPH = r"[[\p{Han}\p{Hiragana}]&&[\p{L}\p{N}]]"
_UNSPACED = r"[\p{Line_Break=Complex_Context}&&\p{L}]"  # Thai, Lao, Khmer, Burmese
_TURKIC = ("tr", "tur", "az", "aze")

# What English puts before a number: mid-90s, under-21, 9-to-5.
_ORDINARY = "mid|pre|post|early|late|top|under|over|sub|non|anti|pro|ex|to|in|of|by|for|and|or|on"
# Few of these rules need capitals, so that "Covid-19" is "COVID-19".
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
    """A short run is a word, as in segmented text. A longer one goes character by character."""
    character = rf"{script}\p{{M}}*+"
    return rf"(?<!{script}\p{{M}}*)(?:{character}){{1,{longest_word}}}+(?!{script})|{character}"


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex  # only now, since whatever opens a folder meets its tokeniser

    return regex.compile(pattern, regex.VERSION1)


@cache
def _pieces(terms: bool, turkic: bool, segmented: bool) -> "regex.Pattern[str]":
    letter = r"[\p{L}\p{N}]"
    if not segmented:
        letter = f"[{letter}--{_IDEOGRAPH}--{_UNSPACED}]"
    run = rf"{letter}[{letter}\p{{M}}\u200c\u200d]*+"
    word = f"(?:{_TERM}|{run})" if terms else run
    apostrophe = "(?!)" if turkic else "'"
    return _compiled(
        rf"""(?x)
        ( (?:[\p{{Lu}}\p{{Ll}}]\.){{1,9}}[\p{{Lu}}\p{{Ll}}](?!\w)     # initials: U.S
        | (?i:[cdjlmnst]|qu)(?='\p{{L}}{{2}})                         # an elided word: l'Europe
        | {word}
          (?: _++ {word}                                              # new_york
            | (?: (?<=\d)[.,](?=\d)                                   # 3.14
                | {apostrophe}(?![sS](?!\w))                          # don't, but not Obama's
              ) {run} )*+
          (?: (?<=\p{{L}})(?:\+\+|\#)(?!\w) )?                        # C++
        | {_unspaced(_IDEOGRAPH, 4)}
        | {_unspaced(_UNSPACED, 12)}
        )
        | (?<=\w)[-‐‑–'](?=\w)                                        # a joint leaves no mark
        | ([\p{{Sentence_Terminal}}\p{{Quotation_Mark}}:…])
        | ([^\s\u200b])
        """
    )


# Soft hyphens, byte-order marks and direction marks are invisible, and so must not split a word.
_INVISIBLE = r"[\p{Cf}--[\u200b-\u200d]]"
_HYPHENS = r"[‐‑]|−(?<=\w.)(?!\w)"  # a minus counts only as the sign of HER2−
_NAME_PARTS = rf"(?:{_IDEOGRAPH}|{_UNSPACED})\p{{M}}*|[^_]+"


def normalise(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _compiled(_INVISIBLE).sub("", text)).replace("’", "'")


def _gap(punctuation: str) -> int:
    if not punctuation:
        return 0
    return PAUSE | START if punctuation.strip(_PAUSES) else PAUSE


def fold(token: str) -> str:
    """Lower-case a token. Turkish İ would otherwise leave its dot behind as a combining mark."""
    return token.replace("İ", "i").lower()


def unhyphenated(word: str) -> str:
    """`covid-19` and `covid_19` are one term, as two tokenisers or two writers spell it."""
    return word.replace("-", "_")


def parts_of(token: str) -> list[str]:
    """Return the tokens that running text would have for this one: `new_york` is two."""
    if token.isalnum() and token.isascii():
        return [token]
    parts: list[str] = _compiled(_NAME_PARTS).findall(token)
    return parts


@dataclass(frozen=True)
class Tokeniser:
    """The rules of one dataset. The defaults are those of a folder that records none."""

    terms: bool = False  # IL-6, HER2+ and .NET are words
    turkic: bool = False  # I is the capital of ı, and an apostrophe starts a suffix
    segmented: bool = False  # spaces divide the words of every script

    @classmethod
    def of(cls, language: str = "en") -> "Tokeniser":
        """Return the rules for new text."""
        return cls(terms=True, turkic=language.lower().replace("_", "-").split("-")[0] in _TURKIC)

    def normalise(self, text: str) -> str:
        if text.isascii():
            return text
        text = normalise(text)
        has_hyphen = self.terms and ("‐" in text or "‑" in text or "−" in text)
        return _compiled(_HYPHENS).sub("-", text) if has_hyphen else text

    def scan(self, text: str) -> tuple[list[str], list[int], int]:
        """Return the tokens as written, the marks of each, and the marks left for the next one."""
        word = text.strip(_AROUND)
        if word.isascii():  # most chunks of a corpus are plain, and need not meet the slow regex
            first, hyphen, second = word.partition("-")
            if first.isalpha() and second.isalpha() if hyphen else word.isalnum():
                before, _, after = text.partition(word)
                if not before.endswith("."):
                    mark = _gap(before) | (first != first.lower())
                    if hyphen:
                        return [first, second], [mark, int(not second.islower())], _gap(after)
                    return [word], [mark], _gap(after)
            if text.replace(" ", "").isalnum():  # as most names are
                words = text.split()
                return words, [int(word != word.lower()) for word in words], 0
        tokens, marks, gap = [], [], 0
        pieces = _pieces(self.terms, self.turkic, self.segmented)
        for token, stop, pause in pieces.findall(self.normalise(text)):
            if token:
                tokens.append(token)
                marks.append(gap | (token != token.lower()))
                gap = 0
            elif stop:
                gap |= PAUSE | START
            elif pause:
                gap |= PAUSE
        return tokens, marks, gap

    def fold(self, token: str) -> str:
        return fold(token.replace("I", "ı") if self.turkic else token)

    def tokenise(self, text: str, lowercase: bool = True) -> list[str]:
        tokens = self.scan(text)[0]
        return [self.fold(token) for token in tokens] if lowercase else tokens

    def word_for(self, term: str, lowercase: bool) -> str:
        """Spell a term as the vocabulary does: "New York" is `new_york`."""
        return "_".join(self.tokenise(term, lowercase))

    def words_in(self, token: str) -> list[str]:
        """Return its parts, but leave whole a word that the user segmented."""
        return token.replace("_", " ").split() if self.segmented else parts_of(token)

    def spell(self, tokens: Sequence[str]) -> str:
        """Join tokens as a query for them would be: `new_york`, but 北京."""
        unspaced = "".join(tokens)
        if not unspaced.isascii() and parts_of(unspaced) == list(tokens):
            return self.word_for(unspaced, lowercase=False)
        return "_".join(tokens)


_SPACELESS = rf"[{_IDEOGRAPH}{_UNSPACED}\p{{Katakana}}]"
_WORD_GAP = rf"{_SPACELESS}\p{{M}}*+[ \t]++(?={_SPACELESS})"
_WINDOWS, _WINDOW = 40, 500  # that are sampled, and the characters of each
_LEAST_SHARE = 0.01  # of the characters: fewer are glosses in another language's text
_LETTERS_TO_A_GAP = 10  # segmenters leave 2 to 5, and Thai's own spaces end whole clauses


def is_segmented(text: str) -> bool | None:
    """Say if spaces divide the words of scripts that have none, or None if it has no such text."""
    if text.isascii():
        return None
    starts = range(0, len(text), max(len(text) // _WINDOWS, _WINDOW))
    sample = "".join(text[start : start + _WINDOW] for start in starts)
    letters = len(_compiled(_SPACELESS).findall(sample))
    if letters < _LEAST_SHARE * len(sample):
        return None
    return letters <= _LETTERS_TO_A_GAP * len(_compiled(_WORD_GAP).findall(sample))
