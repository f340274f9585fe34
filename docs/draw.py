"""Draws the manual's pictures.

draw.py speed RESULTS.jsonl OUT.svg    from the output of `bakeoff --json --peer …`
draw.py field RESULT.vtu OUT.png       from the tutorial's output
draw.py gallery FOLDER docs/gallery    from the files that gallery.md's commands wrote
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.tri import Triangulation
from numpy.typing import NDArray
from PIL import Image
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkTriangleFilter
from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

CURVES = [
    ("floor_dofs_per_second", "memory floor", ":", "gray"),
    ("dofs_per_second", "ceed-dsl", "o-", "tab:blue"),
    ("peer_dofs_per_second", "libCEED", "s-", "tab:orange"),
]


Reals = NDArray[np.float64]


@dataclass(frozen=True)
class View:
    """How the gallery shows an example's output."""

    field: str
    label: str
    colours: str = "viridis"
    # Without one, a vector is shown by its length.
    component: int | None = None
    arrows: str | None = None
    displaced: bool = False
    # The range of the colours, if it is not that of the values.
    limits: tuple[float, float] | None = None
    # In degrees, for a solid.
    azimuth: float = -60
    elevation: float = 25


VIEWS = {
    "laplace": View("u", "u"),
    "poisson": View("u", "u", "inferno"),
    "mass": View("u", "u", "coolwarm"),
    "maxwell": View("E", "|E|", "cividis", arrows="E"),
    "darcy": View("u", "pressure", arrows="flux"),
    "elasticity": View("displacement", "|u|", displaced=True, azimuth=-70),
    "plasticity": View("stress", "σ xx (GPa)", "magma_r", component=0),
    "cook": View("pressure", "pressure", "coolwarm", displaced=True, limits=(-20, 20)),
    "heat": View("temperature", "temperature", "inferno"),
    "euler": View("state", "density", "Blues_r", component=0),
    "cylinder": View("velocity", "speed"),
    "inverse": View("recovered", "log κ"),
    "particles": View("density", "density", "magma"),
}


def draw_speed(results: str, picture: str) -> None:
    rows = [json.loads(line) for line in Path(results).read_text().splitlines()]
    figure, plots = plt.subplots(2, 3, figsize=(9, 5), layout="constrained")
    for problem, plot in enumerate(plots.T.flat, start=1):
        own = [row for row in rows if row["bp"] == problem]
        degrees = [row["degree"] for row in own]
        for key, label, style, colour in CURVES:
            rates = [row[key] / 1e9 for row in own]
            plot.plot(degrees, rates, style, color=colour, label=label, markersize=4)
        plot.set(title=f"BP{problem}", xticks=degrees, ylim=(0, None))
    plots[0, 2].legend(frameon=False, loc="lower right")
    figure.supxlabel("degree")
    figure.supylabel("GDoF/s")
    plt.rcParams["svg.fonttype"] = "none"
    figure.savefig(picture, metadata={"Date": None})


