//! Calls of one function or kernel.

use std::time::Duration;

use mtlc_runtime::{self as runtime, Error, Grid, Outcome, RunOptions, Timing};
use pyo3::{
    exceptions::PyValueError,
    prelude::*,
    types::{PyList, PyTuple},
};

use crate::{
    argument::{Argument, Plain},
    array::Maker,
    element::widened_bytes,
    value::{Value, output},
    work::{at_signals, detached},
};

#[pyclass(frozen, module = "mtlc._native")]
pub struct Callee {
    pub module: runtime::Module,
    pub name: String,
    /// One for each parameter.
    pub plain: Vec<Option<Plain>>,
    /// One for each result.
    pub makers: Vec<Maker>,
    /// The class `numpy.ndarray`.
    pub ndarray: Py<PyAny>,
}

/// How many threads run a kernel.
#[derive(FromPyObject)]
enum Launch<'py> {
    /// Three sizes, the number of dimensions if they count threads, and the global offset.
    Direct(u32, u32, u32, Option<u32>, Option<[u32; 3]>),
    /// The numbers of threadgroups are in this array.
    Indirect(Bound<'py, Value>),
}

/// What `mtlc.Timing` is made of.
#[derive(IntoPyObject)]
struct Measured {
    seconds: f64,
    latency_seconds: f64,
    samples: usize,
    calls_per_sample: u32,
    bytes: u64,
    operations: Option<u64>,
}

impl From<Timing> for Measured {
    fn from(timing: Timing) -> Self {
        let Timing { median, latency, samples, calls_per_sample, bytes, operations, .. } = timing;
        let (seconds, latency_seconds) = (median.as_secs_f64(), latency.as_secs_f64());
        Self { seconds, latency_seconds, samples, calls_per_sample, bytes, operations }
    }
}

/// The results; or for a benchmark, what it measured.
#[derive(IntoPyObject)]
enum Returned<'py> {
    One(Py<PyAny>),
    Several(Bound<'py, PyList>),
    Timing(Measured),
}

#[pymethods]
impl Callee {
    /// `arguments` is a tuple of the caller's own, or a list of those that the package converted.
    /// If one of the caller's needs that, nothing runs and this gives `None`. A function has no
    /// `launch`. Times are in seconds.
    fn run<'py>(
        &self,
        arguments: &Bound<'py, PyAny>,
        launch: Option<Launch<'_>>,
        on_device: Option<Vec<usize>>,
        timeout: Option<f64>,
        benchmark: Option<f64>,
    ) -> PyResult<Option<Returned<'py>>> {
        let (py, Self { module, name, .. }) = (arguments.py(), self);
        let taken = match arguments.cast_exact::<PyTuple>() {
            Ok(given) => self.take(given),
            Err(_) => Some(arguments.extract()?),
        };
        let Some(arguments) = taken else { return Ok(None) };
        let mut options = RunOptions::default();
        options.on_device = on_device.unwrap_or_default();
        options.timeout = timeout.map(duration).transpose()?;
        options.benchmark = benchmark.map(duration).transpose()?;
        options.interrupt = Some(at_signals());
        match launch {
            None => self.make(py, &arguments, |values| module.call(name, values, &options)),
            Some(Launch::Direct(x, y, z, dimensions, offset)) => {
                options.work_dimensions = dimensions;
                options.global_offset = offset.unwrap_or_default();
                let grid = if dimensions.is_some() { Grid::Threads } else { Grid::Threadgroups };
                self.make(py, &arguments, |it| module.dispatch(name, it, grid([x, y, z]), &options))
            }
            Some(Launch::Indirect(counts)) => {
                let counts = counts.get().buffer();
                self.make(py, &arguments, |it| module.dispatch_indirect(name, it, counts, &options))
            }
        }
        .map(Some)
    }

    fn threadgroup_size(&self, py: Python<'_>) -> PyResult<[u32; 3]> {
        detached(py, || self.module.program().threadgroup_size(&self.name))
    }
}

impl Callee {
    fn take<'py>(&self, given: &Bound<'py, PyTuple>) -> Option<Vec<Argument<'py>>> {
        let pairs = (given.len() == self.plain.len()).then(|| self.plain.iter().zip(given))?;
        pairs.map(|(plain, given)| plain.as_ref()?.take(&given, &self.ndarray)).collect()
    }

    /// Copies the host's arrays, makes the call, and copies back what it wrote, all without the GIL.
    fn make<'py>(
        &self,
        py: Python<'py>,
        arguments: &[Argument<'_>],
        call: impl FnOnce(&mut [runtime::Value]) -> Result<Outcome, Error> + Send,
    ) -> PyResult<Returned<'py>> {
        let (timing, outputs) = detached(py, || {
            let values = arguments.iter().map(Argument::to_value);
            let mut values = values.collect::<Result<Vec<_>, _>>()?;
            let outcome = call(&mut values).map_err(|error| self.with_name(error))?;
            for (index, (argument, value)) in arguments.iter().zip(values).enumerate() {
                if let Argument::Host(array, _) = argument
                    && outcome.written.contains(&index)
                {
                    array.overwrite(&widened_bytes(value))?;
                }
            }
            Ok((outcome.timing, Vec::from_iter(outcome.results.into_iter().map(output))))
        })?;
        if let Some(timing) = timing {
            return Ok(Returned::Timing(timing.into()));
        }
        let mut arrays = self.makers.iter().zip(outputs).map(|(maker, it)| maker.make(py, it));
        if arrays.len() == 1
            && let Some(only) = arrays.next()
        {
            return only.map(Returned::One);
        }
        PyList::new(py, arrays.collect::<PyResult<Vec<_>>>()?).map(Returned::Several)
    }

    /// The runtime calls an argument by its position.
    fn with_name(&self, error: Error) -> Error {
        let Error::Argument { name, index, problem } = &error else { return error };
        let export = self.module.program().export(name).ok();
        match export.and_then(|export| export.parameters.into_iter().nth(*index)?.name) {
            Some(input) => Error::Value(format!("input `{input}` of `{name}`: {problem}")),
            None => error,
        }
    }
}

fn duration(seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds).map_err(|error| PyValueError::new_err(error.to_string()))
}
