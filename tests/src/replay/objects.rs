//! The library's bases, restrictions and points for those of a case.

use anyhow::{Context, Result, bail, ensure};
use ceed_dsl::{Basis, Components, Points, Restriction, Rule, Strides, Topology};

use super::schema::Part;

pub fn basis(part: &Part, space: &str) -> Result<Basis> {
    let basis = part.space(space)?.basis()?;
    if basis.tensor {
        let rule = match basis.quadrature.as_str() {
            "gauss" => Rule::gauss(basis.dim, basis.q)?,
            "lobatto" => Rule::lobatto(basis.dim, basis.q)?,
            other => bail!("a tensor basis has the quadrature `gauss` or `lobatto`, not `{other}`"),
        };
        return Ok(Basis::lagrange(basis.degree, &rule)?);
    }
    let topology = match basis.topology.as_str() {
        "line" => Topology::Line,
        "quad" => Topology::Quad,
        "hex" => Topology::Hex,
        "triangle" => Topology::Triangle,
        "tet" => Topology::Tet,
        other => bail!("`{other}` is no topology"),
    };
    let from_tables = match basis.family.as_str() {
        "h1" => Basis::h1_from_tables,
        "hdiv" => Basis::hdiv_from_tables,
        "hcurl" => Basis::hcurl_from_tables,
        other => bail!("`{other}` is no family of bases"),
    };
    let rule = Rule::from_points(topology, &basis.points, &basis.weights)?;
    Ok(from_tables(&rule, &basis.interp, &basis.derivative)?)
}

pub fn restriction(part: &Part, space: &str) -> Result<Restriction> {
    let space = part.space(space)?;
    let (given, num_comp) = (space.restriction()?, space.components);
    let (node, comp) = (given.node_stride, given.comp_stride);
    if given.kind == "strided" {
        let strides = Strides { node, comp, elem: given.elem_stride };
        return Ok(Restriction::strided(part.num_elem, given.elem_size, num_comp, strides, given.l_size)?);
    }
    let components = match (node, comp) {
        _ if node == num_comp && (comp == 1 || num_comp == 1) => Components::Interleaved,
        (1, _) if comp == given.num_nodes => Components::Blocked,
        _ => bail!("the strides {node} and {comp} are neither interleaved nor blocked"),
    };
    let plain = Restriction::from_offsets(given.elem_size, num_comp, given.num_nodes, components, &given.offsets)?
        .within(0, given.l_size)?;
    ensure!(
        plain.num_elem() == part.num_elem,
        "the offsets have {} elements, but the part has {}",
        plain.num_elem(),
        part.num_elem
    );
    Ok(match given.kind.as_str() {
        "offsets" => plain,
        "oriented" => plain.oriented(&given.signs)?,
        "tridiagonal" => plain.curl_oriented(&given.tridiagonal)?,
        other => bail!("`{other}` is no type of restriction"),
    })
}

pub fn points(part: &Part) -> Result<Option<Points>> {
    let Some(given) = &part.points else {
        return Ok(None);
    };
    ensure!(given.ids.len() == given.num_points, "{} points have {} ids", given.num_points, given.ids.len());
    ensure!(
        given.starts.len().checked_sub(1) == Some(part.num_elem),
        "{} elements have {} `starts`",
        part.num_elem,
        given.starts.len()
    );
    let mut elements = vec![u32::MAX; given.num_points];
    for (ends, elem) in given.starts.windows(2).zip(0..) {
        for &id in given.ids.get(ends[0]..ends[1]).context("the points' `starts` do not fit their `ids`")? {
            *elements.get_mut(id).with_context(|| format!("there is no point {id}"))? = elem;
        }
    }
    let points = Points::new(part.space("u")?.basis()?.dim, part.num_elem, &elements, &given.coords)?;
    Ok(Some(match &given.weights {
        Some(weights) => points.with_weights(weights)?,
        None => points,
    }))
}
