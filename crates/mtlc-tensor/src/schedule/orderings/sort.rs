//! A bitonic network, with which a threadgroup sorts one run of keys or several short ones.
//!
//! Stage `s` leaves blocks of `2^s` keys that rise and fall in turn. It compares keys whose places
//! differ in one bit, from bit `s - 1` down. In one round a thread holds the eight keys whose places
//! differ in three bits, so threadgroup memory is read once for three steps, and no SIMD width is
//! assumed. Once blocks hold as many keys as are wanted, each stage keeps the lesser half of a pair.

use mtlc_ir::{Builder, Compare, Value};

use crate::{
    analysis::{Analysis, Index, LONGEST_RUN, Ordering, Place, SHORTEST_RUN},
    schedule::{Dispatch, Schedule, Writer, power_of_two_above, writer::Scratch},
};

/// The keys that a thread holds, and the bits in which their places differ.
const HELD: i64 = SHORTEST_RUN;
const BITS: i64 = HELD.ilog2() as i64;
const THREADS: i64 = LONGEST_RUN / HELD;
const LAST_STAGE: i64 = LONGEST_RUN.ilog2() as i64;

pub struct Sort {
    /// Whether only the last stage is left to do.
    merges: bool,
}

/// The threadgroup's keys.
struct Network {
    keys: Scratch,
    thread: Value,
    /// The length of a run.
    run: Value,
}

impl Sort {
    pub fn new(ordering: Ordering) -> Self {
        Self { merges: ordering == Ordering::Merge }
    }
}

impl Schedule for Sort {
    fn name(&self) -> &'static str {
        if self.merges { "merge" } else { "sort" }
    }

    fn threads(&self) -> i64 {
        THREADS
    }

    fn threadgroups(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Index {
        let count: Index = analysis.all_loop_sizes(&dispatch.roots[0]).iter().product();
        analysis.algebra.divide_up(&count, LONGEST_RUN)
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let (root, output, builder) = (&*dispatch.roots[0], dispatch.outputs[0], writer.builder);
        let [runs, run] =
            [&root.parallel, &root.reduced].map(|it| writer.analysis.loop_count(root, it));
        let kept = writer.analysis.shape(output.tensor).pop().unwrap_or_default();
        let network = Network {
            keys: writer
                .threadgroup_array(root.yielded()[0].ty(), LONGEST_RUN + LONGEST_RUN / HELD),
            thread: writer.index(&writer.thread.clone()),
            run: writer.index(&run),
        };
        let mut keys = load(dispatch, writer, &runs, &run);
        let number = |number: i64| builder.index(number);
        if self.merges {
            network.finish_round(writer, keys, [network.thread, number(LAST_STAGE - BITS)], None);
            builder.barrier();
            network.stage(writer, number(LAST_STAGE), LAST_STAGE - BITS, false);
        } else {
            // The first stages are within a thread's own keys.
            for stage in 1..BITS {
                for (block, keys) in keys.chunks_mut(1 << stage).enumerate() {
                    merge(builder, keys, None);
                    keys.chunks_mut(keys.len()).filter(|_| block % 2 == 1).for_each(<[_]>::reverse);
                }
            }
            let first = builder.mul(network.thread, number(HELD));
            let falls = network.falls(builder, first, number(BITS));
            network.finish_round(writer, keys, [first, number(0)], Some(falls));
            builder.barrier();
            let widest =
                kept.as_constant().map_or(LONGEST_RUN, |it| power_of_two_above(it.max(HELD)));
            let drops = widest < run.as_constant().unwrap_or(LONGEST_RUN);
            let is_reached = |stage: i64| {
                builder.select(
                    builder.compare(Compare::Uge, network.run, number(1i64 << stage)),
                    number(1),
                    number(0),
                )
            };
            let end = match run.as_constant() {
                Some(run) => number(run.max(1).ilog2().into()),
                None => (BITS + 1..=LAST_STAGE)
                    .map(is_reached)
                    .fold(number(BITS), |a, b| builder.add(a, b)),
            };
            let end = opaque(writer, end) + 1;
            writer.stride_loop([&(BITS + 1).into(), &end], 1, &[], |writer, stage, _| {
                let stage = writer.index(&stage);
                network.stage(writer, stage, widest.ilog2().into(), drops);
                Vec::new()
            });
        }

        let stored = writer.analysis.algebra.divide(&LONGEST_RUN.into(), &run) * &kept;
        let (first, count) = (&writer.group * &stored, runs * &kept);
        writer.stride_loop([&writer.thread.clone(), &stored], THREADS, &[], |writer, place, _| {
            let is_stored = writer.is_less(&(&first + &place), &count);
            writer.when(is_stored, |writer| {
                let skipped = writer.analysis.algebra.divide(&place, &kept) * (&run - &kept);
                let source = writer.index(&(&place + skipped));
                let key = network.read(writer, source);
                writer.store(output, &(&first + &place), &[key]);
            });
            Vec::new()
        });
    }
}

