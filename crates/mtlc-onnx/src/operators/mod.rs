//! The operators on tensors. Each file has a table of those of one family.

mod arithmetic;
mod casts;
mod constants;
mod determinant;
mod fourier;
mod functions;
mod gathers;
mod networks;
mod ngrams;
mod optimizers;
mod packing;
mod pads;
mod patterns;
mod random;
mod reductions;
mod scans;
mod scatters;
mod selections;
mod shapes;
mod slices;
mod suppression;
mod twister;
mod windows;

use std::{collections::HashMap, sync::LazyLock};

use mtlc_ir::Result;

pub use self::networks::flexible_attention;
use crate::{node::Node, tensor::Tensor};

/// Gives a node's outputs, in order.
pub type Translate = fn(&Node<'_>) -> Result<Vec<Tensor>>;

/// An operator's name, the first opset that the function is right for, and the function. The name
/// has its domain in front, as in `com.microsoft.Gelu`, unless that is ONNX's own. Of several entries
/// with one name, a node takes the latest that its opset has.
pub type Operator = (&'static str, i64, Translate);

#[rustfmt::skip]
const FAMILIES: &[&[Operator]] = &[
    arithmetic::OPERATORS,
    casts::OPERATORS,
    constants::OPERATORS,
    determinant::OPERATORS,
    fourier::OPERATORS,
    functions::OPERATORS,
    gathers::OPERATORS,
    ngrams::OPERATORS,
    optimizers::OPERATORS,
    packing::OPERATORS,
    pads::OPERATORS,
    patterns::OPERATORS,
    random::OPERATORS,
    reductions::OPERATORS,
    scans::OPERATORS,
    scatters::OPERATORS,
    selections::OPERATORS,
    shapes::OPERATORS,
    slices::OPERATORS,
    suppression::OPERATORS,
    windows::OPERATORS,
];

/// The versions of the operator `name`, oldest first.
pub fn versions(name: &str) -> &'static [Operator] {
    static BY_NAME: LazyLock<HashMap<&str, Vec<Operator>>> = LazyLock::new(|| {
        let mut all: HashMap<_, Vec<Operator>> = HashMap::new();
        for &operator in FAMILIES.iter().chain(networks::FAMILIES).copied().flatten() {
            all.entry(operator.0).or_default().push(operator);
        }
        all.values_mut().for_each(|versions| versions.sort_by_key(|version| version.1));
        all
    });
    BY_NAME.get(name).map_or(&[], Vec::as_slice)
}
