//! One instance of a loaded program: its signatures and its state.

use std::collections::HashMap;

use mtlc_runtime::{self as runtime, Error, Passing, Slot};
use pyo3::prelude::*;

use crate::{
    argument::{Argument, Plain},
    array::Maker,
    callee::Callee,
    element::Element,
    value::output,
    work::detached,
};

#[pyclass(frozen, module = "mtlc._native")]
pub struct Module(pub runtime::Module);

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

    fn callee(
        &self,
        name: String,
        plain: Vec<Option<Plain>>,
        makers: Vec<Maker>,
        ndarray: Py<PyAny>,
    ) -> Callee {
        Callee { module: self.0.clone(), name, plain, makers, ndarray }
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

    fn state(
        &self,
        py: Python<'_>,
        makers: HashMap<String, Maker>,
    ) -> PyResult<Vec<(String, Py<PyAny>)>> {
        let make = |(name, value): (String, _)| {
            let array = makers[&name].make(py, output(value))?;
            Ok((name, array))
        };
        detached(py, || self.0.state())?.into_iter().map(make).collect()
    }

    fn set_state(&self, py: Python<'_>, given: Vec<(String, Argument<'_>)>) -> PyResult<()> {
        let named = |(name, it): &(String, Argument<'_>)| Ok((name.clone(), it.to_value()?));
        detached(py, || {
            self.0.set_state(&given.iter().map(named).collect::<Result<Vec<_>, Error>>()?)
        })
    }
}
