"""What a word is. The corpus, entities' names and users' queries all go through these rules."""

import unicodedata

import regex

# Marks: what is kept of a token's spelling and of the gap before it.
CAPITAL = 1  # it has a capital letter
PAUSE = 2  # punctuation precedes it
START = 4  # it starts a line, a sentence or a quotation, so its capital proves nothing

_PAUSES = ",;()[]%$"
_AROUND = _PAUSES + '.:?!"'  # the usual punctuation on either side of a word

_IDEOGRAPH = r"[[\p{Han}\p{Hiragana}]&&[\p{L}\p{N}]]"
_UNSPACED = r"[\p{Line_Break=Complex_Context}&&\p{L}]"  # Thai, Lao, Khmer, Burmese
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_IDEOGRAPH}--{_UNSPACED}]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}\u200c\u200d]*+"


def _unspaced(script: str, longest_word: int) -> str:
    """A short run is a word, as in segmented text. A longer one goes character by character."""
    character = rf"{script}\p{{M}}*+"
    return rf"(?<!{script}\p{{M}}*)(?:{character}){{1,{longest_word}}}+(?!{script})|{character}"


_PIECES = regex.compile(
    rf"""
    ( (?:[\p{{Lu}}\p{{Ll}}]\.){{1,9}}[\p{{Lu}}\p{{Ll}}](?!\w)     # initials: U.S
    | (?i:[cdjlmnst]|qu)(?='\p{{L}}{{2}})                         # an elided word: l'Europe
    | {_RUN}
      (?: (?: _++                                                 # new_york
            | (?<=\d)[.,](?=\d)                                   # 3.14
            | '(?![sS](?!\w))                                     # don't, but not Obama's
          ) {_RUN} )*+
      (?: (?<=\p{{L}})(?:\+\+|\#)(?!\w) )?                        # C++
    | {_unspaced(_IDEOGRAPH, 4)}
    | {_unspaced(_UNSPACED, 12)}
    )
    | (?<=\w)[-‐‑–'](?=\w)                                        # a joint, which leaves no mark
    | ([\p{{Sentence_Terminal}}\p{{Quotation_Mark}}:…])
    | ([^\s\u200b])
    """,
    regex.VERBOSE | regex.VERSION1,
)
# Soft hyphens, byte-order marks and direction marks are invisible, and so must not split a word.
_INVISIBLE = regex.compile(r"[\p{Cf}--[\u200b-\u200d]]", regex.VERSION1)
_NAME_PARTS = regex.compile(rf"(?:{_IDEOGRAPH}|{_UNSPACED})\p{{M}}*|[^_]+", regex.VERSION1)


def normalise(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("’", "'")


def _gap(punctuation: str) -> int:
    if not punctuation:
        return 0
    return PAUSE | START if punctuation.strip(_PAUSES) else PAUSE


def scan(text: str) -> tuple[list[str], list[int], int]:
    """Return the tokens as written, the marks of each, and the marks left for the next token."""
    word = text.strip(_AROUND)
    if word.isalnum() and word.isascii():  # most chunks of a corpus, and far quicker than the regex
        capital = int(word != word.lower())
        if word == text:
            return [word], [capital], 0
        before, _, after = text.partition(word)
        return [word], [capital | _gap(before)], _gap(after)
    tokens, marks, gap = [], [], 0
    for token, stop, pause in _PIECES.findall(normalise(text)):
        if token:
            tokens.append(token)
            marks.append(gap | (token != token.lower()))
            gap = 0
        elif stop:
            gap |= PAUSE | START
        elif pause:
            gap |= PAUSE
    return tokens, marks, gap


def fold(token: str) -> str:
    """Lower-case a token. Turkish İ would otherwise leave its dot behind as a combining mark."""
    return token.replace("İ", "i").lower()


def tokenise(text: str, lowercase: bool = True) -> list[str]:
    tokens = scan(text)[0]
    return [fold(token) for token in tokens] if lowercase else tokens


def word_for(term: str, lowercase: bool) -> str:
    """Spell a term as the vocabulary does: "New York" is `new_york`."""
    return "_".join(tokenise(term, lowercase))


def parts_of(token: str) -> list[str]:
    """Return the tokens that running text would have for this one: `new_york` is two."""
    if token.isalnum() and token.isascii():
        return [token]
    parts: list[str] = _NAME_PARTS.findall(token)
    return parts
