//! The host functions of a package, and their signatures in C.

use std::collections::HashMap;

use mtlc_format::{
    effects::written_parameters,
    element::ElementType,
    executable::Executable,
    plan::{self, Expr, Step},
};

use crate::{
    Contents,
    array::{Array, Element, Usage},
    device::{self, Kernel},
    names::{self, Names},
    text,
};

/// All that a package declares.
pub struct Interface<'a> {
    /// The package's name as an identifier.
    pub name: String,
    /// The function that gives the latest message.
    pub last_error: String,
    /// The name of the function that resets the state, if there is any.
    pub reset: Option<String>,
    /// Sorted by name. hatlib finds a function by the start of its name, and takes the first.
    pub functions: Vec<HostFunction<'a>>,
    pub kernels: Vec<DeviceFunction<'a>>,
}

pub struct HostFunction<'a> {
    pub name: String,
    /// The name in the source.
    pub export: &'a str,
    pub arguments: Vec<Array>,
    pub action: Action,
    /// The device functions that it may launch, by index.
    pub launches: Vec<usize>,
}

pub enum Action {
    Call {
        results: Vec<Array>,
    },
    /// The grid is in threads for OpenCL C, and in threadgroups for other languages.
    Dispatch {
        grid: Array,
        counts_threads: bool,
    },
}

pub struct DeviceFunction<'a> {
    pub name: String,
    pub kernel: Kernel<'a>,
    /// The threadgroups along each axis, where the package always launches the same number.
    pub grid: [Option<i64>; 3],
}

impl<'a> Interface<'a> {
    pub fn new(name: &str, prefix: &str, contents: Contents<'a>) -> Self {
        let mut kernels: Vec<_> = device::kernels(contents)
            .map(|kernel| DeviceFunction { name: String::new(), kernel, grid: [None; 3] })
            .collect();
        let indices: HashMap<_, _> =
            kernels.iter().map(|each| each.kernel.pipeline.name.as_str()).zip(0..).collect();

        let mut functions = Vec::new();
        for function in &contents.manifest.functions {
            let mut launches = Vec::new();
            for step in function.all_steps() {
                if let Step::Dispatch { kernel, threadgroups, .. } = step {
                    launches.push((indices[&**kernel], threadgroups.each_ref().map(constant)));
                }
            }
            functions.push((HostFunction::of_plan(function, contents.executable), launches));
        }
        // The kernels that mtlc made for a function are not for callers.
        let copies = contents.manifest.checked_copies();
        for (index, DeviceFunction { kernel, .. }) in kernels.iter_mut().enumerate() {
            if kernel.manifest.schedule.is_none() && !copies.contains(&*kernel.manifest.name) {
                functions.push((HostFunction::of_kernel(kernel), vec![(index, [None; 3])]));
            }
        }
        let mut grids = HashMap::new();
        for (function, launches) in &mut functions {
            for &(index, grid) in &*launches {
                let common = grids.entry(index).or_insert(grid);
                *common = [0, 1, 2].map(|axis| common[axis].filter(|_| common[axis] == grid[axis]));
                kernels[index].grid = *common;
                function.launches.push(index);
            }
            function.launches.sort_unstable();
            function.launches.dedup();
        }
        let mut functions: Vec<_> = functions.into_iter().map(|(function, _)| function).collect();

        let mut scope = Names::default();
        let last_error = scope.add(&format!("{prefix}{name}_last_error"));
        let wanted: Vec<_> =
            functions.iter().map(|each| format!("{prefix}{}", each.export)).collect();
        for (function, name) in functions.iter_mut().zip(scope.add_all(&wanted)) {
            function.name = name;
        }
        functions.sort_by(|a, b| a.name.cmp(&b.name));
        for device in &mut kernels {
            device.name = scope.add(&format!("{prefix}{}_device", device.kernel.pipeline.name));
        }
        let mut globals = contents.manifest.functions.iter().flat_map(|function| &function.globals);
        let has_state = globals.any(|global| global.state.is_some());
        let reset = has_state.then(|| scope.add(&format!("{prefix}{name}_reset")));
        let name = names::identifier(&format!("{prefix}{name}"));
        Self { name, last_error, reset, functions, kernels }
    }

