"""Draws the manual's pictures.

draw.py speed RESULTS.jsonl OUT.svg    from the output of `bakeoff --json --peer …`
draw.py field RESULT.vtu OUT.png       from the tutorial's output
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.tri import Triangulation
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkTriangleFilter
from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

CURVES = [
    ("floor_dofs_per_second", "memory floor", ":", "gray"),
    ("dofs_per_second", "ceed-dsl", "o-", "tab:blue"),
    ("peer_dofs_per_second", "libCEED", "s-", "tab:orange"),
]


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


def draw_field(result: str, picture: str) -> None:
    reader = vtkXMLUnstructuredGridReader()
    reader.SetFileName(result)
    surface, triangles = vtkDataSetSurfaceFilter(), vtkTriangleFilter()
    surface.SetNonlinearSubdivisionLevel(2)
    surface.SetInputConnection(reader.GetOutputPort())
    triangles.SetInputConnection(surface.GetOutputPort())
    triangles.Update()
    grid = triangles.GetOutput()
    x, y, _ = vtk_to_numpy(grid.GetPoints().GetData()).T
    corners = vtk_to_numpy(grid.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    field = grid.GetPointData().GetArray(0)

    figure, plot = plt.subplots(figsize=(8, 3), layout="constrained")
    values, levels = vtk_to_numpy(field).clip(0, 1), np.linspace(0, 1, 26)
    bands = plot.tricontourf(
        Triangulation(x, y, corners), values, levels=levels, cmap="inferno"
    )
    figure.colorbar(bands, label=field.GetName(), ticks=[0, 0.5, 1], shrink=0.8)
    plot.set_aspect("equal")
    plot.set_axis_off()
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    kind, source, target = sys.argv[1:]
    {"speed": draw_speed, "field": draw_field}[kind](source, target)
