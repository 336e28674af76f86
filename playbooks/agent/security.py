"""The cluster's token and certificate authority, made on the head, and each node's certificate."""

import secrets
import subprocess
import sys
from pathlib import Path

from .prefix import Prefix, Report, write_whole

TOKEN, AUTHORITY, AUTHORITY_KEY = "etc/token", "etc/authority.pem", "etc/authority.key"

_NEW_CERTIFICATE = "req -x509 -nodes -days 3650 -newkey ec -pkeyopt ec_paramgen_curve:P-256"


def credentials(prefix: Prefix, *, tls: bool, dry_run: bool = False) -> Report:
    """The secrets that all nodes share, by path. Those that are missing are made."""
    names = [TOKEN, AUTHORITY, AUTHORITY_KEY] if tls else [TOKEN]
    missing = {name for name in names if not _read(prefix.root / name)}
    if TOKEN in missing and not dry_run:
        write_whole(prefix.root / TOKEN, secrets.token_hex(32), 0o600)
    if missing - {TOKEN} and not dry_run:
        _new_certificate(
            prefix.root / AUTHORITY,
            prefix.root / AUTHORITY_KEY,
            *("-subj", "/CN=rayrig cluster"),
            *("-addext", "basicConstraints=critical,CA:TRUE"),
        )
    return {"changed": bool(missing), "secrets": {n: _read(prefix.root / n) for n in names}}


def certify(prefix: Prefix, address: str) -> None:
    """Give this node a certificate for its address, where the cluster uses TLS."""
    if (prefix.root / AUTHORITY).exists():
        _new_certificate(
            prefix.run / "node.pem",
            prefix.run / "node.key",
            *("-CA", str(prefix.root / AUTHORITY), "-CAkey", str(prefix.root / AUTHORITY_KEY)),
            *("-subj", "/CN=rayrig node"),
            *("-addext", f"subjectAltName=IP:{address},IP:127.0.0.1,IP:::1,DNS:localhost"),
        )


def _new_certificate(certificate: Path, key: Path, *options: str) -> None:
    openssl = Path(sys.executable).with_name("openssl")
    command = [str(openssl), *_NEW_CERTIFICATE.split(), "-config", "/dev/null", *options]
    command += ["-out", str(certificate), "-keyout", str(key)]
    subprocess.run(command, check=True, capture_output=True, umask=0o077)


def _read(path: Path) -> str:
    return path.read_text() if path.exists() else ""
