"""Checks that today's example programs take the release's flags and print its JSON keys.

The arguments are the folder with the release's programs, the folder with today's, and the programs' names.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# Each flag is tried with these, and with the words that the release's help offers for it.
VALUES = ["0", "1", "12", "200", "1e3", "-1.5", "1,2", "x0=1", "u.vtu", "u.pvtu"]

# Small runs, which between them print every key that needs no libCEED.
RUNS = {
    "bakeoff": [
        "--json --bp 1 --degree 1 --dofs 100 --tune",
        "--json --bp 3 --degree 2 --dofs 100 --geometry computed --diagonal --deterministic",
        "--json --other tets --degree 1 --dofs 100",
    ],
    "elasticity": ["--json --cells 1 --degree 1"],
    "inverse": ["--json --cells 3 --steps 2"],
    "jacobians": ["--degree 1 --dofs 100"],
    "mass": ["--json --dim 2 --dofs 100 --simplices --output mass.vtu"],
    "particles": ["--json --cells 3 --particles 50 --steps 2"],
    "poisson": [
        "--json --dofs 300 --preconditioner multigrid",
        "--json --dim 1 --dofs 50 --dirichlet x0=1 --source 2",
    ],
    "solvers": [
        "--degree 2 --dofs 100 --precompute",
        "--degree 2 --dofs 100 --no-multigrid",
    ],
}


def output(program: Path, arguments: list[str]) -> str:
    """What the program prints. It must succeed."""
    return subprocess.run(
        [program, *arguments], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def accepts(program: Path, arguments: list[str]) -> bool:
    """Arguments are checked in order, so a last `--help` succeeds only if those before it are valid."""
    return (
        subprocess.run(
            [program, *arguments, "--help"], capture_output=True, check=False
        ).returncode
        == 0
    )


def uses_of_flags(program: Path) -> Iterator[list[str]]:
    """Each flag in the program's help, with values that it may or may not take."""
    for entry in re.split(
        r"^ +(?:-\w, )?(?=--[\w-]+(?: <|$|  ))",
        output(program, ["--help"]),
        flags=re.MULTILINE,
    )[1:]:
        flag = entry.split()[0]
        if not entry.startswith(f"{flag} <"):
            yield [flag]
            continue
        offered = " ".join(
            re.findall(r"(?:\[default: |\[possible values: |\n +- )([^]:\n]+)", entry)
        )
        yield from ([flag, value] for value in VALUES + re.findall(r"[\w.-]+", offered))


def keys(value: object, path: str = "") -> Iterator[str]:
    """The place and the type of all that a JSON value holds."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from keys(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    yield f"{path} ({type(value).__name__})"


def printed_keys(program: Path, line: str) -> set[str]:
    rows = output(program, ["--device", "cpu", *line.split()]).splitlines()
    return {key for row in rows if row.startswith("{") for key in keys(json.loads(row))}


def breaks(released: Path, today: Path) -> Iterator[str]:
    uses = [use for use in uses_of_flags(released) if accepts(released, use)]
    if not uses:
        yield "has no flags in the release's help"
    yield from (
        f"no longer accepts {' '.join(use)}" for use in uses if not accepts(today, use)
    )
    for line in RUNS[today.name]:
        expected = printed_keys(released, line)
        if "--json" in line and not expected:
            yield f"{line} prints no JSON in the release"
        yield from (
            f"{line} no longer prints {key}"
            for key in sorted(expected - printed_keys(today, line))
        )


def main() -> int:
    released, today, *names = sys.argv[1:]
    failed = False
    for name in names:
        for problem in breaks(Path(released, name), Path(today, name)):
            print(f"BROKEN: {name} {problem}", flush=True)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
