//! Decides which generics of a block are computed together.
//!
//! A generic is either *inlined*, which means that each consumer computes the elements it needs, or
//! a *member* of one group, which becomes a dispatch. An op joins a group if the thread that holds
//! an element of each member holds all that the op needs of them for one element of its own.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Block, Op, Value};

use super::{INLINE, STORE, before_reshapes, limits};
use crate::{
    analysis::{Analysis, Contraction, Form, Generic, Place},
    shaped::is_tensor_reshape,
};

/// The most stored tensors behind an inlined op.
const MOST_INLINED_SOURCES: usize = 6;
/// The most ops, counted with repeats, behind an inlined op.
const MOST_INLINED_OPS: usize = 64;
/// The most work for one element that may be done again rather than stored.
const MOST_REPEATED_WORK: usize = 2;
/// The most work in all that is done again to spare a dispatch: a few microseconds of a small GPU.
const WORK_OF_A_DISPATCH: i64 = 1 << 24;
/// A tensor counts as broadcast where each element is read this often.
const LEAST_BROADCAST: i64 = 16;
/// The most members of a group.
const MOST_MEMBERS: usize = 256;
/// The most results of reductions in a group. Each takes threadgroup memory.
const MOST_FOLDS: usize = 4;

/// The decision for one block.
#[derive(Default)]
pub struct Fusion {
    pub groups: Vec<Group>,
    pub inlined: HashSet<Op>,
    /// The results of members that something outside their group needs.
    pub stored: HashSet<Value>,
}

/// The ops of one dispatch.
pub struct Group {
    /// In the order of the block.
    pub members: Vec<Op>,
    /// The members that have an element for each term of the group's reductions.
    pub per_term: HashSet<Op>,
    /// The stored tensors that it reads.
    inputs: HashSet<Value>,
    /// Any element of the members that are not in `per_term`.
    row: Place,
    /// For a group of folds: any of that element's terms, and its place in a `per_term` member.
    term: Option<(Place, Place)>,
    fold_count: usize,
    is_only_maps: bool,
    /// Nothing joins once something outside needs a result: the dispatch must come before that.
    is_closed: bool,
}

/// What computing one element of a tensor takes, with everything inlined that will be.
#[derive(Clone, Default)]
struct Effort {
    sources: Vec<Value>,
    work: usize,
    ops: usize,
}

/// Fuses the generics of `block`.
pub fn fuse(block: Block) -> Fusion {
    let mut never_inlined = HashSet::new();
    loop {
        let mut fuser = Fuser {
            block,
            analysis: Analysis::new(block),
            fusion: Fusion::default(),
            efforts: HashMap::new(),
            group_of: HashMap::new(),
            never_inlined: &never_inlined,
        };
        match block.ops().into_iter().try_for_each(|op| fuser.place(op)) {
            Ok(()) => return fuser.fusion,
            Err(MustBeStored(op)) => never_inlined.insert(op),
        };
    }
}

/// An op was inlined into a consumer that then had more tensors than a dispatch can bind.
struct MustBeStored(Op);

struct Fuser<'a> {
    block: Block,
    analysis: Analysis,
    fusion: Fusion,
    /// For each inlined op.
    efforts: HashMap<Op, Effort>,
    group_of: HashMap<Op, usize>,
    never_inlined: &'a HashSet<Op>,
}

