"""Short ids that stay the same from run to run, and from release to release."""

import hashlib

_PLAIN_TYPES = (str, bytes, int, bool, type(None))


def fingerprint(*parts: object) -> str:
    """Each part must be a plain built-in value: a str, bytes, int, bool or None, or a list or tuple of those.

    The id is a hash of their `repr`. That of a class of ours holds its name, so a rename would change the id.
    """
    _require_plain(parts)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _require_plain(part: object) -> None:
    # Exact types, since a subclass such as an enum or a named tuple has a `repr` of its own.
    if type(part) is list or type(part) is tuple:
        for item in part:
            _require_plain(item)
    elif type(part) not in _PLAIN_TYPES:
        raise TypeError(f"A fingerprint takes only plain built-in values, not {type(part).__name__}.")
