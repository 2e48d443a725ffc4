//! What a manifest says of a kernel that was written in OpenCL C or in MSL.

use serde::{Deserialize, Serialize};

use crate::element::ElementType;

/// The extensions for sub-groups and dot products, which every version of the language has.
pub const GROUP_EXTENSIONS: [&str; 10] = [
    "cl_khr_subgroups",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_rotate",
    "cl_khr_integer_dot_product",
];

/// Likewise, the optional features of OpenCL C 3.0.
pub const GROUP_FEATURES: [&str; 4] = [
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
];

/// A parameter as the source declares it. For a pointer, all but the names describe its target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    /// As written, without qualifiers: `float4*`, `uint`, `struct Particle`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The type of a scalar, or of a vector's lanes. A struct and `void` have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element: Option<ElementType>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unsigned: bool,
    /// Of a vector. One of three lanes takes the room of four.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lanes: Option<u32>,
    /// Bytes, with padding. A value always has it; the target of a pointer if it has an `element`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u32>,
    /// The scalars of a struct that is passed by value or in MSL's `constant` memory, in order of declaration.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Member>,
    /// The unused constants before a value of MSL, which align it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub padding: u8,
}

fn is_zero(padding: &u8) -> bool {
    *padding == 0
}

/// One scalar of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub offset: u32,
    pub element: ElementType,
}

impl Parameter {
    /// The constants that pass it by value: its bytes, padded to whole words.
    pub fn words(&self) -> u32 {
        self.size.unwrap_or(0).div_ceil(4)
    }
}

/// How an NDRange reaches the kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The constants that follow those of the arguments, in order.
    pub hidden: Vec<Hidden>,
    /// Whether the global size must be a multiple of the threadgroup size. If not, threads beyond
    /// it do nothing.
    pub whole_groups: bool,
    /// The `__local` pointer parameters. They are not among the kernel's arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub local_memory: Vec<LocalMemory>,
    #[serde(flatten)]
    pub assumes: Assumptions,
}

/// What a kernel's results rest on, since it cannot see where its buffers are. Each pointer is named
/// by its place among the arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assumptions {
    /// Pairs that must not share memory, because their addresses are compared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub distinct: Vec<[u32; 2]>,
    /// Those that may be compared with null, and so must not be empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_null: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reach: Vec<Reach>,
}

/// The most bytes that a kernel can index in one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    pub argument: u32,
    pub bytes: u64,
}

/// Constants that no argument stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hidden {
    /// Three words: x, y and z.
    GlobalSize,
    /// Three words: x, y and z.
    GlobalOffset,
    /// One word: what `get_work_dim` gives.
    WorkDim,
}

/// The memory that was compiled in for a `__local` pointer parameter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LocalMemory {
    pub name: String,
    /// Its place among all parameters of the source, from 0.
    pub position: u32,
    pub size: u32,
}

/// The work-items of one launch. Along an unused axis the size is 1 and the offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub size: [u32; 3],
    pub offset: [u32; 3],
    /// By default, as many as the size and the offset need.
    pub dimensions: Option<u32>,
}

impl Hidden {
    /// How many constants it takes.
    pub fn words(self) -> u32 {
        if self == Self::WorkDim { 1 } else { 3 }
    }
}

impl Launch {
    /// The threadgroups that cover `range`, and the hidden constants; or why it cannot be launched.
    pub fn plan(
        &self,
        range: NdRange,
        threadgroup_size: [u32; 3],
    ) -> Result<([u32; 3], Vec<u32>), String> {
        let NdRange { size, offset, dimensions } = range;
        if offset != [0; 3] && !self.hidden.contains(&Hidden::GlobalOffset) {
            return Err("only a kernel in OpenCL C takes a global offset".to_owned());
        }
        let mut axes = size.into_iter().zip(threadgroup_size);
        if self.whole_groups && !axes.all(|(size, group)| size.is_multiple_of(group)) {
            return Err(format!(
                "the global size {size:?} is not a multiple of the threadgroup size \
                 {threadgroup_size:?}, as a kernel with barriers or group operations requires; \
                 round it up, or compile with another --threadgroup-size"
            ));
        }
        if size.into_iter().zip(offset).any(|(size, offset)| size.checked_add(offset).is_none()) {
            return Err(format!(
                "the global offset {offset:?} plus the global size {size:?} exceeds 32 bits"
            ));
        }
        let mut axes = size.into_iter().zip(threadgroup_size);
        if axes.any(|(size, group)| u64::from(size).next_multiple_of(group.into()) > 1 << 32) {
            return Err(format!(
                "the global size {size:?} exceeds 32 bits when it is rounded up to whole \
                 threadgroups of {threadgroup_size:?}"
            ));
        }
        let needed = (1..3).rfind(|&axis| size[axis] != 1 || offset[axis] != 0).unwrap_or(0) + 1;
        let dimensions = dimensions.unwrap_or(needed as u32);
        if !(needed as u32..=3).contains(&dimensions) {
            return Err(format!(
                "a global size of {size:?} at the offset {offset:?} cannot have {dimensions} \
                 dimensions"
            ));
        }
        let words = self.hidden.iter().flat_map(|hidden| match hidden {
            Hidden::GlobalSize => size.to_vec(),
            Hidden::GlobalOffset => offset.to_vec(),
            Hidden::WorkDim => vec![dimensions],
        });
        Ok(([0, 1, 2].map(|axis| size[axis].div_ceil(threadgroup_size[axis])), words.collect()))
    }
}
