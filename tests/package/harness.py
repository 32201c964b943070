"""A real `dimmer serve` and its peers on loopback, for the tests of the package and of releases, and for the soak."""

import contextlib
import http.client
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DIMMER_BUILD", SOURCE / "build"))
PROGRAM = BUILD / "bin/dimmer"
FAKE_NVML = BUILD / "lib/libfake_nvml.so"
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
PATIENCE_S = 120

T = TypeVar("T")


def eventually(condition: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("it never happened")
        time.sleep(0.02)
    return result


def output_of(*command: str | Path, **options: Any) -> str:
    """Of a command that must succeed."""
    outcome = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if outcome.returncode != 0:
        raise RuntimeError(f"{command} ended with {outcome.returncode}:\n{outcome.stdout}{outcome.stderr}")
    return outcome.stdout


class Process(contextlib.AbstractContextManager):
    """Killed at the end of a `with`."""

    def __init__(self, *command: str | Path, **environment: str) -> None:
        self.output = tempfile.NamedTemporaryFile()
        self.child = subprocess.Popen(command, stdout=self.output, stderr=self.output, env=os.environ | environment)

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.wait()
        self.output.close()

    def says(self, pattern: str) -> str:
        """Waits for it in the output."""

        def find() -> re.Match[str] | None:
            ended, text = self.child.poll() is not None, Path(self.output.name).read_text()
            found = re.search(pattern, text)
            if ended and not found:
                raise RuntimeError(f"{self.child.args} has ended: {text}")
            return found

        return eventually(find)[0]

    def stop(self) -> int:
        self.child.terminate()
        return self.child.wait(PATIENCE_S)


class Nats(Process):
    def __init__(self, store: Path) -> None:
        server = shutil.which("nats-server") or "/usr/sbin/nats-server"
        super().__init__(server, "--addr", "127.0.0.1", "--port", "-1", "--jetstream", "--store_dir", store)
        self.says("Server is ready")
        self.url = "nats://" + self.says(r"(?<=client connections on )\S+")


class Daemon(Process):
    def __init__(self, site: Path, state: Path, *flags: str) -> None:
        super().__init__(PROGRAM, "serve", "--site", site, "--state", state, "--listen", "127.0.0.1:0", *flags)
        self.url = self.says(r"(?<=listening on )http://\S+(?= )")
        self.token = (state / "admin.token").read_text().strip()
        self.connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE_S)

    def __exit__(self, *error: object) -> None:
        self.connection.close()
        super().__exit__(*error)

    def exchange(self, method: str, path: str, body: Any = None, token: str = "") -> tuple[int, Any]:
        """The status, and the reply: parsed if it is JSON. A body of bytes is sent as it is."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        self.connection.request(method, path, body, {"Authorization": f"Bearer {token or self.token}"})
        reply = self.connection.getresponse()
        text = reply.read().decode()
        return reply.status, json.loads(text) if text.startswith("{") else text

    def call(self, method: str, path: str, body: Any = None, token: str = "") -> Any:
        """The reply to a request that must succeed."""
        status, reply = self.exchange(method, path, body, token)
        if status >= 300:
            raise RuntimeError(f"{method} {path}: {status} {reply}")
        return reply

    def get(self, path: str) -> Any:
        return self.call("GET", path)
