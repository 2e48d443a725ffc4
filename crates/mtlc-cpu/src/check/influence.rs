//! Whether what a kernel reads from unwritten threadgroup memory reaches its results.
//!
//! Hand-written kernels often let every lane read a partial sum, and use only those that exist.

use crate::memory::Guarded;

/// As floats of any size, these bytes are zero, NaN, large, and large and negative.
const FILLINGS: [u8; 4] = [0, 0xff, 0x7b, 0xfb];

/// What the bindings that a kernel may write hold at one time.
#[derive(PartialEq, Eq)]
pub struct Contents(Vec<Vec<u8>>);

impl Contents {
    /// No kernel may be running on `bindings`.
    pub fn of(bindings: &[&Guarded]) -> Self {
        // SAFETY: The bytes are mapped and initialised, and nothing writes them meanwhile.
        let bytes = |memory: &&Guarded| unsafe {
            std::slice::from_raw_parts(memory.start(), memory.size()).to_vec()
        };
        Self(bindings.iter().map(bytes).collect())
    }

    /// Whether a dispatch that has turned these contents into the present ones does the same with
    /// other bytes than `first` in threadgroup memory. `run` repeats it, and says if it went well.
    pub fn decide_results(
        &self,
        bindings: &[&Guarded],
        first: u8,
        run: impl Fn(u8) -> bool,
    ) -> bool {
        let results = Self::of(bindings);
        FILLINGS.into_iter().filter(|&filling| filling != first).all(|filling| {
            for (memory, bytes) in bindings.iter().zip(&self.0) {
                // SAFETY: `bytes` are a copy of this memory, which no kernel is using.
                unsafe { memory.start().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            }
            run(filling) && Self::of(bindings) == results
        })
    }
}
