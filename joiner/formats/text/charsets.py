"""The encoding that an XML document or a web page declares for itself."""

import re

_DECLARATION = re.compile(
    rb"""(?:\A<\?xml[^>]+encoding|<meta[^>]+charset)\s*=[\s"']*+([\w:.-]+)""", re.IGNORECASE
)
_SEARCHED = 1024  # bytes, as in a browser


def declared_encoding(start: bytes) -> str | None:
    """Return the codec of a declared encoding other than Unicode's own, as a browser takes it."""
    if not (declared := _DECLARATION.search(start, 0, _SEARCHED)):
        return None
    import webencodings

    encoding = webencodings.lookup(declared[1].decode())
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    if not encoding or encoding.name.startswith(("utf-", "x-user-defined", "replacement")):
        return None
    return "gb18030" if encoding.name == "gbk" else str(encoding.codec_info.name)
