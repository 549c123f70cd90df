"""gRPC channels, and the credentials that they carry."""

import ipaddress
import json
import os
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

from . import v1

SERVICE = v1.RunRequest.DESCRIPTOR.file.services_by_name["PointService"]

File = str | os.PathLike[str]

# The server hangs up on a client that pings more than twice as often.
_KEEPALIVE_MS = 10_000
_OPTIONS: dict[str, Any] = {
    "grpc.max_receive_message_length": -1,
    # Channels to one address would otherwise share a connection, and queue behind each other on it.
    "grpc.use_local_subchannel_pool": 1,
    # The retry layer gives up on large requests, and cannot tell which are safe to repeat.
    "grpc.enable_retries": 0,
    # An http_proxy in the environment is meant for the web, not for a robot's own network.
    "grpc.enable_http_proxy": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 250,
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    "grpc.keepalive_time_ms": _KEEPALIVE_MS,
    "grpc.keepalive_timeout_ms": _KEEPALIVE_MS,
    "grpc.http2.ping_timeout_ms": _KEEPALIVE_MS,
    "grpc.http2.max_pings_without_data": 0,
}
_ONE_REPLICA = {"loadBalancingConfig": [{"pick_first": {"shuffleAddressList": True}}]}
_ROUND_ROBIN = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "healthCheckConfig": {"serviceName": ""},
}


@dataclass(frozen=True, kw_only=True)
class Access:
    """What a client needs for a server with TLS or tokens.

    The files are read again after the server refuses them or cannot be reached.

    Args:
        ca: The authorities to trust, in PEM; by default the system's.
        cert: This client's certificate chain, in PEM.
        key: Its private key.
        token_file: Its first token goes with each call.
        server_name: The name in the server's certificate, if it is not the address's first host.
        tls: Use TLS even with neither `ca` nor `cert`.
        insecure: Send the token beyond loopback even without TLS.
    """

    ca: File | None = None
    cert: File | None = None
    key: File | None = None
    token_file: File | None = None
    server_name: str | None = None
    tls: bool = False
    insecure: bool = False

    @classmethod
    def from_environment(cls) -> "Access":
        """From $POINTSERVE_CA, $POINTSERVE_TOKEN_FILE and so on. A switch is on if it is 1."""
        return cls(
            ca=os.environ.get("POINTSERVE_CA"),
            cert=os.environ.get("POINTSERVE_CERT"),
            key=os.environ.get("POINTSERVE_KEY"),
            token_file=os.environ.get("POINTSERVE_TOKEN_FILE"),
            server_name=os.environ.get("POINTSERVE_SERVER_NAME"),
            tls=os.environ.get("POINTSERVE_TLS") == "1",
            insecure=os.environ.get("POINTSERVE_INSECURE") == "1",
        )

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.ca or self.cert)


class Link:
    """A channel to the first replica that takes a connection, or to each healthy one in turn."""

    def __init__(self, address: str, access: Access, name: str, *, round_robin: bool) -> None:
        if bool(access.cert) != bool(access.key):
            raise ValueError("a certificate and its key go together; give both")
        token = _read_token(address, access)
        config = _ROUND_ROBIN if round_robin else _ONE_REPLICA
        options = {**_OPTIONS, "grpc.service_config": json.dumps(config)}
        self.metadata: tuple[tuple[str, str], ...] = (("pointserve-client", name),)
        if access.uses_tls:
            options["grpc.ssl_target_name_override"] = access.server_name or _first_host(address)
            credentials = _tls_credentials(access, token)
            self.channel = grpc.secure_channel(address, credentials, list(options.items()))
        else:
            if token:
                self.metadata += (("authorization", f"Bearer {token}"),)
                # Health checks carry only the channel's credentials.
                options["grpc.inhibit_health_checking"] = 1
            self.channel = grpc.insecure_channel(address, list(options.items()))
        self.methods: dict[str, grpc.UnaryUnaryMultiCallable[bytes, bytes]] = {
            method.name: self.channel.unary_unary(f"/{SERVICE.full_name}/{method.name}")
            for method in SERVICE.methods
        }
        #: It could not connect, or its credentials were refused, so a new one may do better.
        self.stale = False


def _tls_credentials(access: Access, token: str | None) -> grpc.ChannelCredentials:
    files = (access.ca, access.key, access.cert)
    tls = grpc.ssl_channel_credentials(*(Path(f).read_bytes() if f else None for f in files))
    _check_pem(access)
    if not token:
        return tls
    return grpc.composite_channel_credentials(tls, grpc.access_token_call_credentials(token))


def _check_pem(access: Access) -> None:
    """gRPC would only fail each handshake."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if access.ca:
            context.load_verify_locations(access.ca)
    except ssl.SSLError:
        raise ValueError(f"{access.ca} holds no certificate in PEM form") from None
    try:
        if access.cert:
            context.load_cert_chain(access.cert, access.key, password="")
    except ssl.SSLError:
        raise ValueError(
            f"{access.key} is not the key of the first certificate in {access.cert}; "
            "both must be in PEM form, without a passphrase"
        ) from None


def _read_token(address: str, access: Access) -> str | None:
    if not access.token_file:
        return None
    if not (access.uses_tls or access.insecure or all(map(_is_loopback, _hosts(address)))):
        raise ValueError(
            f"{address} is not a loopback address, so the token would travel in clear; "
            "use TLS (ca or tls), or insecure if you trust the network"
        )
    lines = Path(access.token_file).read_text("utf-8-sig", errors="replace").splitlines()
    token = next((line for line in map(str.strip, lines) if line and line[0] != "#"), "")
    if not token or not all("!" <= character <= "~" for character in token):
        raise ValueError(f"{access.token_file} must hold a token: a line of ASCII with no spaces")
    return token


def _hosts(address: str) -> list[str]:
    """Without brackets or ports. None for a Unix socket."""
    if address.startswith(("unix:", "unix-abstract:")):
        return []
    for scheme in ("dns:///", "dns:", "ipv4:", "ipv6:"):
        address = address.removeprefix(scheme)
    return [_without_port(each) for each in address.split(",")]


def _without_port(address: str) -> str:
    if address.startswith("["):
        return address[1:].partition("]")[0]
    return address.partition(":")[0] if address.count(":") == 1 else address


def _first_host(address: str) -> str:
    host = next(iter(_hosts(address)), "localhost")
    return f"[{host}]" if ":" in host else host


def _is_loopback(host: str) -> bool:
    try:
        found = [ipaddress.ip_address(each[4][0]) for each in socket.getaddrinfo(host, None)]
    except OSError:
        return False
    return all((getattr(ip, "ipv4_mapped", None) or ip).is_loopback for ip in found)


def may_be_several(address: str) -> bool:
    """Whether it is a list, or a name that could resolve to more than one machine."""
    hosts = _hosts(address)
    if len(hosts) != 1:
        return bool(hosts)
    with suppress(ValueError):
        ipaddress.ip_address(hosts[0])
        return False
    return hosts[0] != "localhost"
