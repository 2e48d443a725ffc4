//! From the functions that a kernel reaches to one flat body.

mod arithmetic;
mod atomics;
mod build;
mod calls;
mod constants;
mod copies;
mod dot_products;
mod function;
mod groups;
mod images;
mod long_long;
mod printing;

use std::collections::HashMap;

use mtlc_ir::{Diagnostic, DiagnosticKind, Location};

use super::{
    Places,
    flat::{Body, Id},
    llvm::{Function, Type, Unit},
};

/// The scalars of an LLVM value.
pub type Lanes = Vec<Id>;

/// Writes a body, one block at a time.
pub struct Inliner<'a> {
    unit: &'a Unit<'a>,
    functions: &'a HashMap<&'a str, &'a Function<'a>>,
    places: &'a Places<'a>,
    pub body: Body,
    /// Where steps go, and the location that they get.
    block: usize,
    pub location: Location,
    /// The object of each global that has been used.
    globals: HashMap<&'a str, usize>,
    /// The functions that are being inlined, outermost first.
    callers: Vec<&'a Function<'a>>,
    /// What a pointer was last said to point to, by which copies choose their pieces.
    pointees: HashMap<Id, Type>,
    /// The pointer and the result of the last load, if nothing has been written since.
    last_load: Option<(Id, Lanes)>,
    /// The last insertion into a vector at an index that is no constant.
    last_insertion: Option<Insertion>,
    /// Whether the work-items of a group copy memory together.
    pub has_group_copies: bool,
}

struct Insertion {
    before: Lanes,
    index: Id,
    lane: Id,
    after: Lanes,
}

impl<'a> Inliner<'a> {
    pub fn new(
        unit: &'a Unit<'a>,
        functions: &'a HashMap<&'a str, &'a Function<'a>>,
        places: &'a Places<'a>,
        location: Location,
    ) -> Self {
        let mut inliner = Self {
            unit,
            functions,
            places,
            body: Body::default(),
            block: 0,
            location,
            globals: HashMap::new(),
            callers: Vec::new(),
            pointees: HashMap::new(),
            last_load: None,
            last_insertion: None,
            has_group_copies: false,
        };
        inliner.add_block();
        inliner
    }

    fn error(&self, kind: DiagnosticKind, message: String) -> Diagnostic {
        Diagnostic::new(kind, self.location.position(), message)
    }

    /// For what only clang's own extensions of the language lead to.
    fn foreign(&self, what: &str) -> Diagnostic {
        let message = format!("this compiles to LLVM's `{what}`, which mtlc cannot translate");
        self.error(DiagnosticKind::Unsupported, message)
            .help("use the operators and built-in functions of OpenCL C instead")
    }
}
