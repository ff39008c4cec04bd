"""Times jobs through HTTP beside the peers, and prints a table. Each job gets a fresh server."""

import argparse
import subprocess
from pathlib import Path

from inputs import Inputs
from jobs import JOBS
from service import ROOT, running


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only jobs whose title holds one of these")
    parser.add_argument(
        "--data", type=Path, help="a folder with tracks.csv, basin.geojson and modis_{train,test}.csv.gz"
    )
    parser.add_argument("--binary", type=Path, help="a kriged to time, in place of a new release build")
    arguments = parser.parse_args()
    if not arguments.binary:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    inputs = Inputs(arguments.data)
    print("| Job | kriged | Peak memory | Peer | Its time | Ratio | Check |\n|---|--:|--:|---|--:|--:|---|")
    for title, run in JOBS.items():
        if arguments.words and not any(word in title for word in arguments.words):
            continue
        with running(arguments.binary or ROOT / "target/release/kriged") as service:
            try:
                row = run(service, inputs)
            except FileNotFoundError as missing:
                print(f"| {title} | | | | | | skipped: {missing} |")
                continue
            peer = f"{row.peer_seconds:.3g} s | {row.peer_seconds / row.seconds:.1f}×" if row.peer else " | "
            memory = "" if row.peer == "our dense" else f"{service.peak_bytes / 1e9:.2f} GB"
            print(f"| {title} | {row.seconds:.3g} s | {memory} | {row.peer} | {peer} | {row.check} |", flush=True)


if __name__ == "__main__":
    main()
