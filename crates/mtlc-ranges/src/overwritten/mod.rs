//! Finds the cleared variables whose zeros nothing can read.
//!
//! Which thread fills which part of a tile follows from the threads' numbers, by any arithmetic. So
//! the outline is run for all threads at once, with the values that do not depend on the kernel's
//! input. A thread whose condition is unknown goes both ways, and has then written only what it wrote
//! on both. A loop runs turn by turn while that helps, and then one turn with unknown phis stands
//! for the rest.

mod lanes;
mod team;

use std::{collections::HashSet, mem, ops::Range};

use rspirv::spirv::Word;

use self::{
    lanes::Lanes,
    team::{MAX_THREADS, Team, Threads},
};
use crate::{
    budget::Budget,
    facts::Findings,
    outline::{Access, Block, Index, Loop, Node, Outline, Step, Value},
    range::Sign,
};

/// The budget counts operations of single threads.
const FREE_STEPS: usize = 3_000_000;
const STEPS_PER_STEP: usize = 256;
const STEPS_PER_BLOCK: usize = 32;
/// Turns that are run one by one although a thread may have left. Two fill a double buffer.
const MAX_UNSURE_TURNS: usize = 2;
/// Turns that are run one by one although they write nothing new, in a loop without a barrier.
const MAX_IDLE_TURNS: usize = 64;
const MAX_LOOP_DEPTH: usize = 64;

pub fn find(outline: &Outline, findings: &Findings) -> HashSet<Word> {
    let in_space = |is_threadgroup| Run::needless(outline, findings, is_threadgroup);
    [false, true].into_iter().filter_map(in_space).flatten().collect()
}

/// For the variables of threads, one thread stands for any.
struct Run<'a> {
    outline: &'a Outline,
    findings: &'a Findings,
    is_threadgroup: bool,
    threads: usize,
    /// The scalars of each cleared variable, while its zeros may still prove needless.
    cells: Vec<Option<Range<usize>>>,
    values: Vec<Lanes>,
    /// For each block.
    waiting: Vec<Option<Team>>,
    /// How many of those teams are apart.
    apart: usize,
    /// The last block of each loop that is running, and the threads that may have left it.
    loops: Vec<(usize, Threads)>,
    /// How many writes have been news.
    news: usize,
    budget: Budget,
}

impl<'a> Run<'a> {
    fn needless(
        outline: &'a Outline,
        findings: &'a Findings,
        is_threadgroup: bool,
    ) -> Option<Vec<Word>> {
        let size = outline.threadgroup_size.map(|side| side as usize);
        let threads =
            if is_threadgroup { size.into_iter().fold(1, usize::saturating_mul) } else { 1 };
        let mut end = 0;
        let cells = outline.cleared.iter().map(|it| {
            let start = end;
            end = start + it.scalars;
            (it.is_threadgroup == is_threadgroup).then_some(start..end)
        });
        let cells: Vec<_> = cells.collect();
        if threads > MAX_THREADS || cells.iter().all(Option::is_none) {
            return None;
        }
        let start = |node: &Node| match *node {
            Node::Constant(bits) => Lanes::Same(bits),
            Node::Thread(Some(axis)) if is_threadgroup => {
                let stride: usize = size[..axis].iter().product();
                Lanes::from_fn(threads, |thread| Some((thread / stride % size[axis]) as u32))
            }
            Node::Thread(None) if is_threadgroup => Lanes::from_fn(threads, |it| Some(it as u32)),
            Node::Input { is_uniform: true, .. } | Node::Length(_) => Lanes::Uniform,
            _ => Lanes::Unknown,
        };
        let mut run = Self {
            outline,
            findings,
            is_threadgroup,
            threads,
            cells,
            values: outline.nodes.iter().map(start).collect(),
            waiting: vec![None; outline.blocks.len()],
            apart: 0,
            loops: Vec::new(),
            news: 0,
            budget: Budget::new(FREE_STEPS + STEPS_PER_STEP * outline.size()),
        };
        run.waiting[0] = Some(Team::new(threads, end));
        run.blocks(0..outline.blocks.len())?;
        let unread = outline.cleared.iter().zip(run.cells).filter(|(_, cells)| cells.is_some());
        Some(unread.map(|(it, _)| it.variable).collect())
    }

    /// This and the functions below give nothing once there is no hope or no budget left.
    fn blocks(&mut self, mut places: Range<usize>) -> Option<()> {
        self.budget.spend(places.len());
        while let Some(place) = places.next() {
            let (Some(team), block) = (self.take(place), &self.outline.blocks[place]) else {
                continue;
            };
            match &block.repeats {
                Some(repeats) => {
                    self.repeat(place, repeats, team)?;
                    places.start = repeats.last + 1;
                }
                None => self.block(block, team)?,
            }
        }
        Some(())
    }

