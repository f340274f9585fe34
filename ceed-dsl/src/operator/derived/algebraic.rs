//! What a preconditioner that works on one rank's matrix needs to know of an operator.

use ceed_dsl_codegen::signature::Role;

use crate::backend::sparse::Csr;
use crate::error::OperatorError;
use crate::form::Field;
use crate::operator::Composite;
use crate::{Basis, Halo, Restriction, Result, Rule, SparseMatrix, memory, sort};

/// The functions of degree 1 on the elements of a Lagrange space.
struct VertexFunctions<'a> {
    restriction: &'a Restriction,
    /// `[node][vertex]`
    values: Vec<f64>,
    /// The node at which each is largest.
    peaks: Vec<usize>,
}

impl Composite {
    /// The rows and columns of the whole `matrix` of this operator that are this rank's, ghosts included, or None if
    /// there is one rank. Collective.
    pub(crate) fn principal_submatrix(&self, matrix: &SparseMatrix) -> Result<Option<Csr>> {
        let Some(halo) = self.overlap.as_ref().map(|overlap| &overlap.input) else {
            return Ok(None);
        };
        let unsummed = || {
            let cpu = self.device().host_cpu();
            let mut sum = matrix.own().to_host()?.try_clone(&cpu)?;
            for term in &self.across {
                let (places, term) = (term.square_layer()?.own_entries()?, term.operator.assemble()?);
                let (term, mut rows) = (term.to_csr()?, memory::filled(sum.num_rows(), None)?);
                (0..places.len()).for_each(|row| places[row].into_iter().for_each(|place| rows[place] = Some(row)));
                sum = Csr::from_rows(&cpu, [sum.num_rows(), sum.num_cols], &|row, entries| {
                    sum.entries(row).for_each(|(column, value)| entries.add(column, value));
                    let Some(row) = rows[row] else { return };
                    for (column, value) in term.entries(row) {
                        places[column].inspect(|&column| entries.add(column, value));
                    }
                })?;
            }
            Result::<_>::Ok(sum)
        };
        let mut matrix = halo.ranks().agree(unsummed())?;
        sum_shared_entries(&mut matrix, halo)?;
        Ok(Some(matrix))
    }

    /// A small number for each entry of the input, which those of one component of one space share.
    pub(crate) fn components(&self) -> Result<Vec<u32>> {
        let (mut components, mut known) = (memory::zeroed(self.input_len())?, Vec::new());
        for restriction in self.own_inputs()?.iter().filter_map(|field| field.restriction.as_ref()) {
            for comp in 0..restriction.num_comp() {
                let key = (restriction.addressing().start, comp);
                let number = known.iter().position(|&other| other == key).unwrap_or(known.len());
                known.extend((number == known.len()).then_some(key));
                for elem in 0..restriction.num_elem() {
                    (0..restriction.elem_size())
                        .for_each(|node| components[restriction.index(elem, node, comp)] = number as u32);
                }
            }
        }
        Ok(components)
    }

    /// The square matrix whose columns are the functions of degree at most 1 in the input's spaces, each in the
    /// column of the entry at which it is largest. The other columns are empty.
    pub(crate) fn vertex_functions(&self) -> Result<Csr> {
        /// What a function leaves on a side that it does not touch is below this.
        const ROUNDING: f64 = 1e-12;
        let spaces: Vec<_> = self.own_inputs()?.into_iter().map(VertexFunctions::of).collect::<Result<_>>()?;
        // For each entry one space, element, node and component that it is.
        let mut places = memory::filled(self.input_len(), None)?;
        for (number, VertexFunctions { restriction, .. }) in spaces.iter().enumerate() {
            for elem in 0..restriction.num_elem() {
                for node in 0..restriction.elem_size() {
                    for comp in 0..restriction.num_comp() {
                        places[restriction.index(elem, node, comp)] =
                            Some([number, elem, node, comp].map(|n| n as u32));
                    }
                }
            }
        }
        Csr::from_rows(&self.device().host_cpu(), [places.len(); 2], &|row, entries| {
            let Some([space, elem, node, comp]) = places[row].map(|place| place.map(|n| n as usize)) else { return };
            let VertexFunctions { restriction, values, peaks } = &spaces[space];
            for (&peak, &value) in peaks.iter().zip(&values[node * peaks.len()..]).filter(|it| it.1.abs() > ROUNDING) {
                for (in_element, back) in restriction.turned_back(elem, node, comp) {
                    for (comp, forth) in restriction.turned(elem, peak, in_element) {
                        entries.add(restriction.index(elem, peak, comp), back * value * forth);
                    }
                }
            }
        })
    }

