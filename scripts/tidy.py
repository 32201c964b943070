"""Runs clang-tidy on source files, skipping those that passed before with the same text, headers and checks."""

import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PASSED: Path = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "dimmer-tidy"
INCLUDE: re.Pattern[str] = re.compile(r'^#include "(.+)"', re.MULTILINE)


def with_headers(path: Path, found: set[Path]) -> set[Path]:
    if path not in found and path.exists():
        found.add(path)
        for name in INCLUDE.findall(path.read_text()):
            with_headers(Path(name), found)
    return found


def passes(build: str, source: Path) -> bool:
    inputs = sorted(with_headers(source, {Path(".clang-tidy")}))
    stamp = PASSED / hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    if stamp.exists():
        return True
    command = ["clang-tidy-19", "-p", build, "--quiet", "--extra-arg=-w", str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main(build: str, names: list[str]) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    sources = [Path(name) for name in names if name.endswith(".cpp")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(lambda source: passes(build, source), sources)).count(False)
    print(f"clang-tidy: {len(sources)} files, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
