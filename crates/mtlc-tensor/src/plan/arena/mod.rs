//! Packs a plan's temporaries into one arena.
//!
//! These stay outside, with memory of their own: results; what a loop carries into the iteration
//! that allocates it again; and arrays whose size depends on data or on a loop's progress, or is
//! dynamic and needed only in a branch, which may exist to avoid just that allocation.

mod liveness;
mod sizes;

use std::collections::{HashMap, HashSet};

use mtlc_format::{
    element::ElementType,
    plan::{Arena, ArenaField, Buffer, Expr, Function, SlotField, Step},
    target::MAX_ELEMENTS,
};
use mtlc_ir::{
    ContextRef,
    native::{FieldKind, FrameField},
};
use mtlc_kernel::frames::{Conflicts, Layout, Site};

use self::{liveness::Liveness, sizes::AtLaunch};

/// One `allocate` step.
struct Temporary<'a> {
    buffer: Buffer,
    element: ElementType,
    shape: &'a [Expr],
    is_in_branch: bool,
}

/// The arena of `function`.
pub(super) fn pack(function: &Function) -> Arena {
    let (temporaries, liveness) = analyze(function);
    let at_launch = AtLaunch::of(function);
    let (mut sizes, mut fixed, mut sized) = (vec![0; temporaries.len()], Vec::new(), Vec::new());
    for (number, temporary) in temporaries.iter().enumerate() {
        let Temporary { buffer, element, shape, is_in_branch } = *temporary;
        if liveness.results.contains(&number) || liveness.conflicts.of(number).contains(&number) {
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
    let size = liveness.conflicts.pack(fixed.clone(), &sizes, (0, Arena::ALIGNMENT), &mut offsets);
    let field = |number: usize| ArenaField {
        buffer: temporaries[number].buffer,
        offset: offsets[number],
        size: sizes[number],
    };
    let fields = fixed.into_iter().map(field).collect();
    Arena { size, fields, slots: assign_slots(sized, &liveness.conflicts) }
}

/// The arena that `function` has, as a frame whose fields are in the order of their steps.
pub(super) fn layout(function: &Function, context: ContextRef) -> Layout {
    let (temporaries, liveness) = analyze(function);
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

    let (alignment, mut fields, mut numbers) = (Arena::ALIGNMENT, Vec::new(), HashMap::new());
    for (number, temporary) in temporaries.iter().enumerate() {
        let Some(&(kind, offset, size)) = places.get(&temporary.buffer) else { continue };
        let is_initialized = filled.contains(&temporary.buffer);
        let field = FrameField { kind, is_shared: false, is_initialized, offset, size, alignment };
        let stated = |size| constant(size).filter(|&size| size >= 0);
        let shape: Vec<_> = temporary.shape.iter().map(stated).collect();
        numbers.insert(number, fields.len());
        fields
            .push((field, context.parse_type(&temporary.element.to_string()).memref(&shape, None)));
    }
    let in_frame = |Site { block, live }| Site {
        block,
        live: live.iter().filter_map(|number| numbers.get(number).copied()).collect(),
    };
    let sites = liveness.sites.into_iter().map(in_frame).collect();
    Layout { size: arena.size, alignment, fields, sites, read_only: 0 }
}

fn analyze(function: &Function) -> (Vec<Temporary<'_>>, Liveness) {
    let mut temporaries = Vec::new();
    walk(&function.steps, false, &mut |step, is_in_branch| {
        if let &Step::Allocate { buffer, element, ref shape } = step {
            temporaries.push(Temporary { buffer, element, shape, is_in_branch });
        }
    });
    let buffers: Vec<Buffer> = temporaries.iter().map(|temporary| temporary.buffer).collect();
    let liveness = Liveness::of(function, &buffers);
    (temporaries, liveness)
}

/// Gives each temporary a slot that is free while it lives: if possible, one that already holds
/// the same shape, and so does not grow.
fn assign_slots(sized: Vec<(usize, SlotField)>, conflicts: &Conflicts) -> Vec<Vec<SlotField>> {
    let (mut slots, mut homes) = (Vec::<Vec<SlotField>>::new(), HashMap::<usize, usize>::new());
    for (number, field) in sized {
        let taken: HashSet<usize> =
            conflicts.of(number).iter().filter_map(|other| homes.get(other).copied()).collect();
        let mut free = (0..slots.len()).filter(|slot| !taken.contains(slot));
        let has_shape = |&slot: &usize| slots[slot].iter().any(|other| other.shape == field.shape);
        let slot = free.clone().find(has_shape).or(free.next()).unwrap_or(slots.len());
        slots.resize_with(slots.len().max(slot + 1), Vec::new);
        slots[slot].push(field);
        homes.insert(number, slot);
    }
    slots
}

fn constant(size: &Expr) -> Option<i64> {
    if let Expr::Int(size) = size { Some(*size) } else { None }
}

/// Shows `visit` each step before those inside it, and whether it is inside an `if`.
fn walk<'a>(steps: &'a [Step], is_in_branch: bool, visit: &mut impl FnMut(&'a Step, bool)) {
    for step in steps {
        visit(step, is_in_branch);
        for list in lists(step) {
            walk(list, is_in_branch || matches!(step, Step::If { .. }), visit);
        }
    }
}

fn lists(step: &Step) -> [&[Step]; 2] {
    match step {
        Step::If { then: first, otherwise: second, .. }
        | Step::While { before: first, body: second, .. } => [first, second],
        _ => [&[], &[]],
    }
}
