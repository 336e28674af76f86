"""Ray's REST API for jobs and logs.

Ray's own client takes its token from the process's environment once, at import, and needs
`ray[default]` on this machine.
"""

import io
import logging
import secrets
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

import httpx
import msgspec

from provision.errors import NodeError
from provision.ray_jobs.address import RayAddress
from provision.ssh.failures import last_lines
from rayrig_common.errors import InputError

_log = logging.getLogger("rayrig.ray_jobs")

_TIMEOUT = httpx.Timeout(60, connect=10)
_REFUSED = (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN)


@dataclass(frozen=True)
class Submission:
    """A job as Ray describes it."""

    status: Literal["PENDING", "RUNNING", "STOPPED", "SUCCEEDED", "FAILED"]
    submission_id: str | None = None
    message: str | None = None
    driver_node_id: str | None = None
    runtime_env: dict[str, Any] | None = field(default=None, repr=False)

    @property
    def has_ended(self) -> bool:
        return self.status not in ("PENDING", "RUNNING")


class JobsApi:
    """Making one connects to nothing. Raises NodeError if the cluster does not answer."""

    def __init__(self, address: RayAddress) -> None:
        self.address = address
        self._token_source: str | None = None
        # A proxy's loopback is not this machine's.
        self._http = httpx.Client(
            base_url=address.url, timeout=_TIMEOUT, trust_env=not address.is_loopback
        )

    def ray_version(self) -> str:
        with self._as_ray(), self._open("GET", "/api/version") as response:
            return str(msgspec.json.decode(response.read())["ray_version"])

    def nodes(self) -> dict[str, bool]:
        """Whether each is alive, by name."""
        answer = self._ask("GET", "/nodes", params={"view": "summary"})
        with self._as_ray():
            listed = msgspec.json.decode(answer or b"")["data"]["summary"]
            raylets = [(n["raylet"]["state"] == "ALIVE", n["raylet"]["nodeName"]) for n in listed]
        return {name: alive for alive, name in sorted(raylets)}

    def running(self) -> list[str]:
        """The names of the submitted jobs that have not ended."""
        with self._as_ray():
            jobs = msgspec.json.decode(self._ask("GET", "/api/jobs/") or b"", type=list[Submission])
        return [job.submission_id for job in jobs if job.submission_id and not job.has_ended]

    def upload(self, name: str, content: bytes) -> str:
        """A `working_dir` that holds one file. Ray takes up to 100 MiB, and keeps it in memory."""
        package, zipped = f"_ray_pkg_{secrets.token_hex(8)}.zip", io.BytesIO()
        with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(name, content)
        self._ask("PUT", f"/api/packages/gcs/{package}", content=zipped.getvalue())
        return f"gcs://{package}"

    def submit(self, name: str, entrypoint: str, environment: Mapping[str, object]) -> None:
        job = {"submission_id": name, "entrypoint": entrypoint, "runtime_env": environment}
        self._ask("POST", "/api/jobs/", json=job)

    def find(self, name: str) -> Submission | None:
        if (answer := self._ask("GET", f"/api/jobs/{name}", optional=True)) is None:
            return None
        with self._as_ray():
            return msgspec.json.decode(answer, type=Submission)

    def stop(self, name: str) -> None:
        self._ask("POST", f"/api/jobs/{name}/stop", optional=True)

    def output(self, name: str) -> str:
        answer = self._ask("GET", f"/api/jobs/{name}/logs", optional=True)
        with self._as_ray():
            return str(msgspec.json.decode(answer)["logs"]) if answer else ""

    def has_log(self, node: str, file: str) -> bool:
        answer = self._ask("GET", "/api/v0/logs", params={"node_id": node, "glob": file})
        with self._as_ray():
            return any(msgspec.json.decode(answer or b"")["data"]["result"].values())

    def log_tail(self, node: str, file: str, lines: int | None) -> bytes:
        """The last lines of a file in a node's log folder, or all of it."""
        query = {"node_id": node, "filename": file, "lines": lines or -1}
        return self._ask("GET", "/api/v0/logs/file", params=query) or b""

    @contextmanager
    def log_stream(self, node: str, file: str) -> Iterator[Iterator[bytes]]:
        """Such a file from its start, and then as it grows."""
        query = {"node_id": node, "filename": file, "lines": -1, "interval": 0.2}
        with self._open("GET", "/api/v0/logs/stream", params=query) as response:
            self._check(response)
            yield response.iter_bytes()

    def _ask(self, method: str, path: str, *, optional: bool = False, **more: Any) -> bytes | None:
        with self._open(method, path, **more) as response:
            if optional and response.status_code == httpx.codes.NOT_FOUND:
                return None
            self._check(response)
            return response.read()

    @contextmanager
    def _open(self, method: str, path: str, **more: Any) -> Iterator[httpx.Response]:
        """The token is sent only once it is asked for: a Ray that has none refuses any."""
        try:
            while True:
                with self._http.stream(method, path, **more) as response:
                    if response.status_code not in _REFUSED:
                        yield response
                        return
                if "Authorization" in response.request.headers:
                    break
                self._log_in()
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or "it timed out"
            raise NodeError(f"The Ray at {self.address.url} does not answer: {cause}.") from None
        raise InputError(
            f"The Ray at {self.address.url} refuses the token in {self._token_source}. "
            "Ask whoever runs that cluster for its token."
        )

    @contextmanager
    def _as_ray(self) -> Iterator[None]:
        """The address may lead to another server, or to a proxy's sign-in page."""
        try:
            yield
        except (msgspec.DecodeError, KeyError, TypeError):
            raise NodeError(f"{self.address.url} answers, but not as Ray does.") from None

    def _log_in(self) -> None:
        token, self._token_source = self.address.token()
        if self.address.url.startswith("http:") and not self.address.is_loopback:
            _log.warning("The token travels unencrypted. Prefer https, or a tunnel.")
        self._http.headers["Authorization"] = f"Bearer {token}"

    def _check(self, response: httpx.Response) -> None:
        if not response.is_success:
            said = last_lines(response.read().decode(errors="replace"), 1)[:200]
            raise NodeError(
                f"The Ray at {self.address.url} answered {response.status_code}: {said}"
            )
