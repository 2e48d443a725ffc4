//! The arguments of a call. The common ones are taken here, since Python would take microseconds.

use mtlc_runtime::{self as runtime, Error};
use pyo3::{
    intern,
    prelude::*,
    types::{PyFloat, PyInt},
};

use crate::{array::OnDevice, element::Element, memory::Lent, value::Value};

pub enum Argument<'py> {
    /// A number, or an array on the device.
    Ready(runtime::Value),
    /// A dense array of the host.
    Host(Lent<'py>, Element),
}

/// As the package has converted it: a `Value`, or an array and the name of its element type.
impl<'py> FromPyObject<'_, 'py> for Argument<'py> {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(value) = given.cast::<Value>() {
            return Ok(Self::Ready(value.get().0.clone()));
        }
        let (array, element): (Bound<'py, PyAny>, Element) = given.extract()?;
        Ok(Self::Host(Lent::new(&array)?, element))
    }
}

impl Argument<'_> {
    pub fn to_value(&self) -> Result<runtime::Value, Error> {
        match self {
            Self::Ready(value) => Ok(value.clone()),
            Self::Host(array, element) => {
                let mut value = array.to_value(*element)?;
                value.set_origin(array.address(), true);
                Ok(value)
            }
        }
    }
}

/// A parameter that any array of one NumPy type suits: that type, the element type, and whether
/// the argument is written.
#[derive(FromPyObject)]
pub struct Plain(Py<PyAny>, Element, bool);

impl Plain {
    /// `given` as the argument, if it needs no conversion. The package decides about all else.
    pub fn take<'py>(
        &self,
        given: &Bound<'py, PyAny>,
        ndarray: &Py<PyAny>,
    ) -> Option<Argument<'py>> {
        let &Self(ref dtype, element, is_written) = self;
        let (py, class) = (given.py(), given.get_type());
        if !class.is(ndarray)
            && let Ok(array) = given.cast::<OnDevice>()
        {
            let value = &array.get().value.get().0;
            return element.is_that_of(value).then(|| Argument::Ready(value.clone()));
        }
        if class.is(ndarray)
            || !is_written && class.is(dtype.getattr(py, intern!(py, "type")).ok()?)
        {
            let has_type = given.getattr(intern!(py, "dtype")).ok()?.is(dtype);
            let lent = has_type.then(|| Lent::new(given))?.ok()?;
            return (lent.is_writable() || !is_written).then_some(Argument::Host(lent, element));
        }
        let number = match given.cast_exact::<PyFloat>() {
            _ if is_written => None,
            Ok(float) => element.of_float(float.value()),
            Err(_) => element.of_integer(given.cast_exact::<PyInt>().ok()?.extract().ok()?),
        };
        number.map(Argument::Ready)
    }
}
