//! Pictures as VTU files with Lagrange cells, and series of them.

mod array;
mod cells;
mod draft;
mod files;
mod projection;
mod pvtu;
mod series;
mod stored;
mod xml;

use std::fmt;
use std::path::Path;

pub use series::TimeSeries;

use crate::qfunction::FieldValue;
use crate::{Mesh, Region, Result, Space, Vector};
use array::{Array, Source, Unknowns};
use stored::Stored;

/// Named values on a mesh, for ParaView: fields on spaces, values for each cell, and values that operators keep at
/// quadrature points. It needs the feature `vtu`.
///
/// Nothing is checked or copied until it is [written](Self::write), alone or into a [`TimeSeries`].
///
/// ```no_run
/// # use ceed_dsl::prelude::*;
/// # use ceed_dsl::{Picture, State};
/// #[derive(Clone, Copy, QValue)]
/// struct Plastic {
///     strain: SymMatrix<3>,
///     alpha: f64,
/// }
///
/// # fn show(mesh: &Mesh, space: &Space, u: &Vector, plastic: &State<Plastic>) -> ceed_dsl::Result<()> {
/// let (cells, state) = (mesh.cells(), plastic.vector()?);
/// Picture::new(mesh)
///     .field("displacement", space, u)
///     .cell_groups("material")
///     .cell_means("alpha", &cells, &state, |point: Plastic| point.alpha)
///     .projection("plastic strain", &cells, &state, 1, |point: Plastic| point.strain)
///     .write("bar.vtu")
/// # }
/// ```
///
/// Values of a tensor type are written as VTK expects them, with zeros in the directions that they lack:
///
/// | type | components |
/// |---|---|
/// | a vector of two, on a mesh with two coordinates | `x y z` |
/// | `SymMatrix` | `xx yy zz xy yz xz` |
/// | a square `SMatrix` | nine, row by row |
#[must_use = "a picture does nothing until it is written"]
pub struct Picture<'a> {
    mesh: &'a Mesh,
    arrays: Vec<Array<'a>>,
}

impl<'a> Picture<'a> {
    /// A picture of the mesh alone.
    pub fn new(mesh: &'a Mesh) -> Self {
        Self { mesh, arrays: Vec::new() }
    }

    /// Adds a function of any space. One that is constant in each cell becomes VTK's cell data.
    pub fn field(self, name: &str, space: &'a Space, values: &'a Vector) -> Self {
        self.with(Array::of_field(name, space, Unknowns::OnDevice(values)))
    }

    /// Adds a number or a tensor for each of this rank's cells, in the mesh's order.
    pub fn cell_values<T: FieldValue>(self, name: &str, values: &'a [T]) -> Self {
        let of_cell = |cell: usize, reals: &mut [f64]| values[cell].to_flat(|place, real| reals[place] = real);
        let source = Source::Cells { len: values.len(), of_cell: Box::new(of_cell) };
        let array = Array::new(name, T::EXTENTS, self.mesh, source);
        self.with(array)
    }

    /// Adds the tag of each cell's [group](Mesh::groups), which shows the materials. It is the lowest tag for a cell
    /// in several groups, and 0 for a cell in none.
    pub fn cell_groups(self, name: &str) -> Self {
        let array = Array::new(name, f64::EXTENTS, self.mesh, Source::Groups);
        self.with(array)
    }

    /// Adds the mean over each cell, by volume, of what `show` makes of the `values` at quadrature points.
    ///
    /// The vector is that of a [`Store`](crate::Store) or a [`State`](crate::State), or any other with a `T` at each
    /// point of `region`. `show` gives a number or a tensor, such as a member of a struct or the von Mises stress. Cells
    /// outside the region get NaN.
    pub fn cell_means<T: FieldValue, U: FieldValue>(
        self,
        name: &str,
        region: &Region,
        values: &'a Vector,
        show: impl Fn(T) -> U + 'a,
    ) -> Self {
        self.projection(name, region, values, 0, show)
    }

    /// Like [`cell_means`](Self::cell_means), with the polynomial of `degree` that fits best in each cell. It has the
    /// same mean, and it is exact for a function of the [discontinuous space](Space::discontinuous) of that degree.
    ///
    /// A degree that the points are too few for is refused.
    pub fn projection<T: FieldValue, U: FieldValue>(
        self,
        name: &str,
        region: &Region,
        values: &'a Vector,
        degree: usize,
        show: impl Fn(T) -> U + 'a,
    ) -> Self {
        let show = Box::new(move |stored: &[f64], shown: &mut [f64]| {
            show(T::from_flat(|place| stored[place])).to_flat(|place, real| shown[place] = real);
        });
        let stored = Stored { region: region.clone(), values, degree, num_stored: T::LEN, num_shown: U::LEN, show };
        let array = Array::new(name, U::EXTENTS, self.mesh, Source::Stored(stored));
        self.with(array)
    }

    /// Writes the files as [`Mesh::write_vtu`] does, one array at a time. Collective.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_files(path.as_ref())
    }

    fn of_fields(mesh: &'a Mesh, fields: &[(&str, &'a Space, &'a [f64])]) -> Self {
        let arrays = fields.iter().map(|&(name, space, values)| Array::of_field(name, space, Unknowns::OnHost(values)));
        Self { mesh, arrays: arrays.collect() }
    }

    fn with(mut self, array: Array<'a>) -> Self {
        self.arrays.push(array);
        self
    }
}

impl fmt::Debug for Picture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.arrays.iter().map(|array| &array.name).collect();
        f.debug_struct("Picture").field("mesh", self.mesh).field("arrays", &names).finish()
    }
}

impl Mesh {
    /// Writes the mesh for ParaView, with fields given as name, space and values. It needs the
    /// feature `vtu`. Collective.
    ///
    /// A [`Picture`] also takes vectors on a device, values for each cell and values at quadrature points.
    ///
    /// The cells have the highest degree among the fields and the geometry, so nothing is
    /// approximated but pyramids above degree 1, which become two tetrahedra on the same nodes. In 2D a
    /// field of two components gets a third of zeros, since VTK's vectors have three.
    ///
    /// On several ranks, or if `path` ends in `.pvtu`, each rank writes a piece beside it, and the
    /// file to open is `path` with the ending `.pvtu`.
    ///
    /// Each file is written under another name in its folder and then renamed, so a write that
    /// fails leaves the old picture as it was.
    ///
    /// ```no_run
    /// # use ceed_dsl::{Mesh, Space};
    /// let mesh = Mesh::read_gmsh("plate.msh")?;
    /// let space = Space::new(&mesh, 2, 1)?;
    /// let height = space.interpolate(|[_, y, _]| [y])?;
    /// mesh.write_vtu("plate.vtu", &[("height", &space, &height)])?;
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn write_vtu(&self, path: impl AsRef<Path>, fields: &[(&str, &Space, &[f64])]) -> Result<()> {
        Picture::of_fields(self, fields).write(path)
    }
}
