//! The host's side of the matrix units: the order of their tables, and a trial of that order on the card.

use ceed_dsl_codegen::kernel::templates;

use crate::Result;
use crate::backend::gpu::{Gpu, Launch, MatrixUnits, argument};
use crate::element::Tabulation;

/// The threads that multiply together. Each four of them get a sixteenth as many results for a row.
pub(super) fn lanes(units: MatrixUnits) -> usize {
    if units == MatrixUnits::Mfma { 64 } else { 32 }
}

/// The text of the namespace `units`.
pub(super) fn source(units: MatrixUnits) -> String {
    match units {
        MatrixUnits::Plain => templates::PLAIN_UNITS.to_owned(),
        MatrixUnits::Mfma => templates::MFMA_UNITS.to_owned(),
        MatrixUnits::Mma8 | MatrixUnits::Mma16 => {
            format!("constexpr bool MMA_HAS_16_ROWS = {};\n\n{}", units == MatrixUnits::Mma16, templates::MMA_UNITS)
        }
    }
}

/// Appends one piece of a table, whose `entry` for a result and for one of four operands is given.
fn push_piece(table: &mut Vec<f64>, units: MatrixUnits, entry: &dyn Fn(usize, usize) -> f64) {
    table.extend((0..lanes(units)).map(|lane| match units {
        MatrixUnits::Plain => entry(lane / 4, lane % 4),
        // Thread `t` gets the columns `2t` and `2t + 1`, which are to be the results `t` and `t + 4`.
        MatrixUnits::Mma8 | MatrixUnits::Mma16 => entry(lane / 4 % 2 * 4 + lane / 8, lane % 4),
        MatrixUnits::Mfma => entry(lane % 16, lane / 16),
    }));
}

/// A basis's table as `tiled.hip` reads it.
pub(super) fn table(tabulation: &Tabulation, units: MatrixUnits, is_written: bool) -> Vec<f64> {
    let Tabulation { num_points, num_nodes, num_entries, .. } = *tabulation;
    let (dense, tile, mut table) = (tabulation.dense(), lanes(units) / 4, Vec::new());
    // Past the last point the threads repeat it, so that the function meets only real values, and add nothing.
    let at = |entry: usize, point: usize, node: usize| match node >= num_nodes || is_written && point >= num_points {
        true => 0.0,
        false => dense[(entry * num_points + point.min(num_points - 1)) * num_nodes + node],
    };
    for point in (0..num_points).step_by(if is_written { 4 } else { tile }) {
        if is_written {
            for entry in 0..num_entries {
                for node in (0..num_nodes).step_by(tile) {
                    push_piece(&mut table, units, &|result, operand| at(entry, point + operand, node + result));
                }
            }
        } else {
            for node in (0..num_nodes).step_by(4) {
                for entry in 0..num_entries {
                    push_piece(&mut table, units, &|result, operand| at(entry, point + result, node + operand));
                }
            }
        }
    }
    table
}

/// Three rows take each shape of instruction.
const TRIAL_ROWS: usize = 3;

/// Compares one product of the units with the plain one. Which lane holds which number is known from the vendors'
/// documents, and a card that did otherwise would give wrong results with no other sign.
pub(super) fn pass_trial(gpu: &Gpu, units: MatrixUnits) -> Result<bool> {
    if units == MatrixUnits::Plain {
        return Ok(true);
    }
    // Whole numbers, so that the sums are exact in any order.
    let number = |n: usize| ((n + 1) * (n + 7) * 131 % 1009) as f64;
    let factor = |result: usize, operand: usize| number(500 + 4 * result + operand);
    let (tile, mut piece) = (lanes(units) / 4, Vec::new());
    push_piece(&mut piece, units, &factor);
    let values: Vec<_> = (0..TRIAL_ROWS * lanes(units)).map(number).collect();
    let product = |n: usize| (0..4).map(|operand| factor(n % tile, operand) * values[n / tile * 4 + operand]).sum();
    let expected: Vec<f64> = (0..values.len() / 4 * tile).map(product).collect();

    let (dialect, trial) = (templates::DIALECT, templates::UNITS_TRIAL);
    let text = format!(
        "using Scalar = double;\n{dialect}\nconstexpr int TRIAL_ROWS = {TRIAL_ROWS};\n{}\n{trial}",
        source(units)
    );
    let (kernel, mut found) = (gpu.compile(&text, "try_matrix_units")?, vec![f64::NAN; expected.len()]);
    let buffers = [gpu.upload(&piece)?, gpu.upload(&values)?, gpu.upload(&found)?];
    let addresses = buffers.each_ref().map(|buffer| buffer.address());
    let launch = Launch { blocks: 1, threads: lanes(units), shared_bytes: 0 };
    // SAFETY: those are the kernel's parameters, with room for the numbers of one group of lanes.
    unsafe { gpu.launch(&kernel, launch, &mut addresses.each_ref().map(argument))? };
    gpu.download(&buffers[2], &mut found)?;
    Ok(found == expected)
}
