"""Times the kernels of other cards on this one: beside torch.compile, then on stand-ins for small
cards, untuned and tuned. Each result is first checked against the peer's."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from bench.networks import files_of, run_ours, save_all
from bench.peer import Case, Peer, Style

ONE, FOUR, MANY = (Case("yolov3", 416, 416, batch) for batch in (1, 4, 32))
IN_FP32 = ONE._replace(arithmetic="fp32")
# An architecture, with the multiprocessors and the KB of shared memory of its stand-in.
STAND_INS = [(75, "16,64"), (75, "40,64"), (80, "16,100"), (80, "40,100")]


class Bench(NamedTuple):
    builds: Path
    picture: Path
    work: Path
    peers: dict[Case, list[Peer]]

    def program(self, architecture: int, name: str) -> Path:
        return self.builds / f"sm_{architecture}" / name

    def measure(self, architecture: int, case: Case, **settings: str) -> tuple[float, float]:
        """Our time and the quickest peer's, in ms."""
        files, program = files_of(case, self.work), self.program(architecture, "bench-network")
        ours = run_ours(
            program, self.picture, case, files, f"save={files.saved}", "time", **settings
        )
        return float(ours), min(peer.check_and_time().milliseconds for peer in self.peers[case])

    def tune(self, architecture: int, case: Case, **settings: str) -> float:
        """The seconds that it took."""
        command = [
            self.program(architecture, "darknet-turbo"),
            "tune",
            files_of(case, self.work).cfg,
        ]
        sizes = ["-width", case.width, "-height", case.height, "-batch", case.batch]
        environment = os.environ | {"DARKNET_TURBO": case.arithmetic} | settings
        start = time.perf_counter()
        subprocess.run(
            list(map(str, command + sizes)), env=environment, check=True, capture_output=True
        )
        return time.perf_counter() - start


def compare_with_peer(bench: Bench) -> None:
    print(f"{'ms':38} {'ours':>7} {'peer':>7}")
    for architecture in (80, 75):
        for case in (ONE, MANY, IN_FP32):
            ours, theirs = bench.measure(architecture, case)
            print(f"sm_{architecture}, {case!s:31} {ours:7.3f} {theirs:7.3f}", flush=True)


def compare_with_tuned(bench: Bench) -> None:
    print(f"\n{'ms':52} {'untuned':>7} {'tuned':>7} {'gap':>6} {'tune, s':>7}")
    for architecture, card in STAND_INS:
        folder = str(bench.work / f"tuning-{architecture}-{card}")
        for case in (ONE, FOUR, IN_FP32):
            untuned, _ = bench.measure(architecture, case, DNT_TEST_CARD=card)
            settings = {"DNT_TEST_CARD": card, "DARKNET_TURBO_TUNING": folder}
            seconds = bench.tune(architecture, case, **settings)
            tuned, _ = bench.measure(architecture, case, **settings)
            print(
                f"sm_{architecture} on {card:6} KB, {case!s:32} {untuned:7.3f} {tuned:7.3f}"
                f" {untuned / tuned - 1:6.1%} {seconds:7.1f}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", type=Path, help="has sm_75 and sm_80, built with STAND_IN=1")
    parser.add_argument("picture", type=Path)
    parser.add_argument("cfg", type=Path, help="YOLOv3's")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.builds, arguments.picture, Path(folder), {})
        files_of(ONE, bench.work).cfg.write_text(arguments.cfg.read_text())
        cases = [ONE, FOUR, MANY, IN_FP32]
        save_all(bench.program(80, "bench-network"), bench.picture, cases, bench.work)
        for case in cases:
            # In fp32 cuDNN has more algorithms for planes, so the peer runs in both layouts.
            layouts = (True, False) if case == IN_FP32 else (True,)
            styles = [Style(channels_last=last) for last in layouts]
            bench.peers[case] = [Peer(case, files_of(case, bench.work), style) for style in styles]
        for peers in bench.peers.values():
            for peer in peers:
                peer.await_compiled()
        compare_with_peer(bench)
        compare_with_tuned(bench)


if __name__ == "__main__":
    main()
