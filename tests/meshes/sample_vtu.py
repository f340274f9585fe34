"""Reads a VTU or PVTU file with VTK and meshio, and prints as JSON what they find in each cell."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import meshio
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

# Inside every reference cell, and on no plane of symmetry.
PLACES = [(0.13, 0.29, 0.41), (0.62, 0.07, 0.19)]


Sample = dict[str, object]


def sample_with_vtk(path: Path) -> list[Sample]:
    reader = vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(path))
    reader.Update()
    grid = reader.GetOutput()
    arrays = [
        grid.GetPointData().GetArray(i)
        for i in range(grid.GetPointData().GetNumberOfArrays())
    ]
    fields = {
        a.GetName(): vtk_to_numpy(a).reshape(grid.GetNumberOfPoints(), -1)
        for a in arrays
    }
    samples: list[Sample] = []
    for index in range(grid.GetNumberOfCells()):
        cell = grid.GetCell(index)
        points = [cell.GetPointId(i) for i in range(cell.GetNumberOfPoints())]
        for place in PLACES:
            position, weights = [0.0] * 3, [0.0] * len(points)
            cell.EvaluateLocation(reference(0), place, position, weights)
            values = {
                name: (weights @ field[points]).tolist()
                for name, field in fields.items()
            }
            samples.append({"position": position, "fields": values})
    return samples


def sample_with_meshio(path: Path) -> list[Sample]:
    """Each cell's first and last node. meshio reads a PVTU file's pieces, but not the file."""
    if path.suffix == ".pvtu":
        pieces = ElementTree.parse(path).iter("Piece")
        paths = [path.with_name(piece.attrib["Source"]) for piece in pieces]
        return [sample for piece in paths for sample in sample_with_meshio(piece)]
    mesh = meshio.read(path)
    return [
        {
            "position": mesh.points[point].tolist(),
            "fields": {
                name: field[point].reshape(-1).tolist()
                for name, field in mesh.point_data.items()
            },
        }
        for block in mesh.cells
        for point in block.data[:, [0, -1]].flat
    ]


def main(path: Path) -> None:
    json.dump(sample_with_vtk(path) + sample_with_meshio(path), sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