    /// The team that waits at a block. Threads are together again once no others are apart.
    fn take(&mut self, place: usize) -> Option<Team> {
        let mut team = self.waiting[place].take()?;
        self.apart -= usize::from(team.is_apart);
        team.is_apart &= self.apart > 0;
        Some(team)
    }

    fn send(&mut self, mut team: Team, place: usize) {
        for (_, gone) in self.loops.iter_mut().filter(|(last, _)| *last < place) {
            *gone = gone.union(team.threads);
        }
        if let Some(other) = self.waiting[place].take() {
            self.apart -= usize::from(other.is_apart);
            team = team.join(other, &self.budget);
        }
        self.apart += usize::from(team.is_apart);
        self.waiting[place] = Some(team);
    }

    fn repeat(&mut self, header: usize, repeats: &Loop, team: Team) -> Option<()> {
        (self.loops.len() < MAX_LOOP_DEPTH).then_some(())?;
        self.loops.push((repeats.last, Threads::default()));
        if let Some(team) = self.exact_turns(header, repeats, team)? {
            self.other_turns(header, repeats, team)?;
        }
        self.loops.pop();
        // Each thread has the values of its own last turn.
        for value in repeats.nodes.clone() {
            use Node::{Binary, Loaded, Phi, Select};
            if let Binary(..) | Select { .. } | Phi { .. } | Loaded { .. } =
                self.outline.nodes[value]
            {
                self.values[value] = Lanes::Unknown;
            }
        }
        self.budget.spend(repeats.nodes.len());
        Some(())
    }

    fn steps(&self, header: usize, repeats: &Loop) -> impl Iterator<Item = &'a Step> + use<'a> {
        let blocks = &self.outline.blocks[header..=repeats.last];
        self.budget.spend(blocks.iter().map(|block| 1 + block.steps.len()).sum());
        blocks.iter().flat_map(|block| &block.steps)
    }

    /// Gives the team that may still be in the loop after them.
    fn exact_turns(
        &mut self,
        header: usize,
        repeats: &Loop,
        mut team: Team,
    ) -> Option<Option<Team>> {
        let (mut variables, mut most_idle) = (HashSet::new(), MAX_IDLE_TURNS);
        for step in self.steps(header, repeats) {
            match step {
                Step::Read(access) | Step::Write(access) => drop(variables.insert(access.variable)),
                Step::Barrier if self.is_threadgroup => most_idle = 1,
                _ => {}
            }
        }
        let (mut unsure, mut idle) = (0, 0);
        while unsure < MAX_UNSURE_TURNS && idle < most_idle {
            let mut open = variables.iter().filter_map(|&variable| self.cells[variable].clone());
            if open.all(|cells| self.all_find(&team, cells)) {
                break;
            }
            let news = self.news;
            let Some(next) = self.turn(header, repeats, team)? else { return Some(None) };
            team = next;
            idle = if self.news == news { idle + 1 } else { 0 };
            unsure += usize::from(self.loops.last()?.1.overlaps(team.threads));
        }
        Some(Some(team))
    }

    /// Later turns find at least as much written as `team` does, but for what the loop clears.
    fn other_turns(&mut self, header: usize, repeats: &Loop, mut team: Team) -> Option<()> {
        self.steps(header, repeats).for_each(|step| self.clear(&mut team, step));
        let may_agree = self.is_threadgroup && !team.is_apart;
        team.moves.iter_mut().for_each(|it| *it = Lanes::blurred(may_agree && it.is_uniform()));
        while let Some(next) = self.turn(header, repeats, team.clone())? {
            let mut is_settled = team.is_apart || !next.is_apart;
            team.is_apart |= next.is_apart;
            for (assumed, brought) in team.moves.iter_mut().zip(next.moves) {
                if assumed.is_uniform() && !brought.is_uniform() {
                    (*assumed, is_settled) = (Lanes::Unknown, false);
                }
            }
            if is_settled {
                break;
            }
        }
        Some(())
    }

    /// Gives the team that comes back.
    fn turn(&mut self, header: usize, repeats: &Loop, team: Team) -> Option<Option<Team>> {
        self.block(&self.outline.blocks[header], team)?;
        self.blocks(header + 1..repeats.last + 1)?;
        Some(self.take(header))
    }

