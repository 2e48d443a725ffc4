//! Passes on the whole input module.
