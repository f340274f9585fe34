"""Lists those of the sources in a folder that the vendors' compilers are to get. All would take them over an hour.

A source is marked by its stages, dimension, assembly and pointwise map. The list has every pair of marks that any source
has, and for each mark the source with the most shared memory. It also has every source that has helpers of the language,
or is no operator's.
"""

import re
import sys
from itertools import combinations
from pathlib import Path

# The Jacobians of the longest random programs take up to a minute each, and are left to the tests on a card.
MAX_BYTES = 345_000

MARKS = [
    r"\nstruct Field_.* : ([A-Za-z]+Field)",
    r"DIM = [0-9]",
    r"ASSEMBLY = Assembly::\w+",
    r"SCATTER = Scatter::\w+",
    r" = Orientation::[RST]",
    r"\n__device__ constexpr int (TARGETS|SOURCES)",
    r"Scalar SYMMETRY_TOL",
    r"ZEROES_IN_LAUNCH = true",
    r"GROUP_UNROLL = 1;",
    r"SYMMETRY = 0;",
    r"Term<[0-9]+, (-1)",
    r" = Addressing::[CP]",
    r"NUM_FACETS = [1-9]",
    r"SKIPS_FACETS = true",
    r"FirstAxis = List<>",
    r"AXES_ARE_INDEPENDENT = false",
    r"struct SecondOrderFrame",
    r"Scalar = float",
    r"DEALS_LINES = true",
    r"IN_ROWS = true",
    r"PREFETCHES_OFFSETS = true",
    r"SHARED_LINES = true",
    r"mma\.sync",
    r"amdgcn_mfma",
]


def shared_bytes(source: Path) -> int:
    """The most that any launch of the source had."""
    launches = source.with_suffix(".launches")
    lines = launches.read_text().splitlines() if launches.exists() else []
    return max((int(line.split()[2]) for line in lines), default=0)


def choose(sources: list[Path]) -> set[Path]:
    chosen: set[Path] = set()
    largest: dict[str, Path] = {}
    pairs: dict[Path, set[tuple[str, str]]] = {}
    for source in sorted(sources, key=shared_bytes):
        text = source.read_text()
        marks = sorted({found for mark in MARKS for found in re.findall(mark, text)})
        largest.update(dict.fromkeys(marks, source))
        pairs[source] = set(combinations(marks, 2))
        if "\nnamespace user" in text or "\n// ==== Kernel" not in text:
            chosen.add(source)
    chosen.update(largest.values())
    missing = {pair for own in pairs.values() for pair in own}
    missing.difference_update(*(pairs[source] for source in chosen))
    while missing:
        best = max(pairs, key=lambda source: len(pairs[source] & missing))
        chosen.add(best)
        missing -= pairs[best]
    return chosen


if __name__ == "__main__":
    saved = sorted(Path(sys.argv[1]).glob("*.hip"))
    short = [source for source in saved if source.stat().st_size < MAX_BYTES]
    if not short:
        sys.exit(f"no sources in {sys.argv[1]}: the step `test` saves them")
    print(*sorted(choose(short)), sep="\n")
