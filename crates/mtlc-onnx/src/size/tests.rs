//! The algebra of sizes against plain integers.
