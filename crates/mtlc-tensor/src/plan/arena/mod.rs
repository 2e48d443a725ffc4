//! Packs a plan's temporaries into one arena.
//!
//! These stay outside, with memory of their own: results; what a loop carries into the iteration
//! that allocates it again; arrays whose size depends on data or on a loop's progress, or is
//! dynamic and needed only in a branch, which may exist to avoid just that allocation; and the
//! arrays among which a long chain of branches chooses, each of which would need a place of its own.

mod liveness;
mod sizes;

use std::collections::{BTreeSet, HashMap, HashSet};

use mtlc_format::{
    element::ElementType,
    plan::{Arena, ArenaField, Buffer, Expr, Function, SlotField, Step},
    target::MAX_ELEMENTS,
};
use mtlc_ir::{
    ContextRef,
    native::{FieldKind, FrameField},
};
use mtlc_kernel::frames::{Arrays, Conflicts, Layout, Placed, Site};

use self::{liveness::lives, sizes::AtLaunch};

/// One `allocate` step.
struct Temporary<'a> {
    buffer: Buffer,
    element: ElementType,
    shape: &'a [Expr],
    is_in_branch: bool,
}

/// The arena of `function`.
pub(super) fn pack(function: &Function) -> Arena {
    let temporaries = temporaries(function);
    // A temporary conflicts with those that are allocated while it lives, itself included.
    let lives = lives(function, |step| matches!(step, Step::Allocate { .. }));
    let at_launch = AtLaunch::of(function);
    let (mut sizes, mut fixed, mut sized) = (vec![0; temporaries.len()], Vec::new(), Vec::new());
    for (number, temporary) in temporaries.iter().enumerate() {
        let Temporary { buffer, element, shape, is_in_branch } = *temporary;
        if lives[number].as_ref().is_none_or(|life| life.contains(number as u64)) {
            continue;
        }
        if let Some(shape) = shape.iter().map(constant).collect::<Option<Vec<i64>>>() {
            let count = shape
                .into_iter()
                .try_fold(1, |count: u64, size| count.checked_mul(size.try_into().ok()?));
            if let Some(count @ 1..=MAX_ELEMENTS) = count {
                sizes[number] = count * element.size() as u64;
                fixed.push(number);
            }
        } else if !is_in_branch
            && let Some(shape) = shape.iter().map(|size| at_launch.resolve(size)).collect()
        {
            sized.push((number, SlotField { buffer, element, shape }));
        }
    }
    let mut offsets = vec![0; temporaries.len()];
    let conflicts = Conflicts(lives.into_iter().map(Option::unwrap_or_default).collect());
    let size = conflicts.pack(fixed.clone(), &sizes, (0, Arena::ALIGNMENT), &mut offsets);
    let field = |number: usize| ArenaField {
        buffer: temporaries[number].buffer,
        offset: offsets[number],
        size: sizes[number],
    };
    let fields = fixed.into_iter().map(field).collect();
    Arena { size, fields, slots: assign_slots(sized, &conflicts) }
}

/// The arena that `function` has, as a frame whose fields are in the order of their steps.
pub(super) fn layout(function: &Function, context: ContextRef) -> Layout {
    let lives = lives(function, |step| matches!(step, Step::Dispatch { .. }));
    let mut sites = Vec::new();
    add_sites(&function.steps, 0, &mut 0, &mut sites);
    let arena = &function.frame;
    let mut places = HashMap::new();
    places
        .extend(arena.fields.iter().map(|f| (f.buffer, (FieldKind::Temporary, f.offset, f.size))));
    for (number, slot) in (0..).zip(&arena.slots) {
        places.extend(slot.iter().map(|field| (field.buffer, (FieldKind::Slot, number, 0))));
    }
    let mut filled = HashSet::new();
    walk(&function.steps, false, &mut |step, _| {
        if let Step::Fill { buffer, .. } = step {
            filled.insert(*buffer);
        }
    });

    let (alignment, mut fields) = (Arena::ALIGNMENT, Vec::new());
    for (temporary, life) in temporaries(function).into_iter().zip(lives) {
        let Some(&(kind, offset, size)) = places.get(&temporary.buffer) else { continue };
        let is_initialized = filled.contains(&temporary.buffer);
        let field = FrameField { kind, is_shared: false, is_initialized, offset, size, alignment };
        let stated = |size| constant(size).filter(|&size| size >= 0);
        let shape: Vec<_> = temporary.shape.iter().map(stated).collect();
        for site in life.unwrap_or_default().iter().flatten() {
            sites[site as usize].live.insert(fields.len());
        }
        fields
            .push((field, context.parse_type(&temporary.element.to_string()).memref(&shape, None)));
    }
    Layout { size: arena.size, alignment, fields, sites, read_only: 0 }
}

/// Adds a site for each dispatch in `steps`, which are list number `block`. The lists that have a
/// number go up to `last_block`.
fn add_sites(steps: &[Step], block: u64, last_block: &mut u64, sites: &mut Vec<Site>) {
    for step in steps {
        if let Step::Dispatch { .. } = step {
            sites.push(Site { block, live: Arrays::new() });
        }
        let numbered = Vec::from_iter(step.lists().map(|list| {
            *last_block += u64::from(!list.is_empty());
            (list, *last_block)
        }));
        numbered.into_iter().for_each(|(list, block)| add_sites(list, block, last_block, sites));
    }
}

fn temporaries(function: &Function) -> Vec<Temporary<'_>> {
    let mut temporaries = Vec::new();
    walk(&function.steps, false, &mut |step, is_in_branch| {
        if let &Step::Allocate { buffer, element, ref shape } = step {
            temporaries.push(Temporary { buffer, element, shape, is_in_branch });
        }
    });
    temporaries
}

/// Gives each temporary a slot that is free while it lives: if possible, one that already holds
/// the same shape, and so does not grow.
fn assign_slots(sized: Vec<(usize, SlotField)>, conflicts: &Conflicts) -> Vec<Vec<SlotField>> {
    let (mut slots, mut placed) = (Vec::<Vec<SlotField>>::new(), Placed::new(conflicts));
    let mut by_shape: HashMap<Vec<Expr>, BTreeSet<u64>> = HashMap::new();
    for (number, field) in sized {
        let alike = by_shape.entry(field.shape.clone()).or_default();
        let slot = placed.find_room(number, 1, |from| alike.range(from..).next().copied());
        let slot = slot.or_else(|| placed.find_room(number, 1, Some)).expect("slots go on");
        placed.insert(number, slot..slot + 1);
        alike.insert(slot);
        slots.resize_with(slots.len().max(slot as usize + 1), Vec::new);
        slots[slot as usize].push(field);
    }
    slots
}

fn constant(size: &Expr) -> Option<i64> {
    if let Expr::Int(size) = size { Some(*size) } else { None }
}

/// Shows `visit` each step before those inside it, and whether it is inside an `if` or a `choose`.
fn walk<'a>(steps: &'a [Step], is_in_branch: bool, visit: &mut impl FnMut(&'a Step, bool)) {
    for step in steps {
        visit(step, is_in_branch);
        for list in step.lists() {
            walk(
                list,
                is_in_branch || matches!(step, Step::If { .. } | Step::Choose { .. }),
                visit,
            );
        }
    }
}
