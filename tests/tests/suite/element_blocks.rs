//! Element-block diagonals and block Jacobi, against the operator's own action.

use ceed_dsl::prelude::*;
use ceed_dsl::{ElementBlockDiagonal, Result};
use ceed_dsl_tests::{devices, on_ranks};

use crate::meshes::{assert_refusals, read};

/// It is not symmetric, and couples the components.
#[operator(input(u, space = a), output(v, space = b))]
fn reaction(
    #[position] x: SVector<2>,
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, 2>,
    #[interp(v)] v: &mut SVector<2>,
) {
    *v = (40.0 + x[0]) * u + SVector::from([u[1] + du[0][0], du[1][1]]);
}

#[operator(input(u, space = s), output(v, space = s))]
fn flux(
    #[interp(u)] u: SVector<2>,
    #[interp(u, outer)] outer: SVector<2>,
    #[normal] n: SVector<2>,
    #[interp(v)] v: &mut SVector<2>,
) {
    *v = (1.0 + 0.5 * n[0]) * u - (0.7 - 0.2 * n[1]) * outer;
}

fn in_cells(a: &Space, b: &Space, device: &Device) -> Result<Composite> {
    Ok(Reaction { a: a.clone(), b: b.clone() }.on(&a.mesh().cells(), device)?.into())
}

fn with_fluxes(space: &Space, device: &Device) -> Result<Composite> {
    in_cells(space, space, device)?.with(Flux { s: space.clone() }.on(&space.mesh().interior_facets(), device)?)
}

/// Takes a few blocks of one rank after another, and compares each with what the operator does to a vector that is
/// zero elsewhere. Jacobi must undo that. Collective.
fn check(operator: &Composite, ranks: &Ranks) -> Result<ElementBlockDiagonal> {
    let (device, len, blocks) = (operator.device(), operator.input_len(), operator.element_block_diagonal()?);
    let (values, jacobi) = (blocks.to_vec()?, Jacobi::element_block(blocks.clone())?);
    let (count, mut rest) = (blocks.unknowns().len(), &values[..]);
    let all: Vec<_> =
        blocks.unknowns().map(|unknowns| (unknowns, rest.split_off(..unknowns.len().pow(2)).unwrap())).collect();
    assert!(rest.is_empty());
    for (rank, third) in (0..ranks.size()).flat_map(|rank| (0..=3).map(move |third| (rank, third))) {
        let chosen = all.get(count.saturating_sub(1) * third / 3).filter(|_| rank == ranks.rank());
        let ((unknowns, entries), mut u) = (chosen.copied().unwrap_or_default(), vec![0.0; len]);
        unknowns.iter().for_each(|&index| u[index] = 1.0 + (index * index % 7) as f64);
        let result = operator.applied_to(&Vector::from_slice(device, &u)?)?;
        let mut undone = result.clone();
        jacobi.apply(&result, &mut undone)?;
        let (result, undone) = (result.to_vec()?, undone.to_vec()?);
        for (row, &index) in unknowns.iter().enumerate() {
            let product: f64 =
                entries.chunks(unknowns.len()).zip(unknowns).map(|(column, &at)| column[row] * u[at]).sum();
            assert!((product - result[index]).abs() < 1e-11, "{product} is not {}", result[index]);
            assert!((undone[index] - u[index]).abs() < 1e-9, "{} is not {}", undone[index], u[index]);
        }
    }
    Ok(blocks)
}

#[test]
fn joined_spaces_have_one_block_for_each_cell_of_a_mixed_mesh() -> Result<()> {
    let mesh = read("generated/plate_mixed_o1");
    let [a, b] = Space::joined([Space::discontinuous(&mesh, 1, 2)?, Space::discontinuous(&mesh, 0, 2)?])?;
    let device = Device::cpu();
    let sum = Composite::sum([(&a, &a), (&b, &b), (&b, &a)].map(|(from, to)| in_cells(from, to, &device)))?;
    let blocks = check(&sum, &mesh.ranks())?;
    assert_eq!(blocks.unknowns().len(), mesh.num_cells());
    assert!(blocks.unknowns().all(|unknowns| matches!(unknowns.len(), 8 | 10)));
    check(&in_cells(&b, &b, &device)?, &mesh.ranks()).map(drop)
}

#[test]
fn facet_terms_are_in_them_also_where_a_cell_is_its_own_neighbour() -> Result<()> {
    let strip = Mesh::unit_box(Topology::Quad, &[3, 1])?;
    let ring = strip.periodic_along(&[1])?;
    for (device, mesh) in devices().iter().flat_map(|device| [(device, &strip), (device, &ring)]) {
        check(&with_fluxes(&Space::discontinuous(mesh, 1, 2)?, device)?, &mesh.ranks())?;
    }
    let operator = with_fluxes(&Space::discontinuous(&ring, 2, 2)?, &Device::cpu())?;
    check(&operator.transpose()?, &ring.ranks()).map(drop)
}

#[test]
fn block_jacobi_solves_alike_on_several_ranks() -> Result<()> {
    let iterations = |mesh: &Mesh| -> Result<usize> {
        let device = Device::cpu_with_threads(1)?;
        let space = Space::discontinuous(mesh, 1, 2)?;
        let operator = with_fluxes(&space, &device)?;
        let jacobi = Jacobi::element_block(check(&operator, &mesh.ranks())?)?;
        let load = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [x, 1.0 - y])?)?;
        let mut u = Vector::zeros(&device, load.len())?;
        let found = Gmres::new(&operator).preconditioner(&jacobi).tolerance(1e-9).solve(&load, &mut u)?;
        let mut residual = operator.applied_to(&u)?;
        residual.axpy(-1.0, &load)?;
        assert!(residual.norm()? < 1e-7);
        Ok(found.iterations)
    };
    let whole = read("generated/plate_mixed_o1");
    let (expected, owners) = (iterations(&whole)?, Vec::from_iter((0..whole.num_cells()).map(|cell| cell % 2)));
    on_ranks(3, |ranks| assert_eq!(iterations(&whole.part(&ranks, &owners).unwrap()).unwrap(), expected));
    Ok(())
}

#[test]
fn cells_that_share_unknowns_are_refused() -> Result<()> {
    let mesh = Mesh::unit_box(Topology::Quad, &[2, 1])?;
    let refuse = |mesh: &Mesh| {
        let space = Space::new(mesh, 1, 2).unwrap();
        let operator = in_cells(&space, &space, &Device::cpu_with_threads(1).unwrap()).unwrap();
        assert_refusals([(operator.element_block_diagonal().err(), "share unknowns")]);
    };
    refuse(&mesh);
    on_ranks(2, |ranks| refuse(&mesh.part(&ranks, &[0, 1]).unwrap()));
    Ok(())
}
