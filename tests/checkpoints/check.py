"""Reads one of the tests' checkpoints by docs/checkpoints.md alone, and saves it again in a folder."""

import sys
from pathlib import Path

import numpy as np

PROBE = (0.11, 0.23, 0.37)
QUADRILATERAL = 1


def mix(x: int) -> int:
    x = (x + 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def refined_box() -> list[list[tuple[float, float]]]:
    """The corners of each cell of a box of two squares, refined once."""
    steps = [(0, 0), (1, 0), (0, 1), (1, 1)]
    return [
        [((2 * parent + i + a) / 4, (j + b) / 2) for a, b in steps]
        for parent in range(2)
        for i, j in steps
    ]


def main() -> None:
    with np.load(sys.argv[1]) as file:
        arrays = dict(file)
    assert (arrays["ceed_dsl_checkpoint"], arrays["time"], arrays["step"]) == (
        1,
        0.1 + 0.2,
        2**64 - 2,
    )
    assert arrays["numbers/%2E%2E%2F%CE%94t%20of%20%22stage%22%201%2Enpy"] == 1e-3
    assert all(key in arrays for key in arrays["contents"].item().decode().splitlines())
    assert np.all(arrays["points/state"][:, 2] == 3)

    name, cells = "refined%20quadrilateral", refined_box()
    vertices = list(dict.fromkeys(corner for cell in cells for corner in cell))
    x, y = np.transpose(vertices)
    np.testing.assert_allclose(
        arrays[f"vector/{name}"], np.sin(1.3 * x - 0.7 * y) + x * y, atol=1e-14
    )

    connectivity, sums = 0, []
    for number, cell in enumerate(cells):
        hashed = mix(8 * number + QUADRILATERAL)
        for corner in cell:
            hashed = mix(hashed + vertices.index(corner))
        connectivity = (connectivity + hashed) % 2**64
        point = [
            cell[0][k] + (1 + PROBE[k]) / 2 * (cell[3][k] - cell[0][k])
            for k in range(2)
        ]
        sums.append(
            sum(((mix(3 * number + k) >> 11) / 2**52 - 1) * point[k] for k in range(2))
        )
    about = dict(
        line.split(" = ")
        for line in arrays[f"about/{name}"].item().decode().splitlines()
    )
    assert int(about["connectivity hash"], 16) == connectivity
    np.testing.assert_allclose(arrays[f"geometry/{name}"], sums, atol=1e-14)

    folder = Path(sys.argv[2])
    np.savez(folder / "plain.npz", **arrays)
    np.savez_compressed(folder / "compressed.npz", **arrays)
    np.savez(folder / "other.npz", u=x)


if __name__ == "__main__":
    main()
