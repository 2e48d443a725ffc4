//! Arrays on a device, and results on their way to Python.

use mtlc_runtime::{self as runtime, Buffer, Error};
use pyo3::prelude::*;

use crate::{
    element::{Element, widened_bytes},
    memory::{Bytes, Lent},
    work::{detached, exception},
};

/// An array in a buffer of a device.
#[pyclass(frozen, module = "mtlc._native")]
pub struct Value(pub runtime::Value);

impl Value {
    pub fn buffer(&self) -> &Buffer {
        self.0.buffer().expect("the value is on a device")
    }
}

#[pymethods]
impl Value {
    fn read(&self, py: Python<'_>) -> PyResult<Bytes> {
        detached(py, || Ok(widened_bytes(self.0.to_host()?).into()))
    }

    fn write(&self, py: Python<'_>, array: &Bound<'_, PyAny>) -> PyResult<()> {
        let array = Lent::new(array)?;
        detached(py, || self.buffer().write(0, array.bytes()))
    }

    fn given_up(&self) -> Self {
        Self(self.0.clone().given_up())
    }

    /// The array that starts `offset` bytes into this one.
    fn part(
        &self,
        py: Python<'_>,
        offset: usize,
        element: Element,
        shape: Vec<u64>,
    ) -> PyResult<Self> {
        let part = || -> Result<_, Error> {
            let len = runtime::Value::count(&shape)? * element.size();
            element.in_buffer(shape, &self.buffer().range(offset, len)?)
        };
        part().map(Self).map_err(|error| exception(py, &error))
    }
}

/// Where the elements of a result are.
pub enum Elements {
    Host(Bytes),
    Device(Value),
}

/// A result's shape and elements.
pub type Output = (Vec<u64>, Elements);

pub fn output(value: runtime::Value) -> Output {
    let shape = value.shape().to_vec();
    match value.buffer() {
        Some(_) => (shape, Elements::Device(Value(value))),
        None => (shape, Elements::Host(widened_bytes(value).into())),
    }
}
