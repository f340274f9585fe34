"""Reads a VTU, PVTU or PVD file with VTK and meshio, and prints their samples as JSON."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
from numpy.typing import NDArray
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

# Inside every reference cell, and on no plane of symmetry.
PLACES = [(0.13, 0.29, 0.41), (0.62, 0.07, 0.19)]


Sample = dict[str, object]


def arrays_of(data: vtkDataSetAttributes) -> dict[str, NDArray[np.float64]]:
    arrays = [data.GetArray(i) for i in range(data.GetNumberOfArrays())]
    return {
        a.GetName(): vtk_to_numpy(a).reshape(a.GetNumberOfTuples(), -1) for a in arrays
    }


def sample_with_vtk(path: Path) -> list[Sample]:
    reader = vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(path))
    reader.Update()
    grid = reader.GetOutput()
    fields, of_cells = arrays_of(grid.GetPointData()), arrays_of(grid.GetCellData())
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
            } | {name: rows[index].tolist() for name, rows in of_cells.items()}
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
            }
            | {
                name: blocks[number][cell].reshape(-1).tolist()
                for name, blocks in mesh.cell_data.items()
            },
        }
        for number, block in enumerate(mesh.cells)
        for cell, nodes in enumerate(block.data)
        for point in nodes[[0, -1]]
    ]


def sample(path: Path) -> list[Sample]:
    """Only ParaView has a reader for PVD files, so their list is read here."""
    if path.suffix != ".pvd":
        return sample_with_vtk(path) + sample_with_meshio(path)
    return [
        found | {"time": float(entry.attrib["timestep"])}
        for entry in ElementTree.parse(path).iterfind("Collection/DataSet")
        for found in sample(path.with_name(entry.attrib["file"]))
    ]


if __name__ == "__main__":
    json.dump(sample(Path(sys.argv[1])), sys.stdout)
