//! Random bodies of tensors, complex numbers, gradients and local solves.
//!
//! These round, so each form is smooth and well conditioned at any arguments, and nothing branches on its result.

/// A kind of value, by its letter: real, vector, matrix, symmetric matrix or complex number.
const KINDS: [char; 5] = ['R', 'V', 'M', 'S', 'Z'];

/// The forms of each kind. `$K` stands for a value of the kind `K`, and `#K` for one that may name the closure's `g`.
const FORMS: [&[&str]; 5] = [
    &[
        "$V.dot($V)",
        "$M.det()",
        "$S.ddot($S)",
        "$S.eigenvalues().map(f64::sin).iter().sum::<f64>()",
        "$Z.im",
        "off_axis($Z).norm() + off_axis($Z).arg()",
        "gradient(|g: f64| (g * #R).sin() * #R, $R)",
        "local_solve(|g: f64| g.sinh() + g * $R.powi(2) - $R, 0.0)",
    ],
    &[
        "SVector::new([2.0 + $R.sin(), $R, $R]).normalize()",
        "$M.column(1) - $S.column(2)",
        "positive($S).solve($V)",
        "($M.skew() + SMatrix::identity()).solve($V)",
        "($Z * $V).conj().cross($V).im()",
        "gradient(|g: SVector<3>| g.dot(#V).cos(), $V)",
        "local_solve(|g: SVector<3>| (1.0 + g.norm_squared()) * g + $M.skew() * g - $V, SVector::zeros())",
    ],
    &[
        "$M.dev() * $S",
        "$M.cofactor()",
        "SMatrix::from_diagonal($V) + $V.outer($V)",
        "($Z * $M + CMatrix::identity()).transpose().re()",
        "{ let (values, axes) = $S.eigen(); axes * SMatrix::from_diagonal(values.map(f64::cos)) * axes.transpose() }",
    ],
    &[
        "$M.sym().dev()",
        "$S.cofactor() + SymMatrix::from_diagonal($V)",
        "{ let mut changed = $S; changed.set(2, 0, $R); changed }",
        "[$S, $S].iter().sum::<SymMatrix<3>>()",
        "positive($S).normalize().exp()",
        "positive($S).log()",
        "positive($S).sqrt()",
        "$S.map_eigenvalues(|value| (value * x).sin())",
        "gradient(|g: SymMatrix<3>| positive(g).log().ddot(#S), $S)",
    ],
    &[
        "Complex64::new($R, $R) * $Z.conj()",
        "($R - $Z) / off_axis($Z)",
        "Complex64::from_polar($R, $R).powi(3)",
        "off_axis($Z).sqrt() + off_axis($Z).ln()",
        "off_axis($Z).powf($R.sin())",
        "off_axis($Z).inv().exp().sin().cosh()",
        "CVector::from($V).dot($Z * $V)",
        "(CMatrix::<3, 3>::identity() + Complex64::I * SMatrix::from($S)).inverse().trace()",
    ],
];

/// The words of the forms that take derivatives of their own, or lack second ones. None of them goes within another.
const OUTERMOST: [&str; 4] = ["gradient", "local_solve", "eigen()", "map_eigenvalues"];

/// The variable of each kind.
const VARIABLES: [&str; 5] = ["x", "v", "m", "s", "z"];

/// Each form once at the top of a statement, over random others.
pub fn bodies(random: &mut fastrand::Rng, statements_in_body: usize) -> Vec<String> {
    let mut all: Vec<_> = (0..KINDS.len()).flat_map(|kind| FORMS[kind].iter().map(move |form| (kind, *form))).collect();
    random.shuffle(&mut all);
    let mut statement = |&(kind, form): &(usize, &str)| {
        let (name, size) = (VARIABLES[kind], ["powi(2)", "norm_squared()", "norm_sqr()"][[0, 1, 1, 1, 2][kind]]);
        // The old value keeps a part in the result, and none grows.
        format!(
            "    let next = {name} + ({});\n    let {name} = next / (1.0 + next.{size}).sqrt();\n",
            filled(random, form)
        )
    };
    all.chunks(statements_in_body).map(|forms| forms.iter().map(&mut statement).collect()).collect()
}

/// The form with a value for each gap. One in three is a form over variables.
fn filled(random: &mut fastrand::Rng, form: &str) -> String {
    let own = ["g: f64", "g: SVector", "g: SMatrix", "g: SymMatrix"].iter().position(|g| form.contains(g));
    with_gaps(form, |kind, is_inside| {
        let variable = |kind: usize| if is_inside && own == Some(kind) { "g" } else { VARIABLES[kind] }.to_owned();
        let inner = random.choice(FORMS[kind]).filter(|form| !OUTERMOST.iter().any(|word| form.contains(word)));
        match inner.filter(|_| random.usize(..3) == 0) {
            Some(inner) => format!("({})", with_gaps(inner, |kind, _| variable(kind))),
            None => variable(kind),
        }
    })
}

fn with_gaps(form: &str, mut value: impl FnMut(usize, bool) -> String) -> String {
    let (mut text, mut letters) = (String::new(), form.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '$' | '#' => {
                let kind = letters.next().and_then(|kind| KINDS.iter().position(|&known| known == kind));
                text += &value(kind.expect("a gap names its kind"), letter == '#');
            }
            _ => text.push(letter),
        }
    }
    text
}