    fn block(&mut self, block: &Block, mut team: Team) -> Option<()> {
        self.budget.spend(STEPS_PER_BLOCK + block.phis.len());
        for (&phi, value) in block.phis.iter().zip(mem::take(&mut team.moves)) {
            self.values[phi] = value;
        }
        for step in &block.steps {
            match step {
                Step::Compute(value) => self.compute(*value),
                Step::Read(access) => self.read(&team, access)?,
                Step::Write(access) => self.write(&mut team, access),
                Step::Barrier if self.is_threadgroup => team.pass_barrier(&self.budget),
                _ => self.clear(&mut team, step),
            }
            self.budget.check()?;
        }
        for edge in &block.edges {
            let (condition, mut team) = (&self.values[edge.condition], team.clone());
            match condition {
                Lanes::Same(0) => continue,
                Lanes::Same(_) | Lanes::Uniform => {}
                Lanes::Unknown => team.is_apart = true,
                Lanes::Each(lanes) => {
                    self.budget.spend(self.threads);
                    team.is_apart |=
                        team.threads.iter().any(|it| lanes[it].is_none_or(|it| it == 0));
                    team.threads = team.threads.iter().filter(|&it| lanes[it] != Some(0)).collect();
                }
            }
            let brought = |&value: &Value| match &self.values[value] {
                Lanes::Uniform if team.is_apart => Lanes::Unknown,
                lanes => lanes.clone(),
            };
            team.moves = edge.moves.iter().map(brought).collect();
            if team.threads != Threads::default() {
                self.send(team, edge.target);
            }
        }
        self.budget.check()
    }

    fn compute(&mut self, value: Value) {
        let values = &self.values;
        self.values[value] = match self.outline.nodes[value] {
            Node::Binary(operator, a, b) => Lanes::binary(operator, &values[a], &values[b]),
            Node::Select { condition, then, otherwise } => {
                Lanes::select(&values[condition], &values[then], &values[otherwise])
            }
            Node::Loaded { address } => Lanes::blurred(values[address].is_uniform()),
            _ => return,
        };
        self.budget.spend(4 + self.values[value].cost() / 2);
    }

    fn clear(&self, team: &mut Team, step: &Step) {
        if let Step::Clear(variable) = *step
            && let Some(cells) = self.cells[variable].clone()
        {
            self.budget.spend(cells.len() / 16);
            team.forget(cells);
        }
    }

    fn all_find(&self, team: &Team, cells: Range<usize>) -> bool {
        self.budget.spend(1 + cells.len() / 64);
        team.all_find(cells)
    }

    /// The scalars of the variable of `access`, unless there is nothing to learn about them.
    fn open_cells(&self, team: &Team, access: &Access) -> Option<Range<usize>> {
        self.cells[access.variable].clone().filter(|cells| !self.all_find(team, cells.clone()))
    }

    fn write(&mut self, team: &mut Team, access: &Access) {
        let Some(cells) = self.open_cells(team, access) else { return };
        self.budget.spend(self.threads * (8 + access.scalars / 16));
        for thread in team.threads.iter() {
            let offset = |index: &Index| {
                let value = u64::from(self.values[index.value].get(thread)?);
                (value < index.length).then_some((value * index.stride) as usize)
            };
            if let Some(offset) = access.indices.iter().map(offset).sum::<Option<usize>>() {
                let start = cells.start + access.start + offset;
                self.news += usize::from(team.write(thread, start..start + access.scalars));
            }
        }
    }

    fn read(&mut self, team: &Team, access: &Access) -> Option<()> {
        let Some(cells) = self.open_cells(team, access) else { return Some(()) };
        let start = cells.start + access.start;
        if !team
            .threads
            .iter()
            .all(|it| self.finds(team, it, start, access.scalars, &access.indices))
        {
            self.cells[access.variable] = None;
            self.budget.spend(self.cells.len());
            self.cells.iter().flatten().next()?;
        }
        Some(())
    }

    /// Whether `thread` finds the scalars written, wherever `indices` lead from `start`.
    fn finds(
        &self,
        team: &Team,
        thread: usize,
        start: usize,
        scalars: usize,
        indices: &[Index],
    ) -> bool {
        self.budget.spend(1 + scalars / 64);
        let Some((index, inner)) = indices.split_first() else {
            return team.finds(thread, start..start + scalars);
        };
        let (least, most) = match self.values[index.value].get(thread) {
            Some(value) => (value.into(), value.into()),
            None => self.findings.operand(index.site).range.limits(Sign::Unsigned),
        };
        let (values, stride) =
            (least as usize..(most as u64 + 1).min(index.length) as usize, index.stride as usize);
        if inner.is_empty() && stride == scalars && !values.is_empty() {
            return self.finds(
                team,
                thread,
                start + values.start * stride,
                values.len() * stride,
                &[],
            );
        }
        self.budget.check().is_some()
            && values
                .into_iter()
                .all(|it| self.finds(team, thread, start + it * stride, scalars, inner))
    }
}
