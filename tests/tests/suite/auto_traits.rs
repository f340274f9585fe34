//! Programs rely on `Send` and `Sync`, which a new private field can take from a type unnoticed.

use std::fmt::Debug;

use ceed_dsl::*;

const fn crosses_threads<T: Send + Sync + Debug>() {}

macro_rules! cross_threads {
    ($($T:ty),* $(,)?) => {
        $(const _: () = crosses_threads::<$T>();)*
    };
}

cross_threads!(Device, Vector, Indices, Ranks, Halo, Error);
cross_threads!(Rule, Basis, Restriction, Points, Mesh, Region, Space, Place, Facet);
cross_threads!(Operator, Composite, SpaceOperator<()>, Store, State<f64>);
cross_threads!(SparseMatrix, Transfer, InverseMass, ElementBlockDiagonal);
cross_threads!(Dirichlet, NullSpace, Tie, Report, Eigenpairs, Potentials);
cross_threads!(Jacobi, Multigrid, Amg, AuxiliarySpace, Ilu, BlockPreconditioner, InnerSolver, Complexified<Multigrid>);
cross_threads!(PointLocator, Locations, Probes, MeshTransfer);
cross_threads!(Checkpoint, Restart, MatrixMarket, TimeSeries);
