"""Trains and scores the systems of the paper's Tables 1 and 2, and prints our FID beside the published one.

Stop it at any time: the same command goes on from where it was. It needs only Python's standard library.
"""

import argparse
import json
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

SIZES = (64, 128, 256)
CASCADE = "paper"
# By preset and size, from Wu et al. 2019.
TABLE_1 = {
    "pix2pixhd": {64: 20.46, 128: 27.69, 256: 39.13},
    "ps-gan": {64: 27.92, 128: 78.67, 256: 82.14},
    "ours-1": {64: 10.91, 128: 23.11, 256: 30.12},
    "ours-2": {64: 10.76, 128: 18.69, 256: 27.66},
    "ours-3": {64: 10.03, 128: 17.30, 256: 34.37},
    "ours-4": {64: 10.08, 128: 16.82, 256: 24.79},
    CASCADE: {64: 10.08, 128: 16.71, 256: 22.48},
}
TABLE_2 = {
    "ours-1-no-maps": {256: 30.74},
    "ours-1-no-ped": {256: 38.24},
    "ours-1-no-vgg": {256: 36.66},
    "ours-1": {256: TABLE_1["ours-1"][256]},
}
PUBLISHED = TABLE_2 | TABLE_1
PAPERS_COUNTS = (1000, 5000)

Score = dict[str, Any]


def call(command: list[str]) -> str:
    """Returns standard output. A signal to stop is passed on, and the trainer gets the time to save."""
    stops = (signal.SIGINT, signal.SIGTERM)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        caught: list[int] = []

        def forward(number: int, _: object) -> None:
            caught.append(number)
            process.send_signal(number)

        previous = [signal.signal(number, forward) for number in stops]
        output, _ = process.communicate()
    for number, handler in zip(stops, previous):
        signal.signal(number, handler)
    if caught or process.returncode != 0:
        sys.exit(f"{'Stopped' if caught else 'Failed'}: {' '.join(command)}\nThe same command goes on from here.")
    return output


class Cell:
    """One system at one size. The cascade's are the stages of one run, which goes up to the size `top`."""

    def __init__(self, args: argparse.Namespace, preset: str, size: int, top: int) -> None:
        self.args, self.preset, self.size = args, preset, size
        self.run_sizes = [stage for stage in SIZES if stage <= max(size, top)] if preset == CASCADE else [size]
        self.run = args.out / f"{preset}-{self.run_sizes[-1]}"
        self.model, self.record = self.run / f"model-{size}.safetensors", self.run / f"score-{size}.json"

    def command(self, program: str, *words: object) -> list[str]:
        command = [self.args.bin / program, *words, "--data", self.args.data.resolve(), "--device", self.args.device]
        return [str(word) for word in command]

    def train(self) -> None:
        """Returns at once if the run is finished, and fails if it has other settings or data."""
        settings = ["--set", *self.args.set, f"sizes={json.dumps(self.run_sizes)}"]
        vgg = ["--vgg", self.args.vgg] if self.args.vgg else []
        call(self.command("pmc_train", "--out", self.run, "--preset", self.preset, *settings, *vgg))

    def basis(self) -> list[object]:
        """What a saved score is valid for."""
        files = [(file.stat().st_size, file.stat().st_mtime_ns) for file in (self.model, self.args.inception)]
        return [str(files), str(self.args.data.resolve()), self.args.people, self.args.codes]

    def saved_score(self) -> Score | None:
        if not (self.record.exists() and self.model.exists()):
            return None
        saved = json.loads(self.record.read_text())
        return saved["score"] | {"changes": saved.get("changes", [])} if saved["basis"] == self.basis() else None

    def score(self) -> None:
        if self.saved_score():
            return
        words = ["--model", self.model, "--inception", self.args.inception, "--json"]
        output = call(self.command("pmc_eval", "fid", *words, "--people", self.args.people, "--codes", self.args.codes))
        partial = self.record.with_suffix(".partial")
        partial.write_text(json.dumps({"basis": self.basis(), "changes": self.args.set, "score": json.loads(output)}))
        partial.replace(self.record)


def table(title: str, published: dict[str, dict[int, float]], scores: dict[tuple[str, int], Score]) -> str:
    lines = [title, "", "| Size | Preset | Published FID | Our FID | KID on the person | Diversity | Real images |"]
    lines.append("|---" * 7 + "|")
    for size in SIZES:
        for preset in (preset for preset in published if size in published[preset]):
            ours = ["-"] * 4
            if score := scores.get((preset, size)):
                kid, margin = score["person"]["kid"], score["person"]["kid_high"] - score["person"]["kid"]
                diversity = f"{score['diversity']['features']:.2f}" if "diversity" in score else "-"
                ours = [f"{score['fid']:.2f}", f"{kid:.4f} +- {margin:.4f}", diversity, str(score["real"])]
            lines.append(f"| {' | '.join([str(size), preset, f'{published[preset][size]:.2f}', *ours])} |")
    return "\n".join(lines) + "\n"


def caveats(scores: list[Score]) -> list[str]:
    """Why the two FID columns cannot be compared."""
    settings = sorted({change for score in scores for change in score["changes"]})
    reasons = {
        "the Inception weights are not pytorch-fid's": any(not score["inception"]["comparable"] for score in scores),
        "the paper scores 1,000 validation people with five codes each": any(
            (score["real"], score["generated"]) != PAPERS_COUNTS or score["split"] != "val" for score in scores
        ),
        f"the presets were changed by {' '.join(settings)}": bool(settings),
    }
    return [reason for reason, holds in reasons.items() if holds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="Cityscapes")
    parser.add_argument("--out", type=Path, required=True, help="gets a run's folder for each system and size")
    parser.add_argument("--inception", type=Path, required=True)
    parser.add_argument("--vgg", type=Path)
    parser.add_argument("--presets", nargs="+", choices=PUBLISHED, default=list(PUBLISHED), help="only these")
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES, help="only these")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=JSON", help="settings for every run")
    parser.add_argument("--people", type=int, default=1000)
    parser.add_argument("--codes", type=int, default=5)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build/bin")
    parser.add_argument("--show", action="store_true", help="print the scores that there are, and run nothing")
    args = parser.parse_args()
    # Now, and not after days of training.
    for file in (args.inception, args.vgg, args.bin / "pmc_train", args.bin / "pmc_eval"):
        if file and not file.is_file():
            sys.exit(f"there is no file {file}")
    if not (args.show or args.vgg or "lambda_vgg=0" in args.set):
        parser.error("give --vgg FILE, or --set lambda_vgg=0")

    entries = [(preset, size) for size in SIZES for preset in PUBLISHED if size in PUBLISHED[preset]]
    wanted = [
        Cell(args, preset, size, max(args.sizes))
        for preset, size in entries
        if preset in args.presets and size in args.sizes and not args.show
    ]
    for number, cell in enumerate(wanted, 1):
        print(f"== {number} of {len(wanted)}: {cell.preset} at {cell.size} pixels", file=sys.stderr)
        cell.train()
        cell.score()

    cells = [Cell(args, preset, size, top) for top in SIZES for preset, size in entries]
    scores = {(cell.preset, cell.size): score for cell in cells if (score := cell.saved_score())}
    print(table("Table 1: systems", TABLE_1, scores))
    print(table("Table 2: ablations", TABLE_2, scores))
    for origin in {
        "{weights}, fingerprint {fingerprint}; {resizing}".format(**s["inception"]) for s in scores.values()
    }:
        print("Inception:", origin)
    for reason in caveats(list(scores.values())):
        print("Not comparable with the published figures:", reason)


if __name__ == "__main__":
    main()
