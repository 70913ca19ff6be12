"""Reads servers' addresses, and decides which of them get TLS."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

import grpc

FORMS = "write an address as HOST:PORT, http://HOST:PORT or https://HOST:PORT"


@dataclass(frozen=True)
class Tls:
    """PEM: whom to trust in place of the usual authorities, and a certificate with its key for mutual TLS."""

    ca: bytes | None = None
    cert: bytes | None = None
    key: bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise ValueError("give both `cert` and `key`, or neither")


@dataclass(frozen=True)
class Address:
    target: str
    credentials: grpc.ChannelCredentials | None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_address(text: str, tls: Tls | None, has_secret: bool) -> Address:
    # The errors do not repeat the text, since a password may be in it.
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
    except ValueError:
        raise ValueError(FORMS) from None
    has_more = url.username is not None or url.path.strip("/") or url.query or " " in text
    if not url.hostname or not port or has_more or url.scheme not in ("", "http", "https"):
        raise ValueError(FORMS)

    target = url.netloc if url.port else f"{url.netloc}:{port}"
    if tls and url.scheme == "http":
        raise ValueError(f"`tls` is given, but http://{target} has no TLS")
    if tls or url.scheme == "https":
        tls = tls or Tls()
        return Address(target, grpc.ssl_channel_credentials(tls.ca, tls.key, tls.cert))
    if has_secret and not url.scheme and not is_loopback(url.hostname):
        raise ValueError(f"write https://{target}, or http://{target} to send the token or ticket unencrypted")
    return Address(target, None)
