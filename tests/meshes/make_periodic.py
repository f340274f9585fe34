"""Writes periodic/ with the Python package of Gmsh."""

import math
from pathlib import Path

import gmsh

FOLDER = Path(__file__).parent / "periodic"
FORMATS = {
    "v41": (4.1, 0),
    "v41_bin": (4.1, 1),
    "v40": (4.0, 0),
    "v22": (2.2, 0),
    "v22_bin": (2.2, 1),
}
occ = gmsh.model.occ


def motion(angle: float = 0, x: float = 0, y: float = 0, z: float = 0) -> list[float]:
    """A rotation about the z axis and a translation, as Gmsh takes them."""
    cos, sin = math.cos(angle), math.sin(angle)
    return [cos, -sin, 0, x, sin, cos, 0, y, 0, 0, 1, z, 0, 0, 0, 1]


def save(
    name: str,
    dim: int,
    motions: list[list[float]],
    size: float,
    order: int,
    *formats: str,
) -> None:
    """Links each two sides of which a motion takes the centre of one to that of the other, and meshes the model."""
    occ.synchronize()
    centres = {
        tag: occ.getCenterOfMass(dim - 1, tag)
        for _, tag in gmsh.model.getEntities(dim - 1)
    }
    walls = set(centres)
    for matrix in motions:
        for master, centre in centres.items():
            moved = [
                sum(a * b for a, b in zip(matrix[4 * row :], [*centre, 1]))
                for row in range(3)
            ]
            for slave, place in centres.items():
                if slave != master and math.dist(moved, place) < 1e-6:
                    gmsh.model.mesh.setPeriodic(dim - 1, [slave], [master], matrix)
                    walls -= {master, slave}
    gmsh.model.addPhysicalGroup(
        dim, [tag for _, tag in gmsh.model.getEntities(dim)], 1, "domain"
    )
    # MSH 2.2 has only the links between entities that are in a group.
    gmsh.model.addPhysicalGroup(dim - 1, sorted(set(centres) - walls), 3, "sides")
    if walls:
        gmsh.model.addPhysicalGroup(dim - 1, sorted(walls), 2, "walls")
    gmsh.model.mesh.setSize(gmsh.model.getEntities(0), size)
    gmsh.model.mesh.generate(dim)
    gmsh.model.mesh.setOrder(order)
    for form in formats or FORMATS:
        gmsh.option.setNumber("Mesh.MshFileVersion", FORMATS[form][0])
        gmsh.option.setNumber("Mesh.Binary", FORMATS[form][1])
        gmsh.write(str(FOLDER / f"{name}_{form}.msh"))
    gmsh.clear()


gmsh.initialize()
gmsh.option.setNumber("General.Verbosity", 2)

occ.addRectangle(0, 0, 0, 1, 1)
save("square", 2, [motion(x=1), motion(y=1)], 0.5, 2)

occ.addBox(0, 0, 0, 1, 1, 1)
save("cube", 3, [motion(x=1), motion(y=1), motion(z=1)], 1, 1, "v41_bin")

# A sixth of a pipe, with its axis, that is also periodic along that axis.
occ.addCylinder(0, 0, 0, 0, 0, 1, 1, angle=math.pi / 3)
save("wedge", 3, [motion(math.pi / 3), motion(z=1)], 0.7, 2, "v22")

# Gmsh lists no pairs of nodes for the sides of an extruded volume.
occ.extrude([(2, occ.addRectangle(0, 0, 0, 1, 1))], 0, 0, 1, [2], recombine=True)
save("extruded", 3, [motion(x=1), motion(y=1), motion(z=1)], 0.5, 1, "v41", "v22_bin")

gmsh.finalize()
