//! Apple's tools for each target that a compilation has.

use std::{cell::RefCell, collections::HashMap, sync::Arc};

use mtlc_apple::Toolchain;
use mtlc_format::{loader::NEWEST_IREE_SOURCE, target::Target};

use crate::{Container, Error, Metallib, Options, timing::Timing};

/// The outcome of a search.
pub struct Tools {
    pub toolchain: Option<Toolchain>,
    /// Why there is none, if one was wanted.
    pub note: Option<String>,
}

/// Searches once for each target.
pub struct Toolchains<'a> {
    options: &'a Options,
    timing: &'a Timing,
    found: RefCell<HashMap<Target, Arc<Tools>>>,
}

impl<'a> Toolchains<'a> {
    pub fn new(options: &'a Options, timing: &'a Timing) -> Self {
        Self { options, timing, found: RefCell::default() }
    }

    pub fn find(&self, target: Target) -> Result<Arc<Tools>, Error> {
        let mut found = self.found.borrow_mut();
        if let Some(tools) = found.get(&target) {
            return Ok(tools.clone());
        }
        let tools = self.timing.measure("find Apple's tools", || search(self.options, target))?;
        Ok(found.entry(target).or_insert(tools.into()).clone())
    }
}

fn search(options: &Options, target: Target) -> Result<Tools, Error> {
    let apple = options.for_apple(target)?;
    let version = target.msl_version;
    let needs_metallib = options.container == Container::Iree && version > NEWEST_IREE_SOURCE;
    let why = format!("IREE's loader takes MSL {version} only as a metallib");
    if options.metallib == Metallib::Never {
        return if needs_metallib {
            Err(Error::Usage(format!("{why}, which --metallib never rules out")))
        } else {
            Ok(Tools { toolchain: None, note: None })
        };
    }
    match Toolchain::find(&apple) {
        Ok(toolchain) => Ok(Tools { toolchain: Some(toolchain), note: None }),
        Err(missing) if needs_metallib => Err(Error::Tool(format!("{why}, and {missing:#}"))),
        Err(missing) if options.metallib == Metallib::Always => {
            Err(Error::Tool(format!("{missing:#}")))
        }
        Err(missing) => {
            let (problem, remedy) = (missing.fault.problem(), missing.fault.remedy());
            let note = format!(
                "the executable carries MSL source only, which Metal compiles on load: {problem}; {remedy}"
            );
            Ok(Tools { toolchain: None, note: Some(note) })
        }
    }
}
