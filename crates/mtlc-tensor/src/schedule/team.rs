//! Combining values over runs of neighbouring threads.

use mtlc_format::target::Target;
use mtlc_ir::Value;

use crate::{
    analysis::Fold,
    schedule::{Writer, teams::combine_in_simd_group},
};

/// Runs of threads, of which every thread of the group is in one.
#[derive(Clone, Copy)]
pub struct Team {
    pub size: i64,
    /// The threads of the group.
    pub threads: i64,
    simd_width: Option<i64>,
}

impl Team {
    pub fn new(size: i64, threads: i64, target: &Target) -> Self {
        Self { size, threads, simd_width: target.simd_width().map(i64::from) }
    }

    /// The team of all threads.
    pub fn whole(self) -> Self {
        Self { size: self.threads, ..self }
    }

    /// The words of threadgroup memory that [`combine`](Self::combine) needs for each value.
    pub fn words(self) -> i64 {
        let near = self.simd_width.unwrap_or(1);
        if near >= self.size { 0 } else { self.threads / near }
    }

    /// Combines each of `values`, which are `f32`, over the thread's team.
    pub fn combine(
        self,
        writer: &mut Writer<'_>,
        combiner: &'static str,
        values: &[Value],
    ) -> Vec<Value> {
        let near = self.simd_width.unwrap_or(1).min(self.size);
        let mut values = values.to_vec();
        if let Some(width) = self.simd_width {
            writer.require_simd_width(width);
            for value in &mut values {
                let fold = Fold { combiner, term: *value };
                *value = combine_in_simd_group(writer.builder, fold, *value, near, width);
            }
        }
        if near == self.size {
            return values;
        }

        let (thread, count) = (writer.thread.clone(), values.len() as i64);
        let (teams, members) = (self.threads / self.size, self.size / near);
        let sizes = [teams, members, near].map(Into::into);
        let [team, member, lane] = writer.coordinates(&thread, sizes);
        let memory = writer.threadgroup_array(values[0].ty(), teams * members * count);
        let slot = |member: &_, number: i64| (&team * members + member) * count + number;
        let is_first = writer.is_zero(&lane);
        writer.builder.barrier();
        writer.when(is_first, |writer| {
            (0..).zip(&values).for_each(|(at, &it)| writer.write(memory, &slot(&member, at), it));
        });
        writer.builder.barrier();
        let first: Vec<Value> =
            (0..count).map(|number| writer.read(memory, &slot(&0.into(), number))).collect();
        let all = writer.count_loop(&(members - 1).into(), &first, |writer, before, totals| {
            let add = |(number, &total)| {
                let other = writer.read(memory, &slot(&(&before + 1), number));
                writer.builder.apply(combiner, &[total, other])
            };
            (0..).zip(totals).map(add).collect()
        });
        writer.builder.barrier();
        all
    }
}
