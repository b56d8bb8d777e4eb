"""Runs the C test programs and tests/test_*.py, and ends with the totals."""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path
from unittest import SkipTest

ROOT = Path(__file__).resolve().parents[1]
verdicts = Counter()


def report(line):
    verdicts[line.split(" ")[0]] += 1
    print(line, flush=True)


def run_program(program, prefixes):
    """Darknet prints as it loads, so only the harness's own lines are passed on."""
    failures = verdicts["FAIL"]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(
            [program, *prefixes], cwd=ROOT, stdout=subprocess.PIPE, stderr=log, text=True
        ) as child:
            for line in child.stdout:
                if line.startswith(("PASS ", "FAIL ", "SKIP ")) or " paired " in line:
                    report(line.rstrip())
        if child.returncode != int(verdicts["FAIL"] > failures):
            log.seek(0)
            report(f"FAIL {program}: ended with status {child.returncode}\n{log.read()[-6000:]}")


def run_test(name, test):
    with tempfile.TemporaryDirectory(prefix="darknet-turbo-test-") as folder:
        os.chdir(folder)
        try:
            test()
            report(f"PASS {name}")
        except SkipTest as reason:
            report(f"SKIP {name}: {reason}")
        except Exception:
            report(f"FAIL {name}:\n{traceback.format_exc()}")
        os.chdir(ROOT)


def run_module(stem, prefixes):
    group = stem.removeprefix("test_")
    if not any(group.startswith(prefix) or prefix.startswith(group) for prefix in prefixes):
        return
    try:
        module = importlib.import_module(stem)
    except SkipTest as reason:
        report(f"SKIP {group}: {reason}")
        return
    for attribute, test in list(vars(module).items()):
        name = group + attribute.removeprefix("test")
        if attribute.startswith("test_") and name.startswith(tuple(prefixes)):
            run_test(name, test)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path)
    parser.add_argument("--only", nargs="*", help="the starts of the names of the tests to run")
    arguments = parser.parse_args()
    prefixes = arguments.only or [""]
    # The user's tuning is neither read nor written.
    os.environ["DARKNET_TURBO_TUNING"] = "off"
    for program in arguments.programs:
        run_program(program.resolve(), prefixes)
    for path in sorted((ROOT / "tests").glob("test_*.py")):
        run_module(path.stem, prefixes)
    print(f"{verdicts['PASS']} passed, {verdicts['FAIL']} failed, {verdicts['SKIP']} skipped")
    sys.exit(verdicts["FAIL"] > 0 or verdicts["PASS"] + verdicts["SKIP"] == 0)


if __name__ == "__main__":
    main()
