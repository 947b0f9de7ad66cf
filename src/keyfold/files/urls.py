"""Tell URLs from paths, and keep their credentials out of messages."""

import re
from urllib.parse import unquote

_SCHEME = re.compile(r"([A-Za-z][\w+.-]+)://")
# A secret may hold a slash, so after "name:" anything but a port runs on to the @. S3 has no ports.
_USER = re.compile(
    r"(?<=://)([^/?#\s]*|[^/?#:@\[\s]*:(?!\d*(?:[/,]|$))[^@]*"
    r"|(?:(?<=s3://)|(?<=s3a://))[^/:@]*:[^@]*)@"
)
_UNFINISHED_USER = re.compile(r"[\w+.-]+://[^/?#:@\[]*:(?!\d*(?:/|$))[^@]*")
_QUERY = re.compile(r"(https?://[^?#]*)[?#](.*)", re.IGNORECASE | re.DOTALL)
_SHORTEST_SECRET = 4  # To hide anything shorter would only garble a message.


def scheme_of(path: str) -> str | None:
    found = _SCHEME.match(path)
    return found[1].lower() if found else None


def is_url(path: str) -> bool:
    return scheme_of(path) not in (None, "file")


def without_file_scheme(path: str) -> str:
    return re.sub(r"^file://(localhost(?=/))?", "", path)


def as_url(path: str) -> str:
    """Name an absolute path or a URL as Hadoop does."""
    return redacted(path) if is_url(path) else f"file:{path}"


def split_user(url: str) -> tuple[str, str]:
    """Give the name and password as they are written, if there are any, and the rest of a URL."""
    found = _USER.search(url)
    return (found[1], url[: found.start()] + url[found.end() :]) if found else ("", url)


def ends_in_password(start: str) -> bool:
    """Tell whether the start of a URL breaks off before the @ that ends its credentials."""
    return bool(_UNFINISHED_USER.fullmatch(start))


def redacted(path: str) -> str:
    """Leave out the name and password, and a web address's query, which may be a signature."""
    return _QUERY.sub(r"\1", _USER.sub("", path)) if "://" in path else path


def redacted_message(text: str) -> str:
    """Redact each URL in a text, and leave the words around it."""
    return re.sub(r"\w+://\S+", lambda url: redacted(url[0]), text)


def canonical_url(url: str) -> str:
    """Spell the URLs of one place alike."""
    return re.sub(r"^s3a:", "s3:", redacted(url)).rstrip("/")


def scrubbed(text: str, url: str) -> str:
    """Take a URL's credentials out of what a library has said about it."""
    user, bare = split_user(url)
    query = found[2] if (found := _QUERY.match(bare)) else ""
    secrets = [*user.split(":", 1), *(pair.split("=", 1)[-1] for pair in query.split("&"))]
    text = redacted_message(text.replace(url, redacted(url)))
    for secret in sorted({*secrets, *map(unquote, secrets)}, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text
