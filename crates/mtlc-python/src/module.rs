//! One instance of a loaded program: its signatures, calls and state.

use std::time::Duration;

use mtlc_runtime::{self as runtime, Error, Grid, Outcome, Passing, RunOptions, Slot, Timing};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::{
    element::{Element, widened_bytes},
    memory::Lent,
    value::{Output, Value, output},
    work::{at_signals, detached},
};

#[pyclass(frozen, module = "mtlc._native")]
pub struct Module(pub runtime::Module);

/// An array on the device, or a dense one of the host with the name of its element type.
enum Argument<'py> {
    Device(runtime::Value),
    Host(Lent<'py>, Element),
}

impl<'py> FromPyObject<'_, 'py> for Argument<'py> {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(value) = given.cast::<Value>() {
            return Ok(Self::Device(value.get().0.clone()));
        }
        let (array, element): (Bound<'py, PyAny>, Element) = given.extract()?;
        Ok(Self::Host(Lent::new(&array)?, element))
    }
}

impl Argument<'_> {
    fn to_value(&self) -> Result<runtime::Value, Error> {
        match self {
            Self::Device(value) => Ok(value.clone()),
            Self::Host(array, element) => {
                let mut value = array.to_value(*element)?;
                value.set_origin(array.address(), true);
                Ok(value)
            }
        }
    }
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

/// What `mtlc.Parameter` is made of.
#[derive(IntoPyObject)]
struct Described {
    name: Option<String>,
    element: Option<String>,
    shape: Option<Vec<Option<u64>>>,
    type_name: String,
    is_written: bool,
}

fn describe(slots: Vec<Slot>) -> Vec<Described> {
    let one = |slot: Slot| Described {
        element: slot.element.map(|stored| Element::name(stored, slot.source_type)),
        is_written: slot.passing == Passing::Written,
        name: slot.name,
        shape: slot.shape,
        type_name: slot.type_name,
    };
    slots.into_iter().map(one).collect()
}

/// An export's name and signature as text, whether it is a kernel, its parameters and its results.
type Signature = (String, String, bool, Vec<Described>, Vec<Described>);
/// The timeout and the time for a benchmark, in seconds.
type Times = (Option<f64>, Option<f64>);
type Returned = (Vec<Output>, Option<Measured>);

/// How many threads run a kernel.
#[derive(FromPyObject)]
enum Launch<'py> {
    /// The sizes, the number of dimensions if they count threads, and the global offset.
    Direct([u32; 3], Option<u32>, [u32; 3]),
    /// The numbers of threadgroups are in this array.
    Indirect(Bound<'py, Value>),
}

#[pymethods]
impl Module {
    fn exports(&self) -> Vec<Signature> {
        let signature = |export: runtime::Export| {
            let text = export.to_string();
            let (parameters, results) = (describe(export.parameters), describe(export.results));
            (export.name, text, export.is_kernel, parameters, results)
        };
        self.0.program().exports().into_iter().map(signature).collect()
    }

    fn has_manifest(&self) -> bool {
        self.0.program().has_manifest()
    }

    fn threadgroup_size(&self, py: Python<'_>, kernel: &str) -> PyResult<[u32; 3]> {
        detached(py, || self.0.program().threadgroup_size(kernel))
    }

    fn call(
        &self,
        py: Python<'_>,
        name: &str,
        arguments: Vec<Argument<'_>>,
        on_device: Vec<usize>,
        times: Times,
    ) -> PyResult<Returned> {
        let mut options = options(times)?;
        options.on_device = on_device;
        run(py, &arguments, |values| self.0.call(name, values, &options))
    }

    fn dispatch(
        &self,
        py: Python<'_>,
        name: &str,
        arguments: Vec<Argument<'_>>,
        launch: Launch<'_>,
        times: Times,
    ) -> PyResult<Returned> {
        let mut options = options(times)?;
        match launch {
            Launch::Direct(sizes, dimensions, offset) => {
                (options.work_dimensions, options.global_offset) = (dimensions, offset);
                let grid = dimensions.map_or(Grid::Threadgroups(sizes), |_| Grid::Threads(sizes));
                run(py, &arguments, |values| self.0.dispatch(name, values, grid, &options))
            }
            Launch::Indirect(counts) => {
                let counts = counts.get().buffer();
                run(py, &arguments, |values| {
                    self.0.dispatch_indirect(name, values, counts, &options)
                })
            }
        }
    }

    fn instance(&self) -> Self {
        Self(self.0.instance())
    }

    fn fork(&self, py: Python<'_>) -> PyResult<Self> {
        detached(py, || self.0.fork()).map(Self)
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || {
            self.0.reset();
            Ok(())
        })
    }

    fn globals(&self) -> Vec<Described> {
        describe(self.0.program().globals())
    }

    fn state(&self, py: Python<'_>) -> PyResult<Vec<(String, Output)>> {
        let named = |(name, value)| (name, output(value));
        detached(py, || Ok(self.0.state()?.into_iter().map(named).collect()))
    }

    fn set_state(&self, py: Python<'_>, given: Vec<(String, Argument<'_>)>) -> PyResult<()> {
        let named = |(name, it): &(String, Argument<'_>)| Ok((name.clone(), it.to_value()?));
        detached(py, || {
            self.0.set_state(&given.iter().map(named).collect::<Result<Vec<_>, Error>>()?)
        })
    }
}

fn options((timeout, benchmark): Times) -> PyResult<RunOptions> {
    let duration = |seconds| {
        Duration::try_from_secs_f64(seconds).map_err(|it| PyValueError::new_err(it.to_string()))
    };
    let mut options = RunOptions::default();
    options.timeout = timeout.map(duration).transpose()?;
    options.benchmark = benchmark.map(duration).transpose()?;
    options.interrupt = Some(at_signals());
    Ok(options)
}

/// Copies the host's arrays, makes the call, and copies back what it wrote, all without the GIL.
fn run(
    py: Python<'_>,
    arguments: &[Argument<'_>],
    call: impl FnOnce(&mut [runtime::Value]) -> Result<Outcome, Error> + Send,
) -> PyResult<Returned> {
    detached(py, || {
        let mut values: Vec<_> =
            arguments.iter().map(Argument::to_value).collect::<Result<_, _>>()?;
        let outcome = call(&mut values)?;
        for (index, (argument, value)) in arguments.iter().zip(values).enumerate() {
            if let Argument::Host(array, _) = argument
                && outcome.written.contains(&index)
            {
                array.overwrite(&widened_bytes(value))?;
            }
        }
        Ok((outcome.results.into_iter().map(output).collect(), outcome.timing.map(Into::into)))
    })
}