def read_surface(result: Path) -> tuple[Reals, NDArray[np.int64], dict[str, Reals]]:
    """The points and the triangles of what is visible, and each array as rows."""
    reader = vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(result))
    surface, triangles = vtkDataSetSurfaceFilter(), vtkTriangleFilter()
    surface.SetNonlinearSubdivisionLevel(2)
    surface.SetInputConnection(reader.GetOutputPort())
    triangles.SetInputConnection(surface.GetOutputPort())
    triangles.Update()
    grid = triangles.GetOutput()
    corners = vtk_to_numpy(grid.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    data = grid.GetPointData()
    arrays = {
        array.GetName(): vtk_to_numpy(array).reshape(array.GetNumberOfTuples(), -1)
        for array in map(data.GetArray, range(data.GetNumberOfArrays()))
    }
    return vtk_to_numpy(grid.GetPoints().GetData()), corners, arrays


def draw_field(result: str, picture: str) -> None:
    points, corners, arrays = read_surface(Path(result))
    (x, y, _), (name, field) = points.T, next(iter(arrays.items()))

    figure, plot = plt.subplots(figsize=(8, 3), layout="constrained")
    values, levels = field[:, 0].clip(0, 1), np.linspace(0, 1, 26)
    bands = plot.tricontourf(
        Triangulation(x, y, corners), values, levels=levels, cmap="inferno"
    )
    figure.colorbar(bands, label=name, ticks=[0, 0.5, 1], shrink=0.8)
    plot.set_aspect("equal")
    plot.set_axis_off()
    figure.savefig(picture, dpi=100)


def as_seen(points: Reals, view: View) -> Reals:
    """Across the page, up it, and toward the reader."""
    if np.ptp(points[:, 2]) == 0:
        return points
    azimuth, elevation = np.radians([view.azimuth, view.elevation])
    level = np.array([np.cos(azimuth), np.sin(azimuth), 0])
    toward = np.cos(elevation) * level + [0, 0, np.sin(elevation)]
    across = np.cross([0, 0, 1], level)
    axes: Reals = np.array([across, np.cross(toward, across), toward])
    return points @ axes.T


def spread_out(points: Reals, count: int) -> NDArray[np.int64]:
    """The points that are nearest to those of a grid with `count` along its length."""
    steps = points / (np.ptp(points, axis=0).max() / count)
    misses = np.linalg.norm(steps % 1 - 0.5, axis=1)
    order = np.argsort(misses)
    _, firsts = np.unique(np.floor(steps[order]), axis=0, return_index=True)
    return np.array([n for n in order[firsts] if misses[n] < 0.3])


def draw_view(result: Path, view: View, picture: Path) -> None:
    points, corners, arrays = read_surface(result)
    seen = as_seen(points + (arrays["displacement"] if view.displaced else 0), view)
    rows = arrays[view.field]
    is_length = view.component is None and rows.shape[1] > 1
    values = np.linalg.norm(rows, axis=1) if is_length else rows[:, view.component or 0]
    is_solid = bool(np.ptp(points[:, 2]) > 0)
    far_to_near = np.argsort(seen[corners, 2].sum(axis=1), kind="stable")

    width, height = np.ptp(seen[:, :2], axis=0)
    size = (
        np.clip(2.6 * width / height + 1, 3, 6.4),
        2.6 * min(1, 2.4 * height / width),
    )
    figure, plot = plt.subplots(figsize=size, layout="compressed")
    faces = plot.tripcolor(
        Triangulation(seen[:, 0], seen[:, 1], corners[far_to_near]),
        values,
        shading="flat" if is_solid else "gouraud",
        cmap=view.colours,
        clim=view.limits,
    )
    if is_solid:
        first, second, third = seen[corners[far_to_near]].transpose(1, 0, 2)
        normals = np.cross(second - first, third - first)
        light = abs(normals @ [0, 0.6, 0.8]) / np.linalg.norm(normals, axis=1)
        lit = faces.to_rgba(np.asarray(faces.get_array()))[:, :3] * (
            0.6 + 0.4 * light[:, None]
        )
        faces.set(array=None, facecolor=lit)
    if view.arrows:
        chosen = spread_out(seen[:, :2], 16)
        places, arrows = seen[chosen, :2].T, arrays[view.arrows][chosen, :2].T
        plot.quiver(*places, *arrows, color="white", pivot="middle", width=0.004)
    figure.colorbar(faces, label=view.label, extend="both" if view.limits else None)
    plot.set_aspect("equal")
    plot.set_axis_off()
    figure.savefig(picture, dpi=100)
    image = Image.open(picture).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)
    plt.close(figure)


def draw_gallery(results: str, pictures: str) -> None:
    for name, view in VIEWS.items():
        result, series = Path(results, f"{name}.vtu"), Path(results, f"{name}.pvd")
        if series.exists():
            *_, last = ElementTree.parse(series).iter("DataSet")
            result = series.with_name(last.attrib["file"])
        if result.exists():
            draw_view(result, view, Path(pictures, f"{name}.png"))
        else:
            print(f"{result} is missing, so its picture stays as it is")


if __name__ == "__main__":
    kind, source, target = sys.argv[1:]
    drawers = {"speed": draw_speed, "field": draw_field, "gallery": draw_gallery}
    drawers[kind](source, target)