    /// The inputs of the parts, but for neighbours', with each restriction once.
    fn own_inputs(&self) -> Result<Vec<&Field>> {
        let mut fields: Vec<&Field> = Vec::new();
        let id = |field: &Field| field.restriction.as_ref().map(Restriction::id);
        for part in self.linear_parts_within_rank()? {
            for (_, field) in part.form().with_role(Role::Input).filter(|(_, field)| !field.is_outer) {
                fields.extend(fields.iter().all(|known| id(known) != id(field)).then_some(field));
            }
        }
        Ok(fields)
    }
}

impl<'a> VertexFunctions<'a> {
    fn of(field: &'a Field) -> Result<Self> {
        let restriction = field.restriction.as_ref().filter(|restriction| restriction.orients_no_nodes());
        let basis = field.basis.as_ref().map(|used| &used.basis);
        let lagrange = basis.and_then(|basis| Some((basis.rule().topology(), basis.degree()?, basis.nodes()?)));
        let (restriction, (topology, degree, nodes)) = restriction.zip(lagrange).ok_or_else(|| {
            let cause = "only Lagrange and discontinuous spaces have one; `Ilu::new` needs none";
            OperatorError::NoCoarseSpace { field: field.name.clone(), cause }
        })?;
        let len = restriction.elem_size();
        if degree <= 1 {
            let values = (0..len * len).map(|at| f64::from(at / len == at % len)).collect();
            return Ok(Self { restriction, values, peaks: (0..len).collect() });
        }
        let linear = Basis::lagrange(1, &Rule::unweighted(topology, nodes)?)?;
        let (values, count) = (linear.value_table().to_vec(), linear.num_nodes());
        let peak = |vertex: usize| {
            (0..len).fold(
                0,
                |best, node| if values[node * count + vertex] > values[best * count + vertex] { node } else { best },
            )
        };
        Ok(Self { restriction, peaks: (0..count).map(peak).collect(), values })
    }
}

/// Gives each entry whose row and column other ranks have too the sum of all their values there. Collective.
fn sum_shared_entries(matrix: &mut Csr, halo: &Halo) -> Result<()> {
    let (ranks, mut own) = (halo.ranks(), Vec::new());
    let mut list = || {
        for (row, row_number) in (0..matrix.num_rows()).filter_map(|row| Some((row, halo.number(row)?))) {
            memory::reserve(&mut own, matrix.row(row).0.len())?;
            own.extend((matrix.starts[row]..matrix.starts[row + 1]).filter_map(|at| {
                let column_number = halo.number(matrix.columns[at] as usize)?;
                Some([row_number, column_number, ranks.rank() as u64, at as u64, matrix.values[at].to_bits()])
            }));
        }
        Result::<_>::Ok(())
    };
    ranks.agree(list())?;
    // The values of a row meet on a rank that its number picks.
    let mut met = ranks.deliver(own.into_iter().map(|entry| ((entry[0] % ranks.size() as u64) as usize, entry)))?;
    [1, 0].into_iter().try_for_each(|key| sort::by_key(&mut met, |entry| entry[key]))?;
    for terms in met.chunk_by_mut(|a, b| a[..2] == b[..2]) {
        let sum: f64 = terms.iter().map(|term| f64::from_bits(term[4])).sum();
        terms.iter_mut().for_each(|term| term[4] = sum.to_bits());
    }
    let answers = met.into_iter().map(|[_, _, rank, at, sum]| (rank as usize, [at, sum]));
    ranks.deliver(answers)?.into_iter().for_each(|[at, sum]| matrix.values[at as usize] = f64::from_bits(sum));
    Ok(())
}
