//! One kernel, between LLVM IR and MLIR.

use std::collections::HashMap;

use mtlc_format::{
    manifest::{Argument, OpenClInterface},
    opencl::{Hidden, Launch},
    target::{MAX_BINDINGS, MAX_CONSTANTS},
};
use mtlc_ir::{Diagnostic, DiagnosticKind, Location, Result};

use super::{
    Options, Places, addresses, alignments, doubles,
    flat::{Action, Body, Query},
    inline::Inliner,
    llvm::{Function, Type, Unit},
    parameters::{self, Declared, Signature},
    pointers::Origins,
    promote::promote,
    refusals,
    spill::Spill,
};

pub struct Kernel {
    pub name: String,
    pub location: Location,
    pub body: Body,
    pub signature: Signature,
    pub hidden: Vec<Hidden>,
    /// Whether its work-items wait for each other, so that none may be left out.
    pub whole_groups: bool,
    pub required_size: Option<[u32; 3]>,
    pub size_hint: Option<[u32; 3]>,
    /// That of `intel_reqd_sub_group_size`, if the kernel could tell another.
    pub required_simd_width: Option<i64>,
}

impl Kernel {
    /// Inlines all that `function` calls, turns its variables into values, and checks the result.
    pub fn new<'a>(
        unit: &'a Unit<'a>,
        functions: &'a HashMap<&'a str, &'a Function<'a>>,
        places: &'a Places<'a>,
        function: &'a Function<'a>,
        options: &Options<'_>,
    ) -> Result<Self> {
        let location = places.of_function(function).unwrap_or(places.context.location(None));
        let declared = parameters::declared(function, &unit.metadata);
        let mut inliner = Inliner::new(unit, functions, places, location);
        let spill = options.values_in_buffer.then(|| Spill::new(&mut inliner));
        let mut signature = Signature { spill, ..Signature::default() };
        let arguments = (0..).zip(&declared).map(|(position, parameter)| {
            match parameter
                .space
                .filter(|_| options.known_pointers.iter().any(|it| it.position == position))
            {
                Some(space) => Ok(signature.add_known(&mut inliner, parameter, space)),
                None => signature.add(&mut inliner, parameter),
            }
        });
        let mut arguments: Vec<_> = arguments.collect::<Result<_>>()?;
        signature.add_spill(&mut inliner);
        parameters::apply_known(&mut inliner, &declared, options.known_pointers, &mut arguments)?;
        let inlined = inliner.inline(function, arguments);
        let Inliner { mut body, has_group_copies, .. } = inliner;
        let checked = inlined.and_then(|_| {
            promote(&mut body);
            alignments::raise_alignments(&mut body);
            doubles::narrow(&mut body);
            refusals::check_types(&body)
        });
        check_parameters(&declared, location, checked)?;

        let has_barriers = body.steps().any(|step| matches!(step.action, Action::Barrier));
        let mut hidden = vec![Hidden::GlobalSize, Hidden::GlobalOffset];
        if body.steps().any(|step| matches!(step.action, Action::Query(Query::WorkDim))) {
            hidden.push(Hidden::WorkDim);
        }
        let size = |kind| unit.metadata.size(function.attachments.get(kind)?);
        let has_groups = body.steps().any(|step| matches!(step.action, Action::Group(_)));
        let width = function.attachments.get("intel_reqd_sub_group_size").filter(|_| has_groups);
        Ok(Self {
            required_simd_width: width.and_then(|node| unit.metadata.numbers(node).pop()),
            name: function.source_name(),
            location,
            body,
            signature,
            hidden,
            whole_groups: has_barriers || has_group_copies || has_groups,
            required_size: size("reqd_work_group_size"),
            size_hint: size("work_group_size_hint"),
        })
    }

    /// What the manifest will say.
    pub fn interface(&self, origins: &Origins) -> OpenClInterface {
        let launch = Launch {
            hidden: self.hidden.clone(),
            whole_groups: self.whole_groups,
            local_memory: self.signature.local_memory.clone(),
            assumes: addresses::assumptions(&self.body, &self.signature, origins),
        };
        OpenClInterface { arguments: self.signature.arguments.clone(), launch }
    }

    /// A diagnostic about the kernel as a whole.
    pub fn error(&self, kind: DiagnosticKind, message: String) -> Diagnostic {
        Diagnostic::new(kind, self.location.position(), message)
    }

    pub fn check_limits(&self) -> Result {
        let (name, inputs) = (&self.name, &self.signature.inputs);
        let buffers = inputs.iter().filter(|input| input.is_buffer).count();
        if buffers > MAX_BINDINGS {
            let is_image = |argument| matches!(argument, &Argument::Image(_));
            let has_images = self.signature.arguments.iter().any(is_image);
            let images = if has_images { " and images" } else { "" };
            let message = format!(
                "kernel `{name}` has {buffers} `__global` and `__constant` pointer arguments{images}, \
                 and the limit is {MAX_BINDINGS}"
            );
            return Err(self
                .error(DiagnosticKind::Limit, message)
                .help("pass several arrays in one buffer, with their offsets"));
        }
        let print = self.body.steps().find(|step| matches!(step.action, Action::Print(_)));
        if let Some(print) = print.filter(|_| buffers == MAX_BINDINGS) {
            return Err(refusals::no_room_to_print(print.location));
        }
        let (words, hidden) = (inputs.len() - buffers, self.hidden.iter().map(|it| it.words()));
        let room = MAX_CONSTANTS - hidden.sum::<u32>() as usize;
        if words > room {
            let message = format!(
                "the values that kernel `{name}` is passed take {words} constants of 4 bytes, and \
                 there is room for {room}"
            );
            return Err(self
                .error(DiagnosticKind::Limit, message)
                .help("pass some of them in a struct, through a `__constant` pointer"));
        }
        Ok(())
    }
}

/// Refuses a parameter of a type that Metal lacks. If the body was refused for the same reason, its
/// line comes first, and the parameter is a note.
fn check_parameters(declared: &[Declared], kernel: Location, body: Result) -> Result {
    for Declared { description, ty, .. } in declared {
        let mut scalars = ty.iter().flat_map(|ty| ty.leaves());
        let own = match scalars.try_for_each(|(_, ty)| refusals::check_type(ty, kernel)) {
            Err(own) => own,
            Ok(()) if ty.iter().any(Type::has_long_long) => {
                refusals::long_long("in a kernel's parameter", kernel)
            }
            Ok(()) => continue,
        };
        let error = body.err().filter(|error| error.message == own.message).unwrap_or(own);
        let note = format!("the kernel takes `{} {}`", description.type_name, description.name);
        return Err(error.note(kernel.position(), note));
    }
    body
}
