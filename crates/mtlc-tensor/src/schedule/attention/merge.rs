//! Joins the parts of a split attention.

use mtlc_ir::Value;

use super::{
    parts::{Parts, Row},
    task::{Clamped, Task},
};
use crate::{analysis::Index, schedule::Writer};

pub const THREADS: i64 = 256;

/// A threadgroup has some rows and columns, and a team of threads shares the parts of each.
#[derive(Clone, Copy)]
pub struct Merge {
    pub tile: [i64; 2],
    team: i64,
}

impl Merge {
    pub fn new(most_parts: i64) -> Self {
        let team = (most_parts / 8).clamp(1, 16);
        let columns = (THREADS / team).min(32);
        Self { tile: [THREADS / team / columns, columns], team }
    }

    pub fn write(&self, task: &Task<'_>, parts: &Parts, writer: &mut Writer<'_>) {
        let (thread, elements) = (writer.thread.clone(), THREADS / self.team);
        let sizes = [self.team, self.tile[0], self.tile[1]].map(Index::from);
        let [member, row, column] = writer.coordinates(&thread, sizes);
        let row = Clamped::new(writer, &(&task.corner[0] + row), 1, &task.sizes.rows);
        let column = Clamped::new(writer, &(&task.corner[1] + column), 1, &task.sizes.columns);
        let among_all = &task.batch * &task.sizes.rows + &row.index;

        let Row { largest, sum } = Row::start(writer.builder);
        let add = |writer: &mut Writer<'_>, part: Index, own: &[Value]| {
            let (Row { largest, sum }, total) =
                parts.read(writer, [&among_all, &part, &column.index]);
            join(task, writer, &[own.to_vec(), vec![largest, sum, total]])
        };
        let bounds = [&member, &parts.count];
        let own = writer.stride_loop(bounds, self.team, &[largest, sum, sum], add).results();
        let exchange = (self.team > 1).then(|| {
            let exchange = writer.threadgroup_array(sum.ty(), 3 * THREADS);
            (0..)
                .zip(&own)
                .for_each(|(at, &it)| writer.write(exchange, &(&thread + at * THREADS), it));
            writer.builder.barrier();
            exchange
        });

        let conditions = [writer.is_zero(&member), row.exists, column.exists];
        let stores = writer.all(&conditions);
        writer.when(stores, |writer| {
            let all = exchange.map_or(own, |exchange| {
                let read = |member: i64| {
                    let slot = |at: i64| &thread + (at * THREADS + member * elements);
                    (0..3).map(|at| writer.read(exchange, &slot(at))).collect()
                };
                let members: Vec<Vec<Value>> = (0..self.team).map(read).collect();
                join(task, writer, &members)
            });
            let softmax = Row { largest: all[0], sum: all[1] };
            task.finish(writer, [&row.index, &column.index], softmax, &all[2..]);
        });
    }
}

/// Each of `parts`, and the result, is a largest logit, a sum of powers and a sum of values.
fn join(task: &Task<'_>, writer: &Writer<'_>, parts: &[Vec<Value>]) -> Vec<Value> {
    let builder = writer.builder;
    let larger = |a, part: &Vec<Value>| builder.apply("arith.maxnumf", &[a, part[0]]);
    let largest = parts[1..].iter().fold(parts[0][0], larger);
    let zero = builder.zero(largest.ty());
    let [sum, total] = parts.iter().fold([zero; 2], |[sum, total], part| {
        let scale = Row::power(builder, part[0], largest);
        [
            builder.apply("math.fma", &[scale, part[1], sum]),
            builder.apply("math.fma", &[task.defined(builder, scale), part[2], total]),
        ]
    });
    vec![largest, sum, total]
}