impl Network {
    /// Writes the rounds of `stage` for the bits below `widest`. If it `drops` keys, only the first
    /// `2^widest` of each block count, and the first threads take those.
    fn stage(&self, writer: &mut Writer<'_>, stage: Value, widest: i64, drops: bool) {
        let builder = writer.builder;
        let bits = builder.apply("arith.minui", &[stage, builder.index(widest)]);
        let (mut thread, mut takes_part, dropped) = (self.thread, None, builder.sub(stage, bits));
        if drops {
            thread = spread(builder, thread, builder.sub(bits, builder.index(BITS)), dropped);
            takes_part = Some(builder.compare(Compare::Ult, thread, builder.index(THREADS)));
        }
        let end = opaque(writer, bits);
        writer.stride_loop([&0.into(), &end], BITS, &[], |writer, done, _| {
            let done = writer.index(&done);
            writer.when(takes_part, |writer| {
                let at = writer.builder;
                // The last round may repeat steps, which then find their keys in order.
                let lowest = at.apply("arith.maxui", &[at.sub(bits, done), at.index(BITS)]);
                let lowest = at.sub(lowest, at.index(BITS));
                let first = spread(at, thread, lowest, at.index(BITS));
                let read = |writer: &mut Writer<'_>, first: Value| {
                    Vec::from_iter(
                        places(writer.builder, [first, lowest])
                            .into_iter()
                            .map(|place| self.read(writer, place)),
                    )
                };
                let mut keys = read(writer, first);
                if drops {
                    let joins = at.all([
                        at.compare(Compare::Eq, done, at.index(0)),
                        at.compare(Compare::Ne, dropped, at.index(0)),
                    ]);
                    keys = writer.branch(joins, &[keys[0].ty(); HELD as usize], |writer, joins| {
                        if !joins {
                            return keys.clone();
                        }
                        let at = writer.builder;
                        let half =
                            at.apply("arith.shli", &[at.index(1), at.sub(stage, at.index(1))]);
                        let others = keys.iter().zip(read(writer, at.add(first, half)));
                        others.map(|(&own, other)| at.apply("arith.minui", &[own, other])).collect()
                    });
                }
                self.finish_round(
                    writer,
                    keys,
                    [first, lowest],
                    Some(self.falls(at, first, stage)),
                );
            });
            writer.builder.barrier();
            Vec::new()
        });
    }

    /// Whether the block that has the key at `place` is to fall after `stage`. A whole run rises.
    fn falls(&self, builder: Builder, place: Value, stage: Value) -> Value {
        let bit = builder.apply("arith.shli", &[builder.index(1), stage]);
        let bit = builder.apply("arith.andi", &[bit, builder.sub(self.run, builder.index(1))]);
        builder.compare(Compare::Ne, builder.apply("arith.andi", &[place, bit]), builder.index(0))
    }

    /// Makes the three steps on a thread's `keys`, and puts them at their [`places`].
    fn finish_round(
        &self,
        writer: &mut Writer<'_>,
        mut keys: Vec<Value>,
        window: [Value; 2],
        falls: Option<Value>,
    ) {
        merge(writer.builder, &mut keys, falls);
        for (place, key) in places(writer.builder, window).into_iter().zip(keys) {
            let offset = offset(writer, place);
            writer.write(self.keys, &offset, key);
        }
    }

    fn read(&self, writer: &mut Writer<'_>, place: Value) -> Value {
        let offset = offset(writer, place);
        writer.read(self.keys, &offset)
    }
}

