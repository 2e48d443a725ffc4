//! What an executable is compiled for, and the limits that follow.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The most buffers that MTL1's loader binds to one kernel.
pub const MAX_BINDINGS: usize = 16;
/// The most 32-bit constants that MTL1's loader passes to one kernel.
pub const MAX_CONSTANTS: usize = 64;
/// The least that a pipeline with barriers or matrices should declare as its most threads. Apple's
/// compiler drops their synchronization from one that cannot have a second SIMD group.
pub const MIN_DECLARED_THREADS: u32 = 64;
/// The most elements in one buffer: `index` is a signed 32-bit integer in a kernel.
pub const MAX_ELEMENTS: u64 = i32::MAX as u64;

/// The options that decide what code a kernel becomes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    pub platform: Platform,
    pub msl_version: MslVersion,
    pub gpu_family: GpuFamily,
    pub math: MathMode,
}

impl Target {
    /// The most threads in one threadgroup.
    pub fn max_threads(&self) -> u32 {
        if self.platform == Platform::IosSimulator { 512 } else { 1024 }
    }

    /// The most bytes of threadgroup memory in one kernel.
    pub fn max_threadgroup_memory(&self) -> u32 {
        if self.platform == Platform::IosSimulator { 16 << 10 } else { 32 << 10 }
    }

    /// The width of a SIMD group, where the GPU family fixes it.
    pub fn simd_width(&self) -> Option<u32> {
        (self.gpu_family == GpuFamily::Apple7).then_some(32)
    }
}

/// Defines an option whose values are the words of the command line.
macro_rules! keyword_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$attribute])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// The spelling of every value.
            pub const WORDS: &[&str] = &[$($word),+];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $word,)+ })
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                match word {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(format!("expected one of {}", Self::WORDS.join(", "))),
                }
            }
        }
    };
}

keyword_enum! {
    /// An Apple operating system.
    Platform {
        #[default]
        Macos = "macos",
        Ios = "ios",
        IosSimulator = "ios-simulator",
        Tvos = "tvos",
        Visionos = "visionos",
    }
}

keyword_enum! {
    /// What surrounds an executable's flatbuffer.
    Container {
        /// Nothing.
        #[default]
        Bare = "bare",
        /// The header that IREE's loader expects comes first.
        Iree = "iree",
    }
}

keyword_enum! {
    /// The GPUs that kernels must run on.
    GpuFamily {
        /// Apple silicon: SIMD groups of 32.
        #[default]
        Apple7 = "apple7",
        /// Any Mac with Metal 2: SIMD groups of any width.
        Mac2 = "mac2",
    }
}

keyword_enum! {
    /// How closely floating-point results follow the source.
    MathMode {
        /// Keeps NaN, infinity and the accuracy of functions.
        #[default]
        Strict = "strict",
        /// Metal's fast math.
        Fast = "fast",
    }
}

keyword_enum! {
    /// How kernels that are not pinned to a partition are grouped into libraries.
    Partitioning {
        /// A few kernels to a library.
        #[default]
        Auto = "auto",
        /// One library for each kernel.
        Kernel = "kernel",
        /// One library for each input.
        Module = "module",
    }
}

keyword_enum! {
    /// A version of the Metal Shading Language.
    #[derive(PartialOrd, Ord)]
    MslVersion {
        V2_3 = "2.3",
        V2_4 = "2.4",
        #[default]
        V3_0 = "3.0",
        V3_1 = "3.1",
        V3_2 = "3.2",
        V4_0 = "4.0",
    }
}

impl MslVersion {
    /// The major and minor number.
    pub fn numbers(self) -> (u32, u32) {
        match self {
            Self::V2_3 => (2, 3),
            Self::V2_4 => (2, 4),
            Self::V3_0 => (3, 0),
            Self::V3_1 => (3, 1),
            Self::V3_2 => (3, 2),
            Self::V4_0 => (4, 0),
        }
    }

    /// The value of `__METAL_VERSION__`.
    pub fn macro_value(self) -> u32 {
        let (major, minor) = self.numbers();
        major * 100 + minor * 10
    }

    /// The `MTLLanguageVersion` value that an executable stores.
    pub fn code(self) -> u32 {
        let (major, minor) = self.numbers();
        major << 16 | minor
    }
}
