//! Quantized operators. A dequantized tensor is written as ordinary ops, which fusion computes where
//! they are read, so that weights stay packed.

pub mod blocks;
pub mod gguf;
pub mod integer;
pub mod linear;
pub mod wrapped;
