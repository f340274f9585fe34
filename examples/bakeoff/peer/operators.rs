//! Builds a case's operator in libCEED.

use std::ffi::{CStr, c_int};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use ceed_dsl::Basis;
use ceed_dsl_examples::room_for;

use super::api::{
    COPY_VALUES, EVAL_GRAD, EVAL_NONE, EVAL_WEIGHT, GAUSS, GAUSS_LOBATTO, Handle, MEM_HOST, Owned, TOPOLOGY_TET,
};
use super::qfunctions::QFunctions;
use super::{Backend, PeerOperator};
use crate::case::{Case, Numbering};
use crate::problem::{Other, Problem};

/// A qfunction's field: its name, restriction, basis and vector.
type Field = (&'static CStr, Handle, Handle, Handle);

impl Backend {
    pub(super) fn build(&self, case: &Case) -> Result<PeerOperator<'_>> {
        let (api, problem) = (self.api, case.problem);
        let (active, no_basis) = (api.CEED_VECTOR_ACTIVE, api.CEED_BASIS_NONE);
        let own = (problem == Problem::Other(Other::NeoHookean)).then(QFunctions::compile).transpose()?;
        let [setup, apply] = match &own {
            Some(own) => self.neo_hookean(own, problem.stored_len())?,
            None => self.gallery_pair(problem)?,
        };
        let [from, to] = if problem.is_mass() { [c"u", c"v"] } else { [c"du", c"dv"] };

        let (qdata, points) = (self.vector(case.stored_len())?, self.points(case, problem.stored_len())?);
        let (vertices, map) = (self.restriction(case, &case.vertices, 3)?, self.basis(case, 1, 3)?);
        let dofs = self.restriction(case, &case.nodes, problem.num_comp())?;
        let shape = self.basis(case, case.degree, problem.num_comp())?;
        let state = own.as_ref().map(|_| self.upload(&case.state)).transpose()?;
        let mut setup_fields = vec![
            (c"dx", vertices.0, map.0, active),
            (c"weights", api.CEED_ELEMRESTRICTION_NONE, map.0, api.CEED_VECTOR_NONE),
            (c"qdata", points.0, no_basis, active),
        ];
        setup_fields.extend(state.iter().map(|state| (c"state", dofs.0, shape.0, state.0)));
        self.apply(&self.operator(case, &setup, &setup_fields)?, &self.upload(&case.coordinates)?, &qdata)?;

        let fields =
            [(from, dofs.0, shape.0, active), (c"qdata", points.0, no_basis, qdata.0), (to, dofs.0, shape.0, active)];
        Ok(PeerOperator {
            backend: self,
            operator: self.operator(case, &apply, &fields)?,
            input: self.upload(&case.input)?,
            output: self.vector(case.dofs())?,
            len: case.dofs(),
            _qfunctions: own,
        })
    }

    /// The qfunctions that store the geometry and that apply the operator.
    fn gallery_pair(&self, problem: Problem) -> Result<[Owned; 2]> {
        let [setup, apply] = match (problem.is_mass(), problem.num_comp()) {
            (true, 1) => [c"Mass3DBuild", c"MassApply"],
            (true, _) => [c"Mass3DBuild", c"Vector3MassApply"],
            (false, 1) => [c"Poisson3DBuild", c"Poisson3DApply"],
            (false, _) => [c"Poisson3DBuild", c"Vector3Poisson3DApply"],
        };
        let named = |name: &CStr| create!(self, CeedQFunctionCreateInteriorByName(name.as_ptr()), CeedQFunctionDestroy);
        Ok([named(setup)?, named(apply)?])
    }

    fn neo_hookean(&self, own: &QFunctions, stored_len: usize) -> Result<[Owned; 2]> {
        type Argument = (&'static CStr, i32, c_int);
        let make = |name, inputs: &[Argument], (output, size, mode): Argument| -> Result<Owned> {
            let (function, place) = own.get(name)?;
            let qfunction =
                create!(self, CeedQFunctionCreateInterior(1, function, place.as_ptr()), CeedQFunctionDestroy)?;
            for &(input, size, mode) in inputs {
                call!(self, CeedQFunctionAddInput(qfunction.0, input.as_ptr(), size, mode))?;
            }
            call!(self, CeedQFunctionAddOutput(qfunction.0, output.as_ptr(), size, mode))?;
            Ok(qfunction)
        };
        let (gradient, qdata) = (|name| (name, 9, EVAL_GRAD), (c"qdata", stored_len as i32, EVAL_NONE));
        Ok([
            make("NeoHookeanSetup", &[gradient(c"dx"), (c"weights", 1, EVAL_WEIGHT), gradient(c"state")], qdata)?,
            make("NeoHookeanApply", &[gradient(c"du"), qdata], gradient(c"dv"))?,
        ])
    }

    /// The restriction of `num_comp` reals at each point, in the layout that the backend likes best.
    fn points(&self, case: &Case, num_comp: usize) -> Result<Owned> {
        let total = case.num_elem * case.num_points();
        let len = total * num_comp;
        ensure!(len <= i32::MAX as usize, "libCEED's 32-bit strides cannot reach {len} stored reals");
        let [elems, points, comps] = [case.num_elem, case.num_points(), num_comp].map(|n| n as i32);
        if !case.problem.is_at_points() {
            let strides = self.api.CEED_STRIDES_BACKEND;
            return create!(
                self,
                CeedElemRestrictionCreateStrided(elems, points, comps, len as isize, strides),
                CeedElemRestrictionDestroy
            );
        }
        // Where in this array each element's points start, and then the points.
        let mut offsets = room_for(case.num_elem + 1 + total)?;
        offsets.extend((0..=elems).map(|elem| (elems + 1 + elem * points) as u32));
        offsets.extend(0..total as u32);
        create!(
            self,
            CeedElemRestrictionCreateAtPoints(
                elems,
                total as i32,
                comps,
                len as isize,
                MEM_HOST,
                COPY_VALUES,
                offsets.as_ptr()
            ),
            CeedElemRestrictionDestroy
        )
    }

    /// With blocked components.
    fn restriction(&self, case: &Case, nodes: &Numbering, num_comp: usize) -> Result<Owned> {
        let (len, offsets) = ((num_comp * nodes.num_nodes) as isize, nodes.offsets.as_ptr());
        let [elems, size, comps, stride] =
            [case.num_elem, nodes.elem_size, num_comp, nodes.num_nodes].map(|n| n as i32);
        create!(
            self,
            CeedElemRestrictionCreate(elems, size, comps, stride, len, MEM_HOST, COPY_VALUES, offsets),
            CeedElemRestrictionDestroy
        )
    }

    fn basis(&self, case: &Case, degree: usize, num_comp: usize) -> Result<Owned> {
        let (rule, comps) = (case.shape.rule(), num_comp as i32);
        if rule.topology().is_tensor() {
            let (p, q) = (degree as i32 + 1, case.problem.points_1d(case.degree) as i32);
            let kind = if case.problem.is_collocated() { GAUSS_LOBATTO } else { GAUSS };
            return create!(self, CeedBasisCreateTensorH1Lagrange(3, comps, p, q, kind), CeedBasisDestroy);
        }
        // libCEED has no simplex bases of its own.
        let ours = Basis::lagrange(degree, rule)?;
        let [values, slopes, weights] =
            [ours.value_table(), ours.derivative_table(), rule.weights()].map(<[f64]>::as_ptr);
        let (nodes, points) = (ours.num_nodes() as i32, rule.num_points() as i32);
        create!(
            self,
            CeedBasisCreateH1(TOPOLOGY_TET, comps, nodes, points, values, slopes, null(), weights),
            CeedBasisDestroy
        )
    }

    fn operator(&self, case: &Case, qfunction: &Owned, fields: &[Field]) -> Result<Owned> {
        let none = self.api.CEED_QFUNCTION_NONE;
        let operator = match case.problem.is_at_points() {
            false => create!(self, CeedOperatorCreate(qfunction.0, none, none), CeedOperatorDestroy)?,
            true => create!(self, CeedOperatorCreateAtPoints(qfunction.0, none, none), CeedOperatorDestroy)?,
        };
        for &(name, restriction, basis, vector) in fields {
            call!(self, CeedOperatorSetField(operator.0, name.as_ptr(), restriction, basis, vector))?;
        }
        if case.problem.is_at_points() {
            let (points, coordinates) = (self.points(case, 3)?, self.upload(&case.points)?);
            call!(self, CeedOperatorAtPointsSetPoints(operator.0, points.0, coordinates.0))?;
        }
        Ok(operator)
    }
}
