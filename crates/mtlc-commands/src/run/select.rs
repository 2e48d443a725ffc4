//! Decides which function or kernel the flags mean.

use anyhow::{Result, bail};
use mtlc_runtime::{Grid, Program, Slot};

use super::{Usage, args::CallArgs};

const NO_MANIFEST: &str =
    "\n  functions are in the manifest, FILE.json, and this executable has none beside it";

pub enum Callee {
    Function(String),
    Kernel(String, Grid),
}

impl Callee {
    pub fn name(&self) -> &str {
        let (Self::Function(name) | Self::Kernel(name, _)) = self;
        name
    }

    /// The names of a function's inputs and of its results, if it has any.
    pub fn names(&self, program: &Program) -> [Vec<String>; 2] {
        let Self::Function(name) = self else { return Default::default() };
        let slots = program.export(name).map(|export| [export.parameters, export.results]);
        let names = |slots: Vec<Slot>| slots.into_iter().map_while(|slot| slot.name).collect();
        slots.unwrap_or_default().map(names)
    }
}

pub fn callee(program: &Program, args: &CallArgs) -> Result<Callee> {
    let grid = args
        .threadgroups
        .map(Grid::Threadgroups)
        .or(args.global_size.map(|(size, _)| Grid::Threads(size)));
    let functions: Vec<&str> = program.functions().collect();
    let kernels: Vec<&str> = program.kernels().collect();
    let hint = if program.has_manifest() { "" } else { NO_MANIFEST };
    let names = || format!("{}{}{hint}", list("functions", &functions), list("kernels", &kernels));

    let name = match (args.function.as_deref(), &functions[..], &kernels[..]) {
        (Some(name), ..) => name,
        (None, [], []) => bail!("the executable has no function or kernel{hint}"),
        (None, [only], _) if grid.is_none() || kernels.is_empty() => only,
        (None, _, [only]) if grid.is_some() || functions.is_empty() => only,
        _ => bail!(Usage(format!("choose what to run with --function{}", names()))),
    };
    match (grid, functions.contains(&name), kernels.contains(&name)) {
        (None, true, _) if args.global_offset.is_some() => {
            bail!(Usage(format!("`{name}` is a function, which takes no --global-offset")))
        }
        (None, true, _) => Ok(Callee::Function(name.into())),
        (Some(grid), _, true) => Ok(Callee::Kernel(name.into(), grid)),
        (None, false, true) => {
            bail!(Usage(format!("kernel `{name}` needs --threadgroups or --global-size{hint}")))
        }
        (Some(_), true, false) => bail!(Usage(format!(
            "`{name}` is a function, which chooses its own grids; \
             leave out --threadgroups and --global-size"
        ))),
        (_, false, false) => bail!("there is no function or kernel `{name}`{}", names()),
    }
}

fn list(kind: &str, names: &[&str]) -> String {
    if names.is_empty() { String::new() } else { format!("\n  {kind}: {}", names.join(", ")) }
}
