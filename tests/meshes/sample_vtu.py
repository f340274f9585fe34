"""Reads a VTU or PVTU file with VTK, and prints as JSON what it finds inside each cell."""

import json
import sys

from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

# Inside every reference cell, and on no plane of symmetry.
PLACES = [(0.13, 0.29, 0.41), (0.62, 0.07, 0.19)]


def main(path: str) -> None:
    reader = vtkXMLGenericDataObjectReader()
    reader.SetFileName(path)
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
    samples = []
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
    json.dump(samples, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
