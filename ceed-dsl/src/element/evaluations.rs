//! What each evaluation is: a sum of partial derivatives, and a map to physical space.

use ceed_dsl_codegen::signature::Evaluation;

/// The space that an element conforms to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sobolev {
    H1,
    Hdiv,
    Hcurl,
    /// Densities, which have no derivative. Other discontinuous elements are those of H1 in each cell.
    L2,
}

/// How a value goes from reference to physical space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Map {
    Identity,
    /// By the transposed inverse of `J`.
    Covariant,
    /// By `J` over its determinant.
    Contravariant,
    /// By one over the determinant.
    Density,
}

/// A derivative in reference space of one component of a shape function. A scalar has only component 0.
#[derive(Clone, Copy)]
pub(crate) struct Partial {
    pub component: usize,
    /// How often it is differentiated along each direction.
    pub orders: [usize; 3],
}

/// What an evaluation means in one space.
pub(crate) struct Formula {
    /// For each entry of the result, the partial derivatives that it sums, with their signs.
    pub entries: Vec<Vec<(i8, Partial)>>,
    /// For the gradient of a mapped vector, that of the vector.
    pub map: Map,
}

impl Sobolev {
    /// None if the space has no such evaluation.
    pub fn formula(self, evaluation: Evaluation, dim: usize) -> Option<Formula> {
        let partial = |component: usize, directions: &[usize]| {
            let orders = [0, 1, 2].map(|k| directions.iter().filter(|&&direction| direction == k).count());
            Partial { component, orders }
        };
        let vector = || (0..dim).map(|k| vec![(1, partial(k, &[]))]).collect();
        let rotation = |a: usize, b: usize| vec![(1, partial(b, &[a])), (-1, partial(a, &[b]))];
        let vector_gradient = || (0..dim * dim).map(|n| vec![(1, partial(n / dim, &[n % dim]))]).collect();
        let (entries, map) = match (self, evaluation) {
            (Self::H1, Evaluation::Interp) => (vec![vec![(1, partial(0, &[]))]], Map::Identity),
            (Self::H1, Evaluation::Grad) => ((0..dim).map(|k| vec![(1, partial(0, &[k]))]).collect(), Map::Covariant),
            (Self::H1, Evaluation::Hessian) => {
                let mixed = [[1, 2], [0, 2], [0, 1]].into_iter().filter(|&[_, l]| l < dim);
                let in_voigt_order = (0..dim).map(|k| [k, k]).chain(mixed);
                (in_voigt_order.map(|directions| vec![(1, partial(0, &directions))]).collect(), Map::Covariant)
            }
            (Self::Hdiv, Evaluation::Grad) => (vector_gradient(), Map::Contravariant),
            (Self::Hcurl, Evaluation::Grad) => (vector_gradient(), Map::Covariant),
            (Self::Hdiv, Evaluation::Interp) => (vector(), Map::Contravariant),
            (Self::Hdiv, Evaluation::Div) => (vec![(0..dim).map(|k| (1, partial(k, &[k]))).collect()], Map::Density),
            (Self::Hcurl, Evaluation::Interp) => (vector(), Map::Covariant),
            (Self::Hcurl, Evaluation::Curl) if dim == 2 => (vec![rotation(0, 1)], Map::Density),
            (Self::Hcurl, Evaluation::Curl) => {
                (vec![rotation(1, 2), rotation(2, 0), rotation(0, 1)], Map::Contravariant)
            }
            (Self::L2, Evaluation::Interp) => (vec![vec![(1, partial(0, &[]))]], Map::Density),
            _ => return None,
        };
        Some(Formula { entries, map })
    }

    /// If `evaluation` is the gradient of a vector that the geometry maps, the evaluation that gives that vector.
    pub fn differentiated(self, evaluation: Evaluation) -> Option<Evaluation> {
        match (self, evaluation) {
            (Self::H1, Evaluation::Hessian) => Some(Evaluation::Grad),
            (Self::Hdiv | Self::Hcurl, Evaluation::Grad) => Some(Evaluation::Interp),
            _ => None,
        }
    }

    /// The derivative that every element of the space has, unless it is a density.
    pub fn derivative(self) -> Evaluation {
        match self {
            Self::H1 | Self::L2 => Evaluation::Grad,
            Self::Hdiv => Evaluation::Div,
            Self::Hcurl => Evaluation::Curl,
        }
    }

    /// Its name, as it stands in a sentence.
    pub fn with_article(self) -> &'static str {
        match self {
            Self::H1 => "an H1",
            Self::Hdiv => "an H(div)",
            Self::Hcurl => "an H(curl)",
            Self::L2 => "a density's",
        }
    }
}
