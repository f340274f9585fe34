//! The functions of every exported library. Their names and arguments never change.
//!
//! This one list gives the symbols, the header and the Fortran module. The comments are the header's.

/// Defines each function with the prefix, and lists them.
///
/// An array names its length after it, in brackets. A function calls the Rust one of its name, or the one after `=`.
#[doc(hidden)]
#[macro_export]
macro_rules! __define {
    ($prefix:ident; $(
        $(#[doc = $doc:literal])+
        fn $function:ident($($name:ident $([$len:ident])?: $type:ty),*) $(= $body:ident)?;
    )*) => {{
        use ::core::primitive::{f64, i8, i32, i64, usize};
        use ::std::option::Option;
        use ::std::string::String;
        use $crate::__private::*;

        #[unsafe(export_name = ::core::concat!(::core::stringify!($prefix), "_error_message"))]
        extern "C" fn message() -> *const ::core::ffi::c_char {
            error_message()
        }

        $(const _: () = {
            $(use $crate::__private::$body as $function;)?

            #[unsafe(export_name = ::core::concat!(::core::stringify!($prefix), "_", ::core::stringify!($function)))]
            unsafe extern "C" fn call($($name: <$type as Argument>::Raw $(, $len: i64)?),*) -> i32 {
                guard(::core::concat!(::core::stringify!($prefix), "_", ::core::stringify!($function)), &mut || {
                    $function($({
                        let place = Place { library: &LIBRARY, name: ::core::stringify!($name), len: 0 $(+ $len)? };
                        // SAFETY: the header states what the application must pass.
                        unsafe { <$type as Argument>::new($name, place) }?
                    }),*)
                })
            }
        };)*

        &[$(Function {
            name: ::core::stringify!($function),
            doc: &[$($doc),*],
            arguments: &[$(
                (::core::stringify!($name), <$type as Argument>::TYPE) $(, (::core::stringify!($len), <i64 as Argument>::TYPE))?
            ),*],
        }),*]
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __functions {
    ($prefix:ident) => {$crate::__define! {
        $prefix;

        /// Opens "cpu", "cuda", "cuda:N", "hip" or "hip:N". "auto" is what CEED_DSL_DEVICE names, or else the first GPU,
        /// or else the CPU. The CPU has a thread for each core.
        fn device_create(name: String, device: New<Device>);
        /// The CPU with so many threads. With 1, work runs on the caller, which suits a rank on each core.
        fn device_create_cpu(num_threads: usize, device: New<Device>);
        /// The same GPU with all its work on a cudaStream_t or hipStream_t. That must be one of this GPU's, on NVIDIA in
        /// its primary context, and must outlive the new device and all operators on it.
        fn device_create_on_stream(gpu: Handle<Device>, stream: Stream, device: New<Device>);
        /// The same device, on which operators give the same bits in every run.
        fn device_create_deterministic(original: Handle<Device>, device: New<Device>);
        /// One of the KIND constants.
        fn device_get_kind(device: Handle<Device>, kind: Size);
        /// Waits for the device's work, and reports a fault in it.
        fn device_synchronize(device: Handle<Device>);
        /// Destroys a device.
        fn device_destroy(device: Old<Device>) = destroy;

        /// A quadrature rule. All bases of an operator have the same one.
        fn rule_create(topology: Topology, quadrature: RuleKind, n: usize, rule: New<Rule>);
        /// A rule from its reference points, [point][direction], and its weights.
        fn rule_create_from_points(
            topology: Topology, points[points_len]: Input<f64>, weights[weights_len]: Input<f64>, rule: New<Rule>
        );
        /// The number of a rule's points.
        fn rule_get_num_points(rule: Handle<Rule>, num_points: Size);
        /// A rule's reference points, [point][direction].
        fn rule_get_points(rule: Handle<Rule>, points[points_len]: Output<f64>);
        /// Destroys a rule.
        fn rule_destroy(rule: Old<Rule>) = destroy;

        /// A basis on a rule. Lagrange nodes are Gauss-Lobatto on each edge, and come with the first direction fastest.
        fn basis_create(rule: Handle<Rule>, family: Family, degree: usize, basis: New<Basis>);
        /// A basis from its reference values and derivatives, which are for each family:
        /// Lagrange: [point][node], and gradients [direction][point][node];
        /// Raviart-Thomas: [direction][point][node], and divergences [point][node];
        /// Nedelec: [direction][point][node], and curls in the same layout, or [point][node] in 2D.
        fn basis_create_from_tables(
            rule: Handle<Rule>, family: Family, values[values_len]: Input<f64>,
            derivatives[derivatives_len]: Input<f64>, basis: New<Basis>
        );
        /// The number of a basis's functions.
        fn basis_get_num_nodes(basis: Handle<Basis>, num_nodes: Size);
        /// The reference coordinates of a Lagrange basis's nodes, [node][direction].
        fn basis_get_nodes(basis: Handle<Basis>, nodes[nodes_len]: Output<f64>);
        /// Destroys a basis.
        fn basis_destroy(basis: Old<Basis>) = destroy;

        /// A field of num_comp components at each of num_nodes nodes. offsets[element][i] are numbers of nodes, in the
        /// order of the basis, and not multiplied by anything.
        fn restriction_create(
            elem_size: usize, num_comp: usize, num_nodes: usize, components: Components,
            offsets[offsets_len]: Input<i32>, restriction: New<Restriction>
        );
        /// Component c of node i of element e lies at i * strides[0] + c * strides[1] + e * strides[2], of l_size entries.
        fn restriction_create_strided(
            num_elem: usize, elem_size: usize, num_comp: usize, strides[strides_len]: Input<i64>, l_size: usize,
            restriction: New<Restriction>
        );
        /// The same field, from entry start on in a vector of l_size entries, as in a mixed problem.
        fn restriction_create_within(
            original: Handle<Restriction>, start: usize, l_size: usize, restriction: New<Restriction>
        );
        /// The same field with each value times signs[element][i], which is 1 or -1.
        fn restriction_create_oriented(
            original: Handle<Restriction>, signs[signs_len]: Input<i8>, restriction: New<Restriction>
        );
        /// The same field with values i - 1, i and i + 1 combined by tridiagonal[element][i][3].
        fn restriction_create_curl_oriented(
            original: Handle<Restriction>, tridiagonal[tridiagonal_len]: Input<i8>, restriction: New<Restriction>
        );
        /// Destroys a restriction.
        fn restriction_destroy(restriction: Old<Restriction>) = destroy;

        /// Starts a mesh from its nodes' coordinates, [node][space_dim]. It is checked when it is first used.
        fn mesh_create(space_dim: usize, coordinates[coordinates_len]: Input<f64>, mesh: New<Mesh>);
        /// Adds elements, [element][elem_size], with their nodes in Gmsh's order. Those of the highest dimension are the
        /// cells. Others need a group, which for cells may be NULL or "". A group may have no elements.
        fn mesh_add_elements(
            mesh: Handle<Mesh>, topology: Topology, elem_size: usize, nodes[nodes_len]: Input<i32>, group: Option<String>
        );
        /// Destroys a mesh.
        fn mesh_destroy(mesh: Old<Mesh>) = destroy;

        /// Numbers the unknowns of a family of elements on a mesh. Its vectors are [node][num_comp].
        fn space_create(mesh: Handle<Mesh>, family: Family, degree: usize, num_comp: usize, space: New<Space>);
        /// Chooses the rule for the operators that are given the space from now on.
        fn space_set_quadrature(space: Handle<Space>, quadrature: RuleKind, n: usize);
        /// Puts up to 6 spaces of one mesh into one vector, one after another. Do it before operators are given them.
        fn space_join(spaces[spaces_len]: Handles<Space>);
        /// The number of a space's nodes, where its first unknown lies in a vector, and the length of that vector.
        fn space_get_sizes(space: Handle<Space>, num_nodes: Size, first_dof: Size, num_dofs: Size);
        /// The coordinates of a space's nodes, [node][space_dim].
        fn space_get_positions(space: Handle<Space>, positions[positions_len]: Output<f64>);
        /// Sets marks[dof] to 1 for the unknowns on a region, or on its group of that name. The other marks stay.
        fn space_mark_dofs(space: Handle<Space>, region: RegionKind, group: Option<String>, marks[marks_len]: Output<i32>);
        /// Finds the application's number for each node of a Lagrange or discontinuous space, as numbers[node].
        /// The application lists each cell's nodes in any order, as cell_numbers[cell][i] and cell_positions[cell][i][space_dim].
        /// Cells come shape by shape, in the order in which they were added. The numbers may be global, or negative.
        fn space_match_nodes(
            space: Handle<Space>, cell_numbers[cell_numbers_len]: Input<i64>,
            cell_positions[cell_positions_len]: Input<f64>, numbers[numbers_len]: Output<i64>
        );
        /// Destroys a space.
        fn space_destroy(space: Old<Space>) = destroy;

        /// An exported operator with no bindings yet. The checksum is its CHECKSUM constant.
        fn operator_create(device: Handle<Device>, name: String, checksum: i64, op: New<Operator>);
        /// Binds a restriction.
        fn operator_set_restriction(op: Handle<Operator>, name: String, restriction: Handle<Restriction>);
        /// Binds a basis.
        fn operator_set_basis(op: Handle<Operator>, name: String, basis: Handle<Basis>);
        /// Binds a space.
        fn operator_set_space(op: Handle<Operator>, name: String, space: Handle<Space>);
        /// Copies the values of a data field, of the coordinates or of a state.
        fn operator_set_vector(op: Handle<Operator>, name: String, memory: Memory, values[values_len]: Input<f64>);
        /// Has a data field with a restriction or a space, or the coordinates, read in place. The operator, its Jacobians
        /// and its transposes see later changes, and the array must outlive their work.
        fn operator_borrow_vector(op: Handle<Operator>, name: String, memory: Memory, values[values_len]: Input<f64>);
        /// Sets a real parameter, or one member of it, such as "material.mu". A matrix comes row by row.
        fn operator_set_reals(op: Handle<Operator>, name: String, values[values_len]: Input<f64>);
        /// Sets a parameter or a member that is an integer, a bool, or the place of an enum's variant.
        fn operator_set_integers(op: Handle<Operator>, name: String, values[values_len]: Input<i64>);
        /// Says where an operator on spaces integrates: on a whole region if group is NULL or "", or else on that group.
        fn operator_set_region(op: Handle<Operator>, mesh: Handle<Mesh>, region: RegionKind, group: Option<String>);
        /// Has an operator with the cells' restrictions integrate over facets. A side is a cell and then its num_corners
        /// corners on the facet, numbered like the nodes of degree 1. A boundary facet has one side. Others have two,
        /// whose corners match point for point.
        fn operator_add_facets(op: Handle<Operator>, kind: FacetKind, num_corners: usize, sides[sides_len]: Input<i32>);
        /// Checks the bindings and compiles the operator. The first use after any change does that too. Call it after
        /// moving borrowed coordinates, to have them checked.
        fn operator_set_up(op: Handle<Operator>);
        /// The lengths of the input and the output.
        fn operator_get_sizes(op: Handle<Operator>, input_len: Size, output_len: Size);
        /// output = A(input). On a GPU's memory it returns before the work has run. An empty array may be NULL.
        fn operator_apply(op: Handle<Operator>, memory: Memory, input[input_len]: Input<f64>, output[output_len]: Output<f64>);
        /// output += A(input)
        fn operator_apply_add(
            op: Handle<Operator>, memory: Memory, input[input_len]: Input<f64>, output[output_len]: Output<f64>
        );
        /// Replaces each state by what the function makes of it at input, the converged solution of a step.
        fn operator_commit(op: Handle<Operator>, memory: Memory, input[input_len]: Input<f64>);
        /// The length of a data field, the coordinates, a store or a state.
        fn operator_get_vector_len(op: Handle<Operator>, name: String, len: Size);
        /// Copies such a vector out. Values at the points are [element][point][component].
        fn operator_get_vector(op: Handle<Operator>, name: String, memory: Memory, values[values_len]: Output<f64>);
        /// The sum of two operators, either of which may be a sum. It follows later changes to their bindings.
        fn operator_create_sum(first: Handle<Operator>, second: Handle<Operator>, sum: New<Operator>);
        /// The exact Jacobian at input, as a linear operator. It keeps the input and the bindings as they are now.
        fn operator_create_jacobian(
            op: Handle<Operator>, memory: Memory, input[input_len]: Input<f64>, jacobian: New<Operator>
        );
        /// The transpose of a linear operator. It keeps the bindings as they are now.
        fn operator_create_transpose(op: Handle<Operator>, transpose: New<Operator>);
        /// The diagonal of a linear operator's matrix.
        fn operator_get_diagonal(op: Handle<Operator>, memory: Memory, diagonal[diagonal_len]: Output<f64>);
        /// The blocks that couple the components of each node, [node][row][column].
        fn operator_get_point_block_diagonal(op: Handle<Operator>, memory: Memory, blocks[blocks_len]: Output<f64>);
        /// The number of entries of a linear operator's matrix in coordinate form.
        fn operator_get_coo_len(op: Handle<Operator>, len: Size);
        /// The row and the column of each entry. Entries at one place are to be summed. The pattern depends only on the
        /// restrictions or spaces, so all Jacobians of an operator have the same.
        fn operator_get_coo_pattern_32(op: Handle<Operator>, rows[rows_len]: Output<i32>, cols[cols_len]: Output<i32>)
            = operator_get_coo_pattern;
        /// The same with indices of 64 bits.
        fn operator_get_coo_pattern_64(op: Handle<Operator>, rows[rows_len]: Output<i64>, cols[cols_len]: Output<i64>)
            = operator_get_coo_pattern;
        /// The value of each entry of that pattern.
        fn operator_get_coo_values(op: Handle<Operator>, memory: Memory, values[values_len]: Output<f64>);
        /// Destroys an operator.
        fn operator_destroy(op: Old<Operator>) = destroy;
    }};
}
