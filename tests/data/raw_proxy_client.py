"""Helpers for a confined script that talks to the proxy byte by byte."""

import os
import socket
import ssl
from urllib.parse import urlsplit


def tunnel(target, server_name=None):
    proxy = urlsplit(os.environ["HTTPS_PROXY"])
    stream = socket.create_connection((proxy.hostname, proxy.port), timeout=5)
    stream.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
    assert " 200 " in head(stream)
    if server_name is None:
        return stream
    return ssl.create_default_context().wrap_socket(stream, server_hostname=server_name)


def head(stream):
    text = b""
    while not text.endswith(b"\r\n\r\n") and (byte := stream.recv(1)):
        text += byte
    return text.decode()


def websocket(port):
    stream = tunnel(f"localhost:{port}", "localhost")
    stream.sendall(
        f"GET /ws HTTP/1.1\r\nHost: localhost:{port}\r\nConnection: Upgrade\r\n"
        "Upgrade: websocket\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
    )
    return stream, head(stream)


def message(stream):
    """One message, from short frames."""
    text, first = b"", 0
    while not first & 0x80:
        first, length = stream.recv(1)[0], stream.recv(1)[0]
        text += b"".join(stream.recv(1) for _ in range(length))
    return text.decode()
