"""Writes forms/ with the Python packages of Gmsh and meshio."""

import math
from pathlib import Path

import gmsh
import meshio

FOLDER = Path(__file__).parent / "forms"
FORMATS = {
    "v41": (4.1, 0),
    "v41_bin": (4.1, 1),
    "v40": (4.0, 0),
    "v22": (2.2, 0),
    "v22_bin": (2.2, 1),
}
geo = gmsh.model.geo
group = gmsh.model.addPhysicalGroup


def write(name: str, *formats: str, **options: int) -> None:
    """Saves the mesh in these formats, or in all, with some of Gmsh's Mesh options set."""
    for option, value in options.items():
        gmsh.option.setNumber(f"Mesh.{option}", value)
    for form in formats or FORMATS:
        version, binary = FORMATS[form]
        gmsh.option.setNumber("Mesh.MshFileVersion", version)
        gmsh.option.setNumber("Mesh.Binary", binary)
        gmsh.write(str(FOLDER / f"{name}_{form}.msh"))
    for option in options:
        gmsh.option.setNumber(f"Mesh.{option}", 0)


def point(x: float, y: float = 0, z: float = 0) -> int:
    return int(geo.addPoint(x, y, z, 0.4))


def write_rod() -> None:
    """[0, 1] at order 2, in two lines that are drawn towards each other."""
    gmsh.clear()
    left, joint, right = point(0), point(0.3), point(1)
    lines = [geo.addLine(left, joint), geo.addLine(right, joint)]
    geo.mesh.setTransfiniteCurve(lines[0], 3)
    geo.mesh.setTransfiniteCurve(lines[1], 5, "Progression", 1.5)
    geo.synchronize()
    group(1, lines, 1, "domain")
    group(0, [left, right], 2, "walls")
    group(0, [joint], 3, "joint")
    gmsh.model.mesh.generate(1)
    gmsh.model.mesh.setOrder(2)
    write("rod")


def write_circle(name: str, quarters: int, tilt: float) -> None:
    """Quarters of a unit circle at order 5, turned about the x axis. There is no surface."""
    gmsh.clear()
    centre = point(0)
    places = [(1, 0), (0, 1), (-1, 0), (0, -1)][: quarters + 1]
    ends = [point(x, y * math.cos(tilt), y * math.sin(tilt)) for x, y in places]
    arcs = [
        geo.addCircleArc(ends[i], centre, ends[(i + 1) % 4]) for i in range(quarters)
    ]
    geo.synchronize()
    group(1, arcs, 1, "domain")
    group(0, [ends[0], ends[quarters % 4]], 2, "walls")
    gmsh.model.mesh.generate(1)
    gmsh.model.mesh.setOrder(5)
    write(name, "v41", "v22")


def two_halves(roof: float = 0) -> tuple[list[int], int, list[int]]:
    """The unit square, cut at y = 1/2: its walls at y = 0 and 1, the cut and the halves."""
    gmsh.clear()
    rows = [[point(x, y, roof * (y == 0.5)) for x in (0, 1)] for y in (0, 0.5, 1)]
    across = [geo.addLine(*row) for row in rows]
    halves = []
    for i in range(2):
        left, right = (geo.addLine(rows[i][k], rows[i + 1][k]) for k in range(2))
        loop = geo.addCurveLoop([across[i], right, -across[i + 1], -left])
        halves.append(geo.addPlaneSurface([loop]))
    geo.synchronize()
    return [across[0], across[2]], across[1], halves


def write_square() -> None:
    """Whole, with parametric nodes, and in two partitions with ghost cells."""
    walls, cut, halves = two_halves()
    group(2, halves, 1, "domain")
    group(1, walls, 2, "walls")
    group(1, [cut], 3, "forwards")
    group(1, [-cut], 4, "backwards")
    gmsh.model.mesh.generate(2)
    write("square")
    write("square_parametric", "v40", SaveParametric=1)
    mesh = meshio.read(FOLDER / "square_v22.msh")
    cells = meshio.Mesh(mesh.points, [("triangle", mesh.get_cells_type("triangle"))])
    meshio.gmsh.write(FOLDER / "square_meshio_v40_bin.msh", cells, "4.0", binary=True)
    gmsh.option.setNumber("Mesh.PartitionCreateGhostCells", 1)
    gmsh.model.mesh.partition(2)
    write("square_ghosts", "v41", "v40")
    write("square_ghosts", "v41", "v41_bin", "v40", "v22", PartitionSplitMeshFiles=1)


