//! The last stage of a product whose depth is split among threadgroups.

use super::product::{Extents, Product};
use crate::{
    analysis::{Analysis, Index},
    schedule::{Dispatch, Writer},
};

pub const THREADS: i64 = 128;
/// The most parts that are added without a loop.
const MOST_UNROLLED: i64 = 32;

pub fn threadgroups(product: &Product, analysis: &mut Analysis) -> Index {
    let extents = product.extents(analysis);
    analysis.algebra.divide_up(&extents.results(), THREADS * product.store_width(&extents))
}

/// Writes the kernel's body: each thread adds the parts of one run of results, in order.
pub fn write(product: &Product, parts: i64, dispatch: &Dispatch, writer: &mut Writer<'_>) {
    let extents = product.extents(writer.analysis);
    let (width, results) = (product.store_width(&extents), extents.results());
    let Extents { batches, sides: [rows, columns], .. } = extents;
    let sizes = [batches, rows, writer.analysis.algebra.divide(&columns, &width.into())];
    let (run, runs) = (&writer.group * THREADS + &writer.thread, sizes.iter().product());
    let exists = writer.is_less(&run, &runs);
    writer.when(exists, |writer| {
        let run = writer.bounded(&run, runs);
        let add = |writer: &mut Writer<'_>, part: Index, totals: &[_]| {
            let offset = part * &results + Writer::lane_of(&run, width);
            let own = writer.read_lanes(writer.scratch[0], &offset, width);
            product.sum_lanes(writer, &[totals.to_vec(), own])
        };
        let zeros = vec![writer.builder.zero(product.wide); width as usize];
        let totals = match parts {
            ..=MOST_UNROLLED => writer.unrolled_loop(parts, &zeros, add),
            _ => writer.count_loop(&parts.into(), &zeros, add),
        };
        let [batch, row, column] = writer.coordinates(&run, sizes);
        product.finish(dispatch, writer, [batch, row, Writer::lane_of(&column, width)], &totals);
    });
}
