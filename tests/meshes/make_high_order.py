"""Writes high-order/ with Gmsh's Python package."""

import json
from pathlib import Path

import gmsh

FOLDER = Path(__file__).parent / "high-order"
SHAPES = {
    "tri": "Triangle",
    "quad": "Quadrangle",
    "tet": "Tetrahedron",
    "hex": "Hexahedron",
}


def write_every_order(shape: str) -> None:
    """One straight cell of each order, side by side. That of order k has edges of length k."""
    gmsh.clear()
    dim = 2 if shape in ("tri", "quad") else 3
    entity = gmsh.model.addDiscreteEntity(dim)
    first = 1
    for order in range(1, 9):
        kind = gmsh.model.mesh.getElementType(SHAPES[shape], order)
        reference = gmsh.model.mesh.getElementProperties(kind)[4].reshape(-1, dim)
        unit = reference if shape in ("tri", "tet") else (reference + 1) / 2
        points = [[round(x * order) for x in point] + [0] * (3 - dim) for point in unit]
        tags = list(range(first, first + len(points)))
        coordinates = [c for x, y, z in points for c in (x + 10 * order, y, z)]
        gmsh.model.mesh.addNodes(dim, entity, tags, coordinates)
        gmsh.model.mesh.addElementsByType(entity, kind, [order], tags)
        first += len(points)
    gmsh.option.setNumber("Mesh.Binary", 0)
    gmsh.write(str(FOLDER / f"orders_1_to_8_{shape}.msh"))


def measure(dim: int, entity: int) -> float:
    """The size of an entity, from Gmsh's own Jacobians."""
    (kind,) = gmsh.model.mesh.getElementTypes(dim, entity)
    points, weights = gmsh.model.mesh.getIntegrationPoints(
        kind, "Gauss12" if dim == 3 else "Gauss20"
    )
    jacobians = gmsh.model.mesh.getJacobians(kind, points, entity)[1]
    return float((abs(jacobians).reshape(-1, len(weights)) @ weights).sum())


def write_sector(shape: str) -> dict[str, float]:
    """A quarter of a ring, or of a tube, at order 4, with groups of every dimension."""
    gmsh.clear()
    geo = gmsh.model.geo
    centre, a, b, c, d = (
        geo.addPoint(x, y, 0) for x, y in [(0, 0), (1, 0), (2, 0), (0, 2), (0, 1)]
    )
    curves = [
        geo.addLine(a, b),
        geo.addCircleArc(b, centre, c),
        geo.addLine(c, d),
        geo.addCircleArc(d, centre, a),
    ]
    surface = geo.addPlaneSurface([geo.addCurveLoop(curves)])
    for curve, nodes in zip(curves, [2, 4, 2, 4], strict=True):
        geo.mesh.setTransfiniteCurve(curve, nodes)
    geo.mesh.setTransfiniteSurface(surface)
    if shape in ("quad", "hex"):
        geo.mesh.setRecombine(2, surface)
    dim, body, outer = 2, surface, curves[1]
    if shape in ("tet", "hex"):
        made = geo.extrude([(2, surface)], 0, 0, 1, [2], recombine=shape == "hex")
        dim, body, outer = 3, made[1][1], made[3][1]
    geo.synchronize()
    gmsh.model.addPhysicalGroup(dim, [body], 1, "body")
    gmsh.model.addPhysicalGroup(dim - 1, [outer], 2, "outer")
    gmsh.model.addPhysicalGroup(0, [a], 3, "pin")
    gmsh.model.addPhysicalGroup(0, [centre], 4, "centre")
    if dim == 3:
        gmsh.model.addPhysicalGroup(1, [curves[1]], 5, "rim")
    gmsh.model.mesh.generate(dim)
    gmsh.model.mesh.setOrder(4)
    gmsh.option.setNumber("Mesh.Binary", 1)
    gmsh.write(str(FOLDER / f"sector_{shape}_o4.msh"))
    return {"body": measure(dim, body), "outer": measure(dim - 1, outer)}


def main() -> None:
    gmsh.initialize()
    gmsh.option.setNumber("General.Verbosity", 2)
    for shape in SHAPES:
        write_every_order(shape)
    measures = {shape: write_sector(shape) for shape in SHAPES}
    (FOLDER / "measures.json").write_text(json.dumps(measures, indent=1) + "\n")


if __name__ == "__main__":
    main()
