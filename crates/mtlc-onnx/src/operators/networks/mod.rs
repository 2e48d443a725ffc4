//! The layers of neural networks: products, convolutions, norms, recurrences, quantization and attention.

mod activations;
mod attention;
mod einsum;
mod formulas;
mod norms;
mod products;
mod quantized;
mod recurrent;
mod sampling;
mod softmax;
mod windows;

pub use self::{attention::standard::flexible as flexible_attention, formulas::iterate};
use super::Operator;

pub const FAMILIES: &[&[Operator]] = &[
    activations::OPERATORS,
    attention::grouped::OPERATORS,
    attention::linear::OPERATORS,
    attention::multi_head::OPERATORS,
    attention::rotary::OPERATORS,
    attention::standard::OPERATORS,
    einsum::OPERATORS,
    norms::OPERATORS,
    products::OPERATORS,
    quantized::blocks::OPERATORS,
    quantized::gguf::OPERATORS,
    quantized::integer::OPERATORS,
    quantized::linear::OPERATORS,
    quantized::wrapped::OPERATORS,
    recurrent::OPERATORS,
    sampling::grids::OPERATORS,
    sampling::regions::OPERATORS,
    sampling::resize::OPERATORS,
    softmax::OPERATORS,
    windows::convolution::OPERATORS,
    windows::pooling::OPERATORS,
    windows::transposed::OPERATORS,
];
