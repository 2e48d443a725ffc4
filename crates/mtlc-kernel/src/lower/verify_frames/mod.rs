//! `mtlc-verify-frames`: checks that a kernel computes the same with its frame as without.
//!
//! This shares no analysis with `mtlc-plan-frames`, and knows nothing of liveness. It runs the
//! kernel forwards on whole arrays instead of values: a store spoils each array that has some of
//! the same bytes, and no path may read a spoiled one.

mod coverage;

use std::collections::{BTreeSet, HashMap};

use mtlc_ir::{
    Block, Op, PassContext, Result, Value, conventions,
    native::{Frame, FrameField},
};

use super::memory::{self, Access};

/// Fails if, with the offsets of a kernel's `native.frame`, one threadgroup array may overwrite
/// what is still read from another, or two may race.
pub fn verify_frames(kernel: Op, _: &mut PassContext<'_>) -> Result {
    let roots = memory::threadgroup_arrays(kernel);
    let frame = Frame::of(kernel).filter(|frame| frame.fields.len() == roots.len());
    let Frame { fields, .. } =
        frame.ok_or_else(|| kernel.internal("the kernel has no frame that fits its arrays"))?;
    let rivals = rivals(&fields);
    let arrays: HashMap<Value, usize> =
        roots.into_iter().zip(0..).filter(|&(_, array)| !rivals[array].is_empty()).collect();
    if arrays.is_empty() {
        return Ok(());
    }
    let run = |threads| {
        let (heads, renewed) = Default::default();
        let mut checker = Checker { arrays: &arrays, rivals: &rivals, threads, heads, renewed };
        checker.block(kernel.body(), &mut State::default())
    };
    // Running the stores of every thread is slow, and few frames rest on it.
    run(None).or_else(|_| run(conventions::threadgroup_size(kernel)))?;
    Ok(())
}

/// Arrays, by the numbers of their fields.
type Arrays = BTreeSet<usize>;

/// For each field, the others that have some of its bytes.
fn rivals(fields: &[FrameField]) -> Vec<Arrays> {
    let mut order: Vec<usize> = (0..fields.len()).filter(|&at| fields[at].size > 0).collect();
    order.sort_by_key(|&array| fields[array].offset);
    let mut rivals = vec![Arrays::new(); fields.len()];
    for (position, &array) in order.iter().enumerate() {
        let end = fields[array].offset + fields[array].size;
        for &later in order[position + 1..].iter().take_while(|&&at| fields[at].offset < end) {
            rivals[array].insert(later);
            rivals[later].insert(array);
        }
    }
    rivals
}

/// What may be true of the arrays on some path.
#[derive(Clone, Default, PartialEq)]
struct State {
    /// Accessed since the last barrier.
    touched: Arrays,
    /// Holding what the kernel stored.
    held: Arrays,
    /// Having lost that to another array.
    spoiled: Arrays,
}

impl State {
    fn join(&mut self, other: &Self) {
        self.touched.extend(&other.touched);
        self.held.extend(&other.held);
        self.spoiled.extend(&other.spoiled);
    }

    /// What `array` held does not matter any more.
    fn renew(&mut self, array: usize) {
        self.held.remove(&array);
        self.spoiled.remove(&array);
    }
}

struct Checker<'a> {
    /// The arrays that share bytes.
    arrays: &'a HashMap<Value, usize>,
    rivals: &'a [Arrays],
    /// The threadgroup's size, if stores that fill a whole array are to be found.
    threads: Option<[u32; 3]>,
    /// The state at the head of each loop. If an inner loop began anew in each round of an outer
    /// one, the time would be exponential in their depth.
    heads: HashMap<Op, State>,
    /// The arrays that a run of ops between barriers fills, by its first op.
    renewed: HashMap<Op, Arrays>,
}

