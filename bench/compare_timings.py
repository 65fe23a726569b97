"""Read times from the logs that gpu_check.sh keeps."""

import argparse
import json
import math
import sys
from pathlib import Path

PEERS = ["graph", "compiled"]


def fastest_ms(log: Path) -> float:
    """NaN where nothing was timed."""
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    rows = [json.loads(line) for line in lines if line.startswith('{"')]
    return min((row["ms"] for row in rows if "ms" in row), default=math.nan)


def cell(value: float) -> str:
    return f"{'-':>10}" if math.isnan(value) else f"{value:10.2f}"


def print_table(logs: Path, phases: list[str], least: float) -> bool:
    """Whether pmc is more than `least` times as fast as the peer's best in every phase."""
    print(f"{'ms':8}" + "".join(f"{name:>10}" for name in ["pmc", *PEERS, "best/pmc"]))
    ahead = True
    for phase in phases:
        ms = {name: fastest_ms(logs / f"time-{phase}-{name}.txt") for name in ["pmc", *PEERS]}
        best = min((ms[name] for name in PEERS if not math.isnan(ms[name])), default=math.nan)
        print(f"{phase:8}" + "".join(map(cell, [*ms.values(), best / ms["pmc"]])))
        ahead &= best / ms["pmc"] > least
    return ahead


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("fastest", help="the least time in one log").add_argument("log", type=Path)
    table = commands.add_parser("table", help="pmc's times beside the peer's")
    table.add_argument("logs", type=Path)
    table.add_argument("phases", nargs="+")
    table.add_argument("--least", type=float, default=1, help="exit with 1 unless every ratio is above this")
    options = parser.parse_args()
    if options.command == "table":
        return not print_table(options.logs, options.phases, options.least)
    print(f"{fastest_ms(options.log):.3f} ms")
    return 0


if __name__ == "__main__":
    sys.exit(main())
