//! Which generics can be members of one dispatch.

use std::collections::HashSet;

use mtlc_ir::{Op, Value, conventions::ATTENTION, shaped::is_tensor_reshape};

use super::{DynamicRows, Fuser, siblings::Rows};
use crate::{
    analysis::{Contraction, Form, Generic, Index, Place},
    tensor::limits,
};

/// The most members of a group.
const MOST_MEMBERS: usize = 256;
/// The most results of reductions in a group. Each takes threadgroup memory.
const MOST_FOLDS: usize = 4;
/// The most products in a group.
const MOST_SIBLINGS: usize = 3;

/// The ops of one dispatch.
pub struct Group {
    /// In the order of the block.
    pub members: Vec<Op>,
    /// The members that have an element for each term of the group's reductions.
    pub per_term: HashSet<Op>,
    /// Whether it has members that are independent of each other, or products that compute a norm.
    pub has_siblings: bool,
    /// What its products read, if they have a few rows and nothing else keeps siblings out.
    pub rows: Option<Rows>,
    /// How far apart the two columns of a pair are, if members mix those.
    pub pair_distance: Option<i64>,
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

impl Fuser<'_> {
    /// The open groups that compute any of `sources`, the latest first.
    fn open_groups(&self, sources: &[Value]) -> Vec<usize> {
        let mut groups: Vec<usize> =
            sources.iter().filter_map(|&source| self.group_computing(source)).collect();
        groups.retain(|&group| !self.fusion.groups[group].is_closed);
        groups.sort_unstable_by(|a, b| b.cmp(a));
        groups.dedup();
        groups
    }

    pub(super) fn group_computing(&self, tensor: Value) -> Option<usize> {
        self.group_of.get(&tensor.defining_op()?).copied()
    }

    pub(super) fn group_to_join(&mut self, generic: &Generic, sources: &[Value]) -> Option<usize> {
        if Rows::of(generic).is_some_and(|(rows, _)| rows.are_normed()) {
            return None;
        }
        self.open_groups(sources).into_iter().find(|&group| {
            self.has_room(group, generic.op, sources)
                && match self.fusion.groups[group].has_siblings {
                    true => self.joins_siblings(group, generic, sources),
                    false => self.try_join(group, generic),
                }
        })
    }

    /// The group that `generic` shares with ops of which it reads nothing, or else a new one.
    ///
    /// Products of the same few rows are such siblings, and so are the maps that follow them.
    pub(super) fn group_of_siblings(&mut self, generic: &Generic, sources: &[Value]) -> usize {
        let rows = Rows::of(generic).map(|(rows, _)| rows);
        let rows = rows.filter(|_| self.dynamic_rows == DynamicRows::Few);
        let has_products = |&index: &usize| {
            let group = &self.fusion.groups[index];
            group.has_siblings && group.rows.is_some()
        };
        let followed = sources.iter().filter_map(|&it| self.group_computing(it)).find(has_products);
        let followed =
            followed.filter(|_| generic.form == Form::Map && generic.has_alike_results());
        let known = rows.and_then(|rows| self.products.get(&rows));
        let known = known.or_else(|| self.followers.get(&followed?)).copied().filter(|&index| {
            let group = &self.fusion.groups[index];
            let products = group.members.iter().flat_map(|&op| Generic::of(op));
            !group.is_closed
                && (group.rows, group.is_only_maps) == (rows, rows.is_none())
                && group.per_term.is_empty()
                && (group.has_siblings || group.fold_count == 1 || group.is_only_maps)
                && products.filter(|it| it.form != Form::Map).count() < MOST_SIBLINGS
                && !self.open_groups(sources).contains(&index)
                && self.has_room(index, generic.op, sources)
        });

        let is_normed = rows.is_some_and(|rows| rows.are_normed());
        let index = known.unwrap_or_else(|| self.start_group(generic, sources, !is_normed));
        let group = &mut self.fusion.groups[index];
        group.has_siblings |= known.is_some() || is_normed;
        group.rows = rows;
        self.products.extend(rows.map(|rows| (rows, index)));
        self.followers.extend(followed.map(|followed| (followed, index)));
        index
    }

    /// Whether the map `generic` reads only its own element of members that are as large, or its
    /// own pair of their columns.
    fn joins_siblings(&mut self, index: usize, generic: &Generic, sources: &[Value]) -> bool {
        let sizes = self.analysis.loop_sizes(generic, &generic.parallel);
        let place = self.analysis.any_place(sizes);
        let loops = self.analysis.iteration(generic, &[(&generic.parallel, &place)]);
        let mut members = sources.to_vec();
        members.retain(|&source| self.group_computing(source) == Some(index));
        let is_alike = generic.form == Form::Map
            && generic.has_alike_results()
            && members.into_iter().all(|member| self.analysis.count(member) == place.count());
        if !is_alike || self.reads_at(index, generic, &loops, &place, None) {
            return is_alike;
        }
        let Some(distance) = self.pair_distance(index, generic) else { return false };
        self.fusion.groups[index].pair_distance = Some(distance);
        true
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
        loops: &[Index],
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
        let is_needed_later = |result: &Value| !self.final_users(*result).all(is_inside);
        let results = group.members.iter().flat_map(|member| member.results());
        let inputs = group.inputs.iter().chain(sources.iter().filter(is_new)).copied();
        group.members.len() < MOST_MEMBERS
            && limits::can_bind(inputs.chain(results.filter(is_needed_later)).chain(op.results()))
    }

    /// The users of `tensor`, looking through reshapes and inlined ops.
    pub(super) fn final_users(&self, tensor: Value) -> impl Iterator<Item = Op> {
        let (mut pending, mut seen) = (vec![tensor.each_use()], HashSet::new());
        let is_through = |op: &Op| is_tensor_reshape(*op) || self.fusion.inlined.contains(op);
        std::iter::from_fn(move || {
            loop {
                let Some((user, _)) = pending.last_mut()?.next() else {
                    pending.pop();
                    continue;
                };
                let Some(through) = user.ancestors().find(is_through) else { return Some(user) };
                let results = through.results().into_iter().filter(|&result| seen.insert(result));
                pending.extend(results.map(Value::each_use));
            }
        })
    }

    /// `may_chain` is whether other folds and their terms may be in it.
    fn start_group(&mut self, generic: &Generic, sources: &[Value], may_chain: bool) -> usize {
        let sizes = self.analysis.loop_sizes(generic, &generic.parallel);
        let row = self.analysis.any_place(sizes);
        let mut term = None;
        if may_chain && is_plain_fold(generic) {
            let sizes = self.analysis.loop_sizes(generic, &generic.reduced);
            let column = self.analysis.any_place(sizes);
            let loops = self.analysis.reduction_iteration(generic, &row, &column);
            term = Some((column, self.analysis.iteration_place(generic, loops)));
        }
        let group = Group {
            members: Vec::new(),
            per_term: HashSet::new(),
            has_siblings: false,
            rows: None,
            pair_distance: None,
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
                    && !maps.has_siblings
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

    pub(super) fn add_member(&mut self, index: usize, op: Op, sources: &[Value]) {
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
    pub(super) fn store(&mut self, sources: &[Value], reader: Option<usize>) {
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
        && !generic.op.has_attr(ATTENTION)
        && Contraction::of(generic).is_none()
}