impl Checker<'_> {
    fn access(&self, op: Op) -> Option<(Access, usize)> {
        let access = Access::of(op)?;
        Some((access, *self.arrays.get(&memory::root_of(access.memory()))?))
    }

    fn block(&mut self, block: Block, state: &mut State) -> Result {
        let ops = block.ops();
        let runs: Vec<&[Op]> = ops.split(|&op| is_barrier(op)).collect();
        for (position, &run) in runs.iter().enumerate() {
            if position > 0 {
                state.touched.clear();
            }
            // Only a block with a barrier is sure to be run by every thread.
            if let (Some(threads), Some(&first), 2..) = (self.threads, run.first(), runs.len()) {
                let filled = || coverage::filled(run, threads, self.arrays);
                let renewed = self.renewed.entry(first).or_insert_with(filled);
                renewed.iter().for_each(|&array| state.renew(array));
            }
            run.iter().try_for_each(|&op| self.op(op, state))?;
        }
        Ok(())
    }

    fn op(&mut self, op: Op, state: &mut State) -> Result {
        if let Some((access, array)) = self.access(op) {
            self.keep_apart(op, array, &state.touched)?;
            if access.reads() && state.spoiled.contains(&array) {
                return Err(op.internal(format!(
                    "field {array} of the frame is read after another has overwritten it"
                )));
            }
            state.touched.insert(array);
            if access.writes() {
                state.spoiled.extend(&state.held & &self.rivals[array]);
                state.held.insert(array);
            }
            return Ok(());
        }
        match op.name() {
            "scf.for" | "scf.while" => self.repeat(op, state),
            _ if op.regions().is_empty() => Ok(()),
            _ => self.branch(op, state),
        }
    }

    fn keep_apart(&self, op: Op, array: usize, others: &Arrays) -> Result {
        self.rivals[array].intersection(others).next().map_or(Ok(()), |other| {
            Err(op.internal(format!(
                "fields {other} and {array} of the frame share bytes, and no barrier separates \
                 their accesses"
            )))
        })
    }

    fn branch(&mut self, op: Op, state: &mut State) -> Result {
        let (entry, mut elsewhere) = (std::mem::take(state), Arrays::new());
        for region in op.regions() {
            let mut arm = entry.clone();
            if let Some(block) = region.entry() {
                self.block(block, &mut arm)?;
                // Other threads may be in another arm meanwhile.
                let own = self.without_barriers(block).unwrap_or_default();
                own.iter().try_for_each(|&array| self.keep_apart(op, array, &elsewhere))?;
                elsewhere.extend(own);
            }
            state.join(&arm);
        }
        Ok(())
    }

    fn repeat(&mut self, op: Op, state: &mut State) -> Result {
        let id = op.attr(conventions::ITERATION);
        let is_local = |root: &Value| {
            id.is_some() && root.defining_op().and_then(|op| op.attr(conventions::ITERATION)) == id
        };
        let local: Arrays =
            self.arrays.iter().filter(|(root, _)| is_local(root)).map(|(_, &at)| at).collect();
        let (blocks, mut head) = (op.blocks(), self.heads.remove(&op).unwrap_or_default());
        head.join(state);
        let after_first_block = loop {
            let mut round = head.clone();
            local.iter().for_each(|&array| round.renew(array));
            self.block(blocks[0], &mut round)?;
            let after_first_block = round.clone();
            blocks[1..].iter().try_for_each(|&block| self.block(block, &mut round))?;
            round.join(&head);
            if round == head {
                break after_first_block;
            }
            head = round;
        };
        self.heads.insert(op, head);
        if is_entered(op) {
            *state = after_first_block;
        } else {
            state.join(&after_first_block);
        }
        Ok(())
    }

    /// What the paths through `block` that meet no barrier access, if there are any.
    fn without_barriers(&self, block: Block) -> Option<Arrays> {
        let mut accessed = Arrays::new();
        for op in block.ops() {
            if is_barrier(op) {
                return None;
            }
            accessed.extend(self.access(op).map(|(_, array)| array));
            let inside = |block: Option<Block>| {
                block.map_or(Some(Arrays::new()), |block| self.without_barriers(block))
            };
            let arms: Vec<_> = op.regions().iter().map(|region| inside(region.entry())).collect();
            let is_passable = match op.name() {
                "scf.for" | "scf.while" if arms[0].is_none() && !is_entered(op) => continue,
                "scf.for" | "scf.while" => arms[0].is_some(),
                _ => arms.is_empty() || arms.iter().any(Option::is_some),
            };
            if !is_passable {
                return None;
            }
            accessed.extend(arms.into_iter().flatten().flatten());
        }
        Some(accessed)
    }
}

fn is_barrier(op: Op) -> bool {
    op.is("gpu.barrier") && !op.has_attr(conventions::FENCE)
}

/// Whether the first block of a loop is sure to run.
fn is_entered(op: Op) -> bool {
    let bound = |position| op.operand(position).constant_int();
    op.is("scf.while") || matches!((bound(0), bound(1)), (Some(from @ 0..), Some(to)) if from < to)
}
