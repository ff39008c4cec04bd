"""Times jobs through HTTP beside the peers, and prints tables. Each job gets a fresh server."""

import argparse
import subprocess
from pathlib import Path

import store
from inputs import Inputs
from jobs import SECTIONS
from service import ROOT, running
from timing import Job, product_rate

HEAD = "| Job | kriged | Memory | Fastest peer | Its time | Speed-up | Over floor | Check |\n|---|--:|--:|---|--:|--:|--:|---|"


def duration(seconds: float) -> str:
    if seconds >= 999.5:
        return f"{seconds / 60:.3g} min"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def measure(job: Job, binary: Path, inputs: Inputs) -> list[str]:
    with running(binary) as service, store.opened(service.folder):
        try:
            row = job(service, inputs)
        except FileNotFoundError as missing:
            return [""] * 6 + [f"skipped: {missing}"]
    memory = "" if row.peer == "our dense" else f"{service.peak_bytes / 1e9:.2f} GB"
    peer = [row.peer, duration(row.peer_seconds), f"{row.peer_seconds / row.seconds:.1f}×"] if row.peer else [""] * 3
    floor = row.flops / product_rate() if row.flops >= 1e9 else 0
    return [duration(row.seconds), memory, *peer, f"{row.seconds / floor:.1f}×" if floor else "", row.check]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only jobs whose section or title holds one of these")
    parser.add_argument(
        "--data", type=Path, help="a folder with tracks.csv, basin.geojson and modis_{train,test}.csv.gz"
    )
    parser.add_argument("--binary", type=Path, help="a kriged to time, in place of a new release build")
    arguments = parser.parse_args()
    if not arguments.binary:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    binary, inputs = arguments.binary or ROOT / "target/release/kriged", Inputs(arguments.data)
    print(f"Matrix products run at {product_rate() / 1e9:.0f} GFLOP/s.")
    for section, jobs in SECTIONS.items():
        titles = [title for title in jobs if any(word in f"{section}: {title}" for word in arguments.words or [""])]
        if titles:
            print(f"\n## {section}\n\n{HEAD}")
        for title in titles:
            print(f"| {' | '.join([title, *measure(jobs[title], binary, inputs)])} |", flush=True)


if __name__ == "__main__":
    main()
