//! The attention family, with its rotary embeddings and caches.

pub mod grouped;
pub mod linear;
pub mod multi_head;
pub mod rotary;
pub mod standard;
pub mod steps;
