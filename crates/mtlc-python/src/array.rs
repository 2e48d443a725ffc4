//! The arrays that calls give. They are made here, since Python would take microseconds.

use pyo3::{prelude::*, types::PyTuple};

use crate::value::{Elements, Output, Value};

/// The fields of `mtlc.DeviceArray`.
#[pyclass(frozen, subclass, get_all, module = "mtlc._native")]
pub struct OnDevice {
    device: Py<PyAny>,
    #[pyo3(name = "_value")]
    pub value: Py<Value>,
    shape: Py<PyTuple>,
    dtype: Py<PyAny>,
    #[pyo3(name = "_element")]
    element: Py<PyAny>,
}

#[pymethods]
impl OnDevice {
    #[new]
    fn new(
        device: Py<PyAny>,
        value: Py<Value>,
        shape: Py<PyTuple>,
        dtype: Py<PyAny>,
        element: Py<PyAny>,
    ) -> Self {
        Self { device, value, shape, dtype, element }
    }
}

/// What the arrays for one result are made with.
#[derive(FromPyObject)]
pub struct Maker {
    host_class: Py<PyAny>,
    device_class: Py<PyAny>,
    device: Py<PyAny>,
    dtype: Py<PyAny>,
    element: Py<PyAny>,
}

impl Maker {
    pub fn make(&self, py: Python<'_>, (shape, elements): Output) -> PyResult<Py<PyAny>> {
        let (Self { host_class, device_class, device, dtype, element }, shape) =
            (self, PyTuple::new(py, shape)?);
        match elements {
            Elements::Host(bytes) => host_class.call1(py, (shape, dtype, bytes)),
            Elements::Device(value) => {
                device_class.call1(py, (device, value, shape, dtype, element))
            }
        }
    }
}
