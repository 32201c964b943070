"""Headless Chromium, the program under test, and a daemon on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

SKIPPED = 77
PATIENCE_S = 120
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
DRIVER = shutil.which("chromedriver")
# Run as markup or as a script, this would leave a mark.
MARKUP = """<!--<script><img src=x onerror=window.marked=1>&amp;"'"""

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.support.ui import WebDriverWait
except ImportError:
    DRIVER = None


def main() -> None:
    if not BROWSER or not DRIVER:
        print("Skipped: this needs chromium, chromedriver and Python's selenium.")
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)


def open_browser() -> "webdriver.Chrome":
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "disable-dev-shm-usage", "no-proxy-server", "window-size=1440,1000"]:
        options.add_argument("--" + flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(DRIVER), options=options)


def dimmer(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([os.environ["DIMMER"], *arguments], capture_output=True, text=True, check=False)


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = open_browser()
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.browser.get("about:blank")
        self.browser.get_log("browser")

    def find(self, selector: str) -> Any:
        return self.browser.find_element("css selector", selector)

    def texts(self, selector: str) -> list[str]:
        """Of the elements that are shown, all read at one moment."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((node) => node.checkVisibility()).map((node) => node.innerText)",
            selector,
        )

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def wait_until(self, condition: Callable[[], Any], what: str = "") -> None:
        WebDriverWait(self.browser, PATIENCE_S, poll_frequency=0.1).until(lambda _: condition(), what)

    def wait_for(self, selector: str, words: str) -> None:
        self.wait_until(lambda: words in self.text(selector), f"{selector} never showed {words!r}")

    def requests(self) -> list[str]:
        return self.browser.execute_script("return performance.getEntriesByType('resource').map((r) => r.name)")

    def assert_clean(self) -> None:
        """No script failed, no policy was violated, and no name became markup."""
        self.assertEqual([entry["message"] for entry in self.browser.get_log("browser")], [])
        self.assertFalse(self.browser.execute_script("return window.marked || document.images.length"))


class Daemon:
    """In lockstep, so that a test decides what the site reads and when. It keeps its port over a restart."""

    TOKEN = "token-of-the-page-tests"

    def __init__(self, folder: Path, site: dict[str, Any]) -> None:
        self.folder = folder
        (folder / "site.json").write_text(json.dumps({"version": 1, **site}))
        (folder / "state").mkdir(mode=0o700)
        (folder / "state/admin.token").touch(mode=0o600)
        (folder / "state/admin.token").write_text(self.TOKEN)
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.address = f"127.0.0.1:{spare.getsockname()[1]}"
        self.url = f"http://{self.address}/"
        self.now = 0

    def start(self) -> None:
        arguments = ["serve", "--site", "site.json", "--state", "state", "--listen", self.address, "--lockstep"]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen([os.environ["DIMMER"], *arguments], cwd=self.folder, stdout=log, stderr=log)

    def ready(self) -> bool:
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return bool(self.ask("GET", "status"))
        except OSError:
            return False

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, method: str, route: str, body: Any = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.TOKEN}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}v1/{route}", data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.loads(reply.read() or "null")

    def step(self, seconds: int = 1, **readings: Any) -> None:
        self.now += seconds
        self.ask("POST", "telemetry", {"t_s": self.now, **readings})