impl Fuser<'_> {
    fn place(&mut self, op: Op) -> Result<(), MustBeStored> {
        let Some(generic) = self.analysis.generic(op) else {
            if !is_tensor_reshape(op) {
                let tensors = op
                    .operands()
                    .into_iter()
                    .chain(op.captured_values())
                    .filter(|value| value.ty().is_tensor());
                let sources = self.effort(&tensors.collect::<Vec<_>>()).sources;
                self.store(&sources, None);
            }
            return Ok(());
        };
        let tensors = generic.tensors();
        let mut effort = self.effort(&tensors);
        effort.work += work(op);
        effort.ops += 1;
        if !limits::can_bind(effort.sources.iter().copied().chain(op.results())) {
            let producers =
                tensors.iter().filter_map(|&tensor| before_reshapes(tensor).defining_op());
            let inlined = producers
                .filter(|op| !op.has_attr(INLINE))
                .filter_map(|op| Some((op, self.efforts.get(&op)?.sources.len())));
            if let Some((widest, 2..)) = inlined.max_by_key(|&(_, sources)| sources) {
                return Err(MustBeStored(widest));
            }
        }

        let is_small =
            effort.sources.len() <= MOST_INLINED_SOURCES && effort.ops <= MOST_INLINED_OPS;
        let reads = (generic.form == Form::Map
            && generic.has_alike_results()
            && is_small
            && !op.has_attr(STORE)
            && !self.never_inlined.contains(&op))
        .then(|| self.reads_per_element(op))
        .flatten();
        let only_moves = reads.is_some() && effort.work == 0;
        if !op.has_attr(INLINE) && !only_moves {
            let is_cheap = effort.sources.len() <= 1
                && (effort.work <= MOST_REPEATED_WORK || self.is_small_broadcast(op, effort.work));
            let group = self.group_to_join(&generic, &effort.sources);
            if group.is_some() || !reads.is_some_and(|reads| reads <= 1 || is_cheap) {
                let group = group.unwrap_or_else(|| self.start_group(&generic, &effort.sources));
                self.add_member(group, op, &effort.sources);
                return Ok(());
            }
        }
        self.fusion.inlined.insert(op);
        self.efforts.insert(op, effort);
        Ok(())
    }

    fn effort(&self, tensors: &[Value]) -> Effort {
        let mut total = Effort::default();
        let mut seen = HashSet::new();
        for tensor in tensors
            .iter()
            .map(|&tensor| before_reshapes(tensor))
            .filter(|&tensor| seen.insert(tensor))
        {
            let stored = Effort { sources: vec![tensor], ..Effort::default() };
            let part = match tensor.defining_op() {
                Some(op) if op.is("tensor.empty") => continue,
                producer => producer.and_then(|op| self.efforts.get(&op)).unwrap_or(&stored),
            };
            total.sources.extend(
                part.sources
                    .iter()
                    .filter(|source| !total.sources.contains(source))
                    .collect::<Vec<_>>(),
            );
            total.work += part.work;
            total.ops += part.ops;
        }
        total
    }

    /// How often each element of `op` is needed, with 2 for anything more than once. `None` if a
    /// user cannot compute it.
    fn reads_per_element(&mut self, op: Op) -> Option<usize> {
        let (mut pending, mut reads) = (op.results(), HashSet::new());
        let mut is_repeated = false;
        while let Some(tensor) = pending.pop() {
            for (user, position) in tensor.uses() {
                let in_block = user
                    .ancestors()
                    .find(|op| op.parent().is_some() && op.block() == self.block)?;
                if user == in_block && is_tensor_reshape(user) {
                    pending.push(user.result(0));
                    continue;
                }
                let consumer = self.analysis.generic(in_block)?;
                if user == in_block {
                    let is_covered = |dim| {
                        consumer.static_loop_size(dim) == Some(1)
                            || consumer.maps[position]
                                .iter()
                                .any(|index| index.as_dim() == Some(dim))
                    };
                    // An initial value is read once, whatever the loops do.
                    is_repeated |= position < consumer.input_count
                        && !(0..consumer.loop_count).all(is_covered);
                    reads.insert((
                        user,
                        consumer
                            .op
                            .context()
                            .affine_map(consumer.loop_count, 0, &consumer.maps[position])
                            .attr(),
                    ));
                } else {
                    let iterations =
                        consumer.static_size(&(0..consumer.loop_count).collect::<Vec<_>>());
                    is_repeated |= iterations
                        .zip(tensor.ty().element_count())
                        .is_some_and(|(iterations, count)| iterations / 2 > count);
                    reads.insert((user, user.context().unit_attr()));
                }
            }
        }
        Some(if is_repeated { 2 } else { reads.len().min(2) })
    }

    /// Whether `op` is like a batch norm's scale: a few elements that one map computes on, so that
    /// repeating its `effort` there costs less than a dispatch.
    fn is_small_broadcast(&mut self, op: Op, effort: usize) -> bool {
        let [user] = self.final_users(op.result(0))[..] else { return false };
        let Some(consumer) = self.analysis.generic(user) else { return false };
        let counts =
            op.result(0).ty().element_count().zip(consumer.static_size(&consumer.parallel));
        op.results().len() == 1
            && consumer.form == Form::Map
            && work(user) > 0
            && counts.is_some_and(|(elements, reads)| {
                reads / LEAST_BROADCAST >= elements && reads <= WORK_OF_A_DISPATCH / effort as i64
            })
    }

    /// The open groups that compute any of `sources`, the latest first.
    fn open_groups(&self, sources: &[Value]) -> Vec<usize> {
        let mut groups: Vec<usize> =
            sources.iter().filter_map(|&source| self.group_computing(source)).collect();
        groups.retain(|&group| !self.fusion.groups[group].is_closed);
        groups.sort_unstable_by(|a, b| b.cmp(a));
        groups.dedup();
        groups
    }

    fn group_computing(&self, tensor: Value) -> Option<usize> {
        self.group_of.get(&tensor.defining_op()?).copied()
    }

    fn group_to_join(&mut self, generic: &Generic, sources: &[Value]) -> Option<usize> {
        self.open_groups(sources).into_iter().find(|&group| {
            self.has_room(group, generic.op, sources) && self.try_join(group, generic)
        })
    }

    /// Whether `op` reads the members of `group` only where the same thread holds them. If so,
    /// records what kind of member it is.
    fn try_join(&mut self, index: usize, generic: &Generic) -> bool {
        let group = &self.fusion.groups[index];
        let (row, term, fold_count) =
            (group.row.clone(), group.term.clone(), group.fold_count + generic.inits().len());
        let results = self.analysis.loop_count(generic, &generic.parallel);
        if !generic.has_alike_results() {
            return false;
        }
        if generic.form == Form::Map {
            let per_term = term.as_ref().map(|(_, place)| (place, true));
            for (place, is_per_term) in [(&row, false)]
                .into_iter()
                .chain(per_term)
                .filter(|(place, _)| place.count() == results)
            {
                let loops = self.analysis.iteration(generic, &[(&generic.parallel, place)]);
                if self.reads_at(
                    index,
                    generic,
                    &loops,
                    &row,
                    term.as_ref().map(|(_, place)| place),
                ) {
                    self.fusion.groups[index].per_term.extend(is_per_term.then_some(generic.op));
                    return true;
                }
            }
            return false;
        }
        let Some((column, place)) =
            term.filter(|_| is_plain_fold(generic) && fold_count <= MOST_FOLDS)
        else {
            return false;
        };
        if results != row.count()
            || self.analysis.loop_count(generic, &generic.reduced) != column.count()
        {
            return false;
        }
        let loops = self.analysis.reduction_iteration(generic, &row, &column);
        let joins = self.reads_at(index, generic, &loops, &row, Some(&place));
        if joins {
            self.fusion.groups[index].fold_count = fold_count;
        }
        joins
    }

    /// Whether iteration `loops` reads the members of a group only at `row` and `term`.
    fn reads_at(
        &mut self,
        index: usize,
        generic: &Generic,
        loops: &[crate::analysis::Index],
        row: &Place,
        term: Option<&Place>,
    ) -> bool {
        let inlined = &self.fusion.inlined;
        let is_stored =
            |tensor: Value| tensor.defining_op().is_none_or(|op| !inlined.contains(&op));
        let accesses = self.analysis.accesses(generic, loops, &generic.yielded(), &is_stored);
        let (row, term) = (row.offset(), term.map(Place::offset));
        accesses.iter().filter(|access| self.group_computing(access.tensor) == Some(index)).all(
            |access| {
                let is_per_term = access
                    .tensor
                    .defining_op()
                    .is_some_and(|op| self.fusion.groups[index].per_term.contains(&op));
                Some(&access.offset) == if is_per_term { term.as_ref() } else { Some(&row) }
            },
        )
    }

    /// Whether the group stays within the bindings with `op`, even if nothing else joins it.
    fn has_room(&self, index: usize, op: Op, sources: &[Value]) -> bool {
        let group = &self.fusion.groups[index];
        let is_new = |source: &&Value| {
            !group.inputs.contains(source) && self.group_computing(**source) != Some(index)
        };
        let is_inside = |user: Op| {
            user.ancestors().any(|user| user == op || self.group_of.get(&user) == Some(&index))
        };
        let is_needed_later =
            |result: &Value| !self.final_users(*result).into_iter().all(is_inside);
        let results = group.members.iter().flat_map(|member| member.results());
        let inputs = group.inputs.iter().chain(sources.iter().filter(is_new)).copied();
        group.members.len() < MOST_MEMBERS
            && limits::can_bind(inputs.chain(results.filter(is_needed_later)).chain(op.results()))
    }

    /// The users of `tensor`, looking through reshapes and inlined ops.
    fn final_users(&self, tensor: Value) -> Vec<Op> {
        let (mut pending, mut seen, mut users) = (vec![tensor], HashSet::new(), Vec::new());
        while let Some(tensor) = pending.pop() {
            for (user, _) in tensor.uses() {
                match user
                    .ancestors()
                    .find(|op| is_tensor_reshape(*op) || self.fusion.inlined.contains(op))
                {
                    Some(through) => pending.extend(
                        through.results().into_iter().filter(|&result| seen.insert(result)),
                    ),
                    None => users.push(user),
                }
            }
        }
        users
    }

    fn start_group(&mut self, generic: &Generic, sources: &[Value]) -> usize {
        let sizes = self.analysis.loop_sizes(generic, &generic.parallel);
        let row = self.analysis.any_place(sizes);
        let mut term = None;
        if is_plain_fold(generic) {
            let sizes = self.analysis.loop_sizes(generic, &generic.reduced);
            let column = self.analysis.any_place(sizes);
            let loops = self.analysis.reduction_iteration(generic, &row, &column);
            term = Some((column, self.analysis.iteration_place(generic, loops)));
        }
        let group = Group {
            members: Vec::new(),
            per_term: HashSet::new(),
            inputs: HashSet::new(),
            row,
            term,
            fold_count: generic.inits().len(),
            is_only_maps: generic.form == Form::Map,
            is_closed: generic.form == Form::Irregular || !generic.has_alike_results(),
        };
        if group.is_closed {
            self.fusion.stored.extend(generic.op.results());
        }

        // A fold takes over the maps that produce its terms: it passes over the same elements.
        if let Some((_, term)) = &group.term {
            for index in self.open_groups(sources) {
                let maps = &self.fusion.groups[index];
                if maps.is_only_maps
                    && maps.row.count() == term.count()
                    && self.has_room(index, generic.op, sources)
                    && self.reads_at(index, generic, &term.indices, term, None)
                {
                    let maps = &mut self.fusion.groups[index];
                    let (members, inputs) =
                        (std::mem::take(&mut maps.members), std::mem::take(&mut maps.inputs));
                    *maps = Group {
                        per_term: members.iter().copied().collect(),
                        members,
                        inputs,
                        ..group
                    };
                    return index;
                }
            }
        }
        self.fusion.groups.push(group);
        self.fusion.groups.len() - 1
    }

    fn add_member(&mut self, index: usize, op: Op, sources: &[Value]) {
        self.store(sources, Some(index));
        let inputs: Vec<Value> = sources
            .iter()
            .copied()
            .filter(|&source| self.group_computing(source) != Some(index))
            .collect();
        self.fusion.groups[index].inputs.extend(inputs);
        self.fusion.groups[index].members.push(op);
        self.group_of.insert(op, index);
    }

    /// Notes that `sources` are read by the group `reader`, or by the host.
    fn store(&mut self, sources: &[Value], reader: Option<usize>) {
        for &source in sources {
            if let Some(group) = self.group_computing(source).filter(|&group| Some(group) != reader)
            {
                self.fusion.groups[group].is_closed = true;
                self.fusion.stored.insert(source);
            }
        }
    }
}

fn is_plain_fold(generic: &Generic) -> bool {
    generic.folds().is_some_and(|folds| folds.len() <= MOST_FOLDS)
        && generic.has_alike_results()
        && Contraction::of(generic).is_none()
}

/// A rough count of instructions for one iteration, without those that compute indices.
fn work(generic: Op) -> usize {
    let cost = |op: Op| match op.name() {
        _ if op.results().iter().all(|result| result.ty().is_index()) => 0,
        "arith.cmpi" | "arith.andi" if op.result(0).ty().integer_width() == Some(1) => 0,
        "arith.constant" | "tensor.extract" | "scf.if" => 0,
        name if op.dialect() == "math"
            || op.dialect() == "scf"
            || name.contains("div")
            || name.contains("rem") =>
        {
            8
        }
        _ => 1,
    };
    generic.descendants().into_iter().map(cost).sum()
}
