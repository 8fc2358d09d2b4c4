"""A label's language tag and the code of its Wikipedia, which need not be the same."""

from functools import lru_cache

# MediaWiki's own list of the codes that are not those of their language.
_TAGS = {
    "als": "gsw",
    "bat-smg": "sgs",
    "be-x-old": "be-tarask",
    "bh": "bho",
    "fiu-vro": "vro",
    "no": "nb",
    "roa-rup": "rup",
    "simple": "en",
    "zh-classical": "lzh",
    "zh-min-nan": "nan",
    "zh-yue": "yue",
}
_WIKIS = {tag: code for code, tag in _TAGS.items() if code not in ("simple", "be-x-old")} | {
    code: code for code in ("be-tarask", "cbk-zam", "map-bms", "nds-nl", "roa-tara")
}


@lru_cache(1 << 12)
def tag_of(language: str) -> str:
    """Return the tag that labels have: `nb` for `no`, and `yue` for `zh-yue`."""
    first, dash, rest = language.partition("-")
    return _TAGS.get(language) or _TAGS.get(first, first) + dash + rest


def wiki_of(language: str) -> str:
    """Return the code of the language's Wikipedia: `pt` for `pt-br`, and `no` for `nb`."""
    if language == "simple":
        return language
    tag = tag_of(language)
    first = tag.partition("-")[0]
    return _WIKIS.get(tag) or _WIKIS.get(first, first)