/// The keys with which a thread starts: of one run, and in a merge those of the first round.
fn load(dispatch: &Dispatch, writer: &mut Writer<'_>, runs: &Index, run: &Index) -> Vec<Value> {
    let (root, thread, group) = (&*dispatch.roots[0], writer.thread.clone(), writer.group.clone());
    let number = match run.is(LONGEST_RUN) {
        true => writer.bounded(&group, runs),
        false => {
            let number =
                writer.analysis.algebra.divide(&(group * LONGEST_RUN + &thread * HELD), run);
            writer.clamp(&number, runs)
        }
    };
    // The threads of a run read neighbouring keys.
    let sharing = writer.analysis.algebra.divide(run, &HELD.into());
    let member = &thread - writer.analysis.algebra.divide(&thread, &sharing) * &sharing;
    let member = writer.bounded(&member, &sharing);
    let row: Place = Analysis::flat_place(number, runs.clone());
    let key = |own: i64| {
        let column = Analysis::flat_place(&sharing * own + &member, run.clone());
        let loops = writer.analysis.reduction_iteration(root, &row, &column);
        writer.body_values(root, &loops, [root.yielded()[0]])[0]
    };
    (0..HELD).map(key).collect()
}

/// Sorts `keys` that rise and then fall, or are a rotation of such: downwards if `falls` holds.
fn merge(builder: Builder, keys: &mut [Value], falls: Option<Value>) {
    if keys.len() < 2 {
        return;
    }
    let (low, high) = keys.split_at_mut(keys.len() / 2);
    for (a, b) in low.iter_mut().zip(&mut *high) {
        let swaps = builder.compare(Compare::Ugt, *a, *b);
        let swaps = falls.map_or(swaps, |falls| builder.apply("arith.xori", &[swaps, falls]));
        (*a, *b) = (builder.select(swaps, *b, *a), builder.select(swaps, *a, *b));
    }
    merge(builder, low, falls);
    merge(builder, high, falls);
}

/// The places that differ from `first` in the three bits from `lowest` up.
fn places(builder: Builder, [first, lowest]: [Value; 2]) -> Vec<Value> {
    let stride = builder.apply("arith.shli", &[builder.index(1), lowest]);
    std::iter::successors(Some(first), |&place| Some(builder.add(place, stride)))
        .take(HELD as usize)
        .collect()
}

/// `number` with `count` zeros inserted at bit `lowest`.
fn spread(builder: Builder, number: Value, lowest: Value, count: Value) -> Value {
    let high = builder.apply("arith.shrui", &[number, lowest]);
    let low = builder.sub(number, builder.apply("arith.shli", &[high, lowest]));
    builder.add(builder.apply("arith.shli", &[high, builder.add(lowest, count)]), low)
}

/// Where the key at `place` is. A gap after every eight keeps the threads of a round in different
/// banks of threadgroup memory.
fn offset(writer: &mut Writer<'_>, place: Value) -> Index {
    let builder = writer.builder;
    opaque(writer, builder.add(place, builder.apply("arith.shrui", &[place, builder.index(BITS)])))
}

fn opaque(writer: &mut Writer<'_>, number: Value) -> Index {
    number.constant_int().map_or_else(|| writer.analysis.algebra.data(number).into(), Index::from)
}