    /// The prototypes of all functions.
    pub fn declarations(&self) -> String {
        let mut text = String::new();
        for function in &self.functions {
            text += &format!("/* {} */\n{};\n\n", function.summary(), function.prototype());
        }
        if let Some(reset) = &self.reset {
            text += &format!(
                "/* Gives every mutable global its initial value. */\nint {reset}(void);\n\n"
            );
        }
        text += "/* Why this thread's latest call that returned other than 0 failed. */\n";
        text + &format!("const char *{}(void);\n", self.last_error)
    }
}

impl<'a> HostFunction<'a> {
    fn of_plan(function: &'a plan::Function, executable: &Executable) -> Self {
        let (types, written) = (&function.source_types, written_parameters(function, executable));
        let mut scope = Names::default();
        let mut array = |name: String, element: &ElementType, source_type, shape: Vec<_>, usage| {
            Array::new(&mut scope, &name, Element::new(Some(*element), source_type), &shape, usage)
        };
        let name = |names: &[String], index: usize, stem: &str| {
            names.get(index).cloned().unwrap_or_else(|| format!("{stem}{index}"))
        };
        let mut arguments = Vec::new();
        for (index, parameter) in function.parameters.iter().enumerate() {
            let (element, shape) = parameter.ty();
            let usage = if written[index] { Usage::InputOutput } else { Usage::Input };
            arguments.push(array(
                name(&function.parameter_names, index, "arg"),
                &element,
                types.parameter(index),
                shape,
                usage,
            ));
        }
        let results = function.results.iter().enumerate().map(|(index, result)| {
            let (element, shape) = result.ty();
            let shape = shape.iter().map(|size| constant(size)?.try_into().ok()).collect();
            array(
                name(&function.result_names, index, "result"),
                &element,
                types.result(index),
                shape,
                Usage::Output,
            )
        });
        let action = Action::Call { results: results.collect() };
        Self { name: String::new(), export: &function.name, arguments, action, launches: vec![] }
    }

    fn of_kernel(kernel: &mut Kernel<'a>) -> Self {
        let counts_threads = kernel.manifest.opencl.is_some();
        let (name, unit) = if counts_threads {
            ("global_size", "work-items")
        } else {
            ("threadgroups", "threadgroups")
        };
        let element = Element::Plain(ElementType::I64);
        let grid = Array {
            description: format!("the number of {unit} along x, y and z"),
            ..Array::new(&mut kernel.scope, name, element, &[Some(3)], Usage::Input)
        };
        Self {
            name: String::new(),
            export: &kernel.pipeline.name,
            arguments: kernel.arguments.iter().map(|(array, _)| array.clone()).collect(),
            action: Action::Dispatch { grid, counts_threads },
            launches: Vec::new(),
        }
    }

    /// The arguments, and then the results or the grid.
    pub fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.arguments.iter().chain(match &self.action {
            Action::Call { results } => &results[..],
            Action::Dispatch { grid, .. } => std::slice::from_ref(grid),
        })
    }

    /// A sentence that is harmless in a comment.
    pub fn summary(&self) -> String {
        let name = text::c_string(self.export);
        let types =
            |arrays: &[Array]| text::join(arrays.iter().map(|each| &each.description), ", ");
        match &self.action {
            Action::Call { results } => {
                format!("Calls {name}: ({}) -> ({})", types(&self.arguments), types(results))
            }
            Action::Dispatch { .. } => format!("Launches the kernel {name}"),
        }
    }

    pub fn prototype(&self) -> String {
        let lines: Vec<_> = self.arrays().map(|array| array.declarations().join(", ")).collect();
        if lines.is_empty() {
            return format!("int {}(void)", self.name);
        }
        format!("int {}(\n    {})", self.name, lines.join(",\n    "))
    }
}

fn constant(expression: &Expr) -> Option<i64> {
    if let Expr::Int(value) = expression { Some(*value) } else { None }
}