def write_outlines() -> None:
    """Only curves of the square are in a group, so Gmsh saves no cells."""
    walls, _, _ = two_halves()
    outline = gmsh.model.getBoundary(gmsh.model.getEntities(2), oriented=False)
    gmsh.model.mesh.generate(2)
    for name, curves, formats in [
        ("outline", [tag for _, tag in outline], ["v41_bin", "v40", "v22"]),
        ("two_sides", walls, ["v22"]),
        ("one_side", walls[:1], ["v41"]),
    ]:
        gmsh.model.removePhysicalGroups()
        group(1, curves, 1, "walls")
        write(f"refused_{name}", *formats)
    gmsh.clear()
    gmsh.open(str(FOLDER / "refused_outline_v22.msh"))
    write("refused_outline_converted", "v41")


def write_roof() -> None:
    """A surface in 3D, one half of which is reversed by its group."""
    _, _, halves = two_halves(roof=0.5)
    group(2, [halves[0]], 1, "up")
    group(2, [-halves[1]], 2, "down")
    gmsh.model.mesh.generate(2)
    write("roof", "v41", "v22")


def write_cube() -> None:
    """The square of two halves, extruded into tetrahedra."""
    _, cut, halves = two_halves()
    made = geo.extrude([(2, half) for half in halves], 0, 0, 1, [1])
    geo.synchronize()
    (middle,) = set(gmsh.model.getAdjacencies(1, cut)[0]) - set(halves)
    group(3, [made[1][1], -made[7][1]], 1, "domain")
    group(2, [*halves, made[0][1], made[6][1]], 2, "walls")
    group(2, [middle], 3, "forwards")
    group(2, [-middle], 4, "backwards")
    gmsh.model.mesh.generate(3)
    write("cube", "v41_bin", "v40", "v22")


def write_crack(dim: int) -> None:
    """A unit box with a slit inside it, whose nodes Gmsh's Crack plugin has doubled."""
    gmsh.clear()
    occ = gmsh.model.occ
    if dim == 2:
        box = occ.addRectangle(0, 0, 0, 1, 1)
        slit = occ.addLine(occ.addPoint(0.2, 0.5, 0), occ.addPoint(0.8, 0.5, 0))
    else:
        box = occ.addBox(0, 0, 0, 1, 1, 1)
        slit = occ.addRectangle(0.2, 0.2, 0.5, 0.6, 0.6)
    _, (boxes, slits) = occ.fragment([(dim, box)], [(dim - 1, slit)])
    occ.synchronize()
    gmsh.model.mesh.setSize(gmsh.model.getEntities(0), 0.9)
    gmsh.model.mesh.setSize(gmsh.model.getBoundary(slits, False, False, True), 0.3)
    group(dim, [boxes[0][1]], 1, "domain")
    group(dim - 1, [slits[0][1]], 2, "slit")
    gmsh.model.mesh.generate(dim)
    gmsh.plugin.setNumber("Crack", "Dimension", dim - 1)
    gmsh.plugin.setNumber("Crack", "PhysicalGroup", 2)
    gmsh.plugin.run("Crack")
    write(f"crack_{dim}d", "v41")


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    gmsh.initialize()
    gmsh.option.setNumber("General.Verbosity", 1)
    write_rod()
    write_circle("arc", 2, tilt=0.5)
    write_circle("ring", 4, tilt=0)
    write_square()
    write_outlines()
    write_roof()
    write_cube()
    write_crack(2)
    write_crack(3)


if __name__ == "__main__":
    main()
