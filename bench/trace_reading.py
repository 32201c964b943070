"""Times `dimmer check` and pyarrow's read_csv on the same files. Usage: trace_reading.py DIMMER FOLDER"""

import datetime
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow
import pyarrow.csv

FILE_BYTES = 100_000_000
RUNS = 5


def write_trace(path: Path, devices: int, per_second: int) -> None:
    """A training load with noise, which pauses for 10 s of every minute."""
    noise = random.Random(1)
    moment = datetime.datetime(2026, 1, 1)
    fractions = [f".{1000 * i // per_second:03}Z" for i in range(per_second)] if per_second > 1 else [""]

    def readings(watts: float) -> list[str]:
        return [
            "".join(f",{noise.gauss(watts, watts / 50) / devices:.1f}" for _ in range(devices)) + "\n"
            for _ in range(50_000)
        ]

    working, paused = readings(48e6), readings(15e6)
    with path.open("w") as file:
        size = file.write("timestamp" + "".join(f",hall{i}_w" for i in range(devices)) + "\n")
        while size < FILE_BYTES:
            stamp, cells = moment.isoformat(), paused if moment.second < 10 else working
            size += file.write("".join(stamp + fraction + noise.choice(cells) for fraction in fractions))
            moment += datetime.timedelta(seconds=1)


def least_cpu_seconds(run: Callable[[], object]) -> float:
    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    times = []
    for _ in range(RUNS):
        before = used()
        run()
        times.append(used() - before)
    return min(times)


def compare(dimmer: str, path: Path, title: str) -> None:
    check = [dimmer, "check", str(path), "--rule", "40MW/60s", "--rule", "40MW/5s"]
    ours = least_cpu_seconds(lambda: subprocess.run(check, capture_output=True, check=True))
    one_thread = pyarrow.csv.ReadOptions(use_threads=False)
    theirs = least_cpu_seconds(lambda: pyarrow.csv.read_csv(path, one_thread))
    # A child's peak starts at its parent's size, so a small parent has to measure it.
    measured = subprocess.run(["/usr/bin/time", "-f", "%M", *check], capture_output=True, check=True)
    peak_mb = int(measured.stderr.split()[-1]) * 1024 / 1e6
    megabytes = path.stat().st_size / 1e6
    print(
        f"{title:<22} check {megabytes / ours:4.0f} MB/s, pyarrow {megabytes / theirs:4.0f} MB/s,"
        f" ratio {theirs / ours:.2f}; peak memory {peak_mb:.0f} MB"
    )


def main() -> None:
    dimmer, path = sys.argv[1], Path(sys.argv[2]) / "trace.csv"
    print(f"100 MB each, two swing rules, least CPU time of {RUNS} runs, pyarrow {pyarrow.__version__}")
    for title, devices, per_second in [("1 column, 1 s", 1, 1), ("1 column, 100 ms", 1, 10), ("8 columns, 100 ms", 8, 10)]:
        write_trace(path, devices, per_second)
        compare(dimmer, path, title)


if __name__ == "__main__":
    main()
