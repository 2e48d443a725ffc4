//! A device, which loads modules and holds arrays.

use std::path::PathBuf;

use mtlc_runtime::{self as runtime, Buffer, CpuMode, DeviceOptions, Program};
use pyo3::prelude::*;

use crate::{
    element::Element,
    memory::Lent,
    module::Module,
    value::Value,
    work::{detached, exception},
};

#[pyclass(frozen, module = "mtlc._native")]
pub struct Device(runtime::Device);

#[pymethods]
impl Device {
    #[new]
    fn new(
        py: Python<'_>,
        name: &str,
        check: bool,
        is_harsh: bool,
        cache_folder: Option<PathBuf>,
        no_cache: bool,
    ) -> PyResult<Self> {
        let mut options = DeviceOptions::default();
        options.check = check;
        options.mode = if is_harsh { CpuMode::Harsh } else { CpuMode::Exact };
        options.cache_folder = cache_folder.or(options.cache_folder).filter(|_| !no_cache);
        detached(py, || runtime::Device::open_with(name, &options)).map(Self)
    }

    #[staticmethod]
    fn auto_name(py: Python<'_>) -> PyResult<&'static str> {
        runtime::Device::auto_name().map_err(|error| exception(py, &error))
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn statistics(&self, py: Python<'_>) -> PyResult<[(&'static str, u64); 5]> {
        let counts = detached(py, || Ok(self.0.statistics()))?;
        Ok([
            ("dispatches", counts.dispatches),
            ("waits", counts.waits),
            ("bytes_to_device", counts.bytes_to_device),
            ("bytes_to_host", counts.bytes_to_host),
            ("bytes_copied", counts.bytes_copied),
        ])
    }

    /// `spirv` has a module for each kernel, if their files will not last.
    fn load(&self, py: Python<'_>, path: PathBuf, spirv: Option<Vec<Vec<u8>>>) -> PyResult<Module> {
        let words =
            |bytes: Vec<u8>| bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        detached(py, || {
            let program = Program::open(&path)?;
            Ok(Module(self.0.load(match spirv {
                Some(modules) => program.with_spirv(modules.into_iter().map(words).collect()),
                None => program,
            })))
        })
    }

    fn upload(&self, array: &Bound<'_, PyAny>, element: Element) -> PyResult<Value> {
        let lent = Lent::new(array)?;
        detached(array.py(), || {
            element.in_buffer(lent.shape(), &Buffer::with_bytes(&self.0, lent.bytes())?).map(Value)
        })
    }

    fn zeros(&self, py: Python<'_>, element: Element, shape: Vec<u64>) -> PyResult<Value> {
        detached(py, || {
            let buffer = Buffer::zeroed(&self.0, runtime::Value::count(&shape)? * element.size())?;
            element.in_buffer(shape, &buffer).map(Value)
        })
    }
}
