//! What a kernel assumes of its buffers because it cannot see their addresses.
//!
//! Each pointer argument is an object of its own, is not null, and is indexed with 32 bits. Where
//! that can show in a result, the manifest tells the runtime to refuse a launch that breaks it.

use std::collections::{BTreeSet, HashMap};

use mtlc_format::{
    element::ElementType,
    manifest::Argument,
    opencl::{Assumptions, Reach},
    target::MAX_ELEMENTS,
};
use mtlc_ir::{Diagnostic, DiagnosticKind};

use super::{
    flat::{Action, Body, Id, Step, Storage},
    parameters::Signature,
    pointers::{Origin, Origins},
};

/// OpenCL starts every buffer at a multiple of this.
const BUFFER_ALIGNMENT: u64 = 128;

/// Buffers are named by their objects.
#[derive(Default)]
struct Observed {
    distinct: BTreeSet<[usize; 2]>,
    not_null: BTreeSet<usize>,
}

/// The assumptions of a kernel.
pub fn assumptions(body: &Body, signature: &Signature, origins: &Origins) -> Assumptions {
    let mut observed = Observed::default();
    for [a, b] in body.steps().filter_map(|step| compared(body, origins, step)) {
        observed.compare(&a, &b);
    }
    let objects = exposed(body, origins);
    let exposed = Origin { objects, may_be_null: true, ..Origin::nowhere() };
    observed.compare(&exposed, &exposed);

    let argument = |object: usize| signature.buffer_arguments.get(&object).copied();
    let pairs = observed.distinct.into_iter();
    let reach = |(object, unit): (usize, u64)| {
        let argument = argument(object)?;
        let Argument::Pointer(declared) = &signature.arguments[argument as usize] else {
            return None;
        };
        // No array has over 2³¹ elements, and a pointer to bytes or structs takes any array.
        let element = declared.element.filter(|&element| element != ElementType::I8);
        let largest = element.map_or(8, ElementType::size) as u64;
        (unit < largest).then_some(Reach { argument, bytes: unit * MAX_ELEMENTS })
    };
    let mut reach: Vec<_> = smallest_units(body, origins).into_iter().filter_map(reach).collect();
    reach.sort_by_key(|reach| reach.argument);
    Assumptions {
        distinct: pairs.filter_map(|[a, b]| Some([argument(a)?, argument(b)?])).collect(),
        not_null: observed.not_null.into_iter().filter_map(argument).collect(),
        reach,
    }
}

/// A warning for the first test of whether two buffers are one. Only mtlc's runtime reads the
/// manifest.
pub fn warning(body: &Body, origins: &Origins) -> Option<Diagnostic> {
    let mut steps = body.order().into_iter().flat_map(|block| &body.blocks[block].steps);
    steps.find_map(|step| {
        let [a, b] = compared(body, origins, step)?.map(|origin| origin.objects);
        let buffer = |objects: &BTreeSet<usize>| {
            let mut objects = objects.iter().map(|&object| &body.objects[object]);
            Some(&objects.find(|object| matches!(object.storage, Storage::Buffer(_)))?.name)
        };
        a.is_disjoint(&b).then_some(())?;
        let message = format!(
            "`{}` and `{}` compare as different buffers, so a launch that passes one buffer for \
             both is refused",
            buffer(&a)?,
            buffer(&b)?
        );
        let warning = Diagnostic::new(DiagnosticKind::Warning, step.location.position(), message);
        Some(warning.help("let the host say in an argument whether they are the same"))
    })
}

impl Observed {
    fn compare(&mut self, a: &Origin, b: &Origin) {
        for (own, other) in [(a, b), (b, a)] {
            for &first in &own.objects {
                self.distinct.extend(other.objects.range(first + 1..).map(|&next| [first, next]));
                self.not_null.extend(other.may_be_null.then_some(first));
            }
        }
    }
}

fn compared(body: &Body, origins: &Origins, step: &Step) -> Option<[Origin; 2]> {
    let (Action::Compare(_), &[a, b]) = (&step.action, &step.operands[..]) else { return None };
    body.ty(a).is_pointer().then(|| [a, b].map(|pointer| origins.get(body, pointer)))
}

/// The objects whose addresses take part in arithmetic or reach the host. A difference within one
/// object and a test of alignment do not count.
fn exposed(body: &Body, origins: &Origins) -> BTreeSet<usize> {
    let objects = |pointer: Id| origins.get(body, pointer).objects;
    let casts = body.steps().filter(|step| matches!(step.action, Action::ToInteger));
    let addresses: HashMap<Id, _> =
        casts.map(|cast| (cast.results[0], objects(cast.operands[0]))).collect();
    let is_harmless = |step: &Step| match (&step.action, &step.operands[..]) {
        (Action::Plain("arith.subi"), [a, b]) => {
            addresses.get(a).is_some_and(|own| own.len() == 1 && addresses.get(b) == Some(own))
        }
        (Action::Plain("arith.andi"), &[_, mask]) => {
            body.bits(mask).is_some_and(|mask| mask < BUFFER_ALIGNMENT)
        }
        (Action::Plain("arith.remui"), &[_, divisor]) => {
            body.bits(divisor).is_some_and(|divisor| BUFFER_ALIGNMENT.is_multiple_of(divisor))
        }
        _ => false,
    };
    let mut used: Vec<Id> = Vec::new();
    for block in &body.blocks {
        used.extend(block.phis.iter().flat_map(|phi| &phi.incoming).map(|&(_, value)| value));
        used.extend(block.steps.iter().filter(|it| !is_harmless(it)).flat_map(|it| &it.operands));
        used.extend(block.exit.selector);
    }
    let mut exposed: BTreeSet<usize> =
        used.iter().filter_map(|value| addresses.get(value)).flatten().copied().collect();

    let reads_number = |step: &&Step| {
        step.is_access() && step.results.first().is_some_and(|&it| !body.ty(it).is_pointer())
    };
    let read_as_numbers: BTreeSet<usize> =
        body.steps().filter(reads_number).flat_map(|step| objects(step.operands[0])).collect();
    let shows = |object: &usize| {
        read_as_numbers.contains(object)
            || matches!(body.objects[*object].storage, Storage::Buffer(_))
    };
    for step in body.steps().filter(|step| matches!(step.action, Action::Store(_))) {
        let (place, value) = (step.operands[0], step.operands[1]);
        if body.ty(value).is_pointer() && objects(place).iter().any(shows) {
            exposed.extend(objects(value));
        }
    }
    exposed
}

/// For each object, the fewest bytes that an offset or an index into it counts.
fn smallest_units(body: &Body, origins: &Origins) -> HashMap<usize, u64> {
    let mut units = HashMap::new();
    for step in body.steps() {
        let moved = step.results.first().or(step.operands.get(1)).filter(|_| step.is_access());
        let mut size = moved.map_or(u64::MAX, |&value| body.ty(value).size());
        if let Action::Load(how) | Action::Store(how) = step.action {
            size = size.min(how.alignment);
        }
        for &pointer in step.operands.iter().filter(|&&value| body.ty(value).is_pointer()) {
            let Origin { objects, shift, .. } = origins.get(body, pointer);
            for object in objects {
                let unit = units.entry(object).or_insert(u64::MAX);
                *unit = size.min(1 << shift).min(*unit);
            }
        }
    }
    units
}
