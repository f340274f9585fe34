"""Writes high-order/ with Gmsh's Python package."""

import json
from math import pi
from pathlib import Path

import gmsh

FOLDER = Path(__file__).parent / "high-order"
SHAPES = {
    "tri": "Triangle",
    "quad": "Quadrangle",
    "tet": "Tetrahedron",
    "hex": "Hexahedron",
    "prism": "Prism",
    "pyramid": "Pyramid",
}


def on_unit_lattice(shape: str, order: int) -> list[list[float]]:
    """Gmsh's reference nodes, moved so that the edges along the axes have length 1."""
    kind = gmsh.model.mesh.getElementType(SHAPES[shape], order)
    _, dim, _, _, nodes, _ = gmsh.model.mesh.getElementProperties(kind)
    points = nodes.reshape(-1, dim).tolist()
    if shape == "prism":
        return [[x, y, (z + 1) / 2] for x, y, z in points]
    if shape == "pyramid":
        return [[(x + 1 - z) / 2, (y + 1 - z) / 2, z] for x, y, z in points]
    if shape in ("quad", "hex"):
        return [[(x + 1) / 2 for x in point] for point in points]
    return list(points)


def write_every_order(shape: str) -> None:
    """One straight cell of each order, side by side. That of order k has edges of length k."""
    gmsh.clear()
    dim = 2 if shape in ("tri", "quad") else 3
    entity = gmsh.model.addDiscreteEntity(dim)
    first = 1
    for order in range(1, 9):
        kind = gmsh.model.mesh.getElementType(SHAPES[shape], order)
        unit = on_unit_lattice(shape, order)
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
    total = 0.0
    for kind in gmsh.model.mesh.getElementTypes(dim, entity):
        points, weights = gmsh.model.mesh.getIntegrationPoints(
            kind, "Gauss12" if dim == 3 else "Gauss20"
        )
        jacobians = gmsh.model.mesh.getJacobians(kind, points, entity)[1]
        total += float((abs(jacobians).reshape(-1, len(weights)) @ weights).sum())
    return total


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


def write_hybrid(name: str, order: int, version: float) -> dict[str, float]:
    """A tenth of a tube, of hexahedra and prisms below, and pyramids and tetrahedra above."""
    gmsh.clear()
    geo = gmsh.model.geo
    rims = [geo.addPoint(radius, 0, 0, 2) for radius in (1, 1.5, 2)]
    turn = (0, 0, 0, 0, 0, 1, pi / 5)
    lower, tops, outer = [], [], []
    for ring in range(2):
        line = geo.addLine(rims[ring], rims[ring + 1])
        geo.mesh.setTransfiniteCurve(line, 2)
        base = geo.revolve([(1, line)], *turn, [2], recombine=ring == 0)[1]
        made = geo.extrude([base], 0, 0, 0.5, [1], recombine=True)
        tops.append(made[0])
        lower.append(made[1][1])
        outer = [made[3][1]]
    upper = [tag for dim, tag in geo.extrude(tops, 0, 0, 1) if dim == 3]
    geo.synchronize()
    gmsh.model.addPhysicalGroup(3, lower + upper, 1, "body")
    gmsh.model.addPhysicalGroup(2, outer, 2, "outer")
    gmsh.model.addPhysicalGroup(2, [tag for _, tag in tops], 3, "middle")
    gmsh.model.addPhysicalGroup(1, [line], 4, "spoke")
    gmsh.model.addPhysicalGroup(0, [rims[0]], 5, "pin")
    gmsh.model.addPhysicalGroup(3, upper, 6, "upper")
    gmsh.option.setNumber("Mesh.SecondOrderIncomplete", "incomplete" in name)
    gmsh.model.mesh.generate(3)
    gmsh.model.mesh.setOrder(order)
    gmsh.option.setNumber("Mesh.Binary", order > 2)
    gmsh.option.setNumber("Mesh.MshFileVersion", version)
    gmsh.write(str(FOLDER / f"{name}.msh"))
    body = sum(measure(3, volume) for volume in lower + upper)
    return {"body": body, "outer": measure(2, outer[0])}


def main() -> None:
    gmsh.initialize()
    gmsh.option.setNumber("General.Verbosity", 2)
    # Gmsh reports that prisms above order 2 lack a table, which meshing does not need.
    gmsh.option.setNumber("General.AbortOnError", 0)
    for shape in SHAPES:
        write_every_order(shape)
    measures = {f"sector_{shape}_o4": write_sector(shape) for shape in list(SHAPES)[:4]}
    for name, order, version in [
        ("hybrid_o4", 4, 4.1),
        ("hybrid_o2_v22", 2, 2.2),
        ("hybrid_o2_incomplete", 2, 4.1),
    ]:
        measures[name] = write_hybrid(name, order, version)
    (FOLDER / "measures.json").write_text(json.dumps(measures, indent=1) + "\n")


if __name__ == "__main__":
    main()
