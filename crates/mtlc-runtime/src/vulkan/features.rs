//! The optional features of Vulkan that kernels use: which a GPU has, and enabling those.

use std::ffi::CStr;

use ash::{ext, khr, prelude::VkResult, vk};
use rspirv::spirv::{Capability, CooperativeMatrixUse};

use super::{
    failed,
    shader::{Component, Matrix},
};
use crate::Error;

/// Those that one GPU has, and no others: some, such as robust access, would slow kernels down.
#[derive(Default)]
pub struct Features {
    pub subgroup_size: u32,
    subgroup_operations: vk::SubgroupFeatureFlags,
    is_1_3: bool,
    core: vk::PhysicalDeviceFeatures,
    v1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    v1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    v1_3: vk::PhysicalDeviceVulkan13Features<'static>,
    float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    /// Empty without cooperative matrices.
    matrices: Vec<Matrix>,
}

/// A copy of the named fields of a structure of features, with all others off.
macro_rules! only {
    ($ty:ident, $found:expr, $($field:ident),+) => {
        vk::$ty { $($field: $found.$field,)+ ..Default::default() }
    };
}

impl Features {
    pub fn has_half(&self) -> bool {
        self.v1_2.shader_float16 == vk::TRUE
    }

    /// `physical` is a device of `instance`, with Vulkan `version`, 1.2 or later.
    pub fn query(
        entry: &ash::Entry,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        version: u32,
    ) -> VkResult<Self> {
        // SAFETY: The device belongs to the instance.
        let extensions = unsafe { instance.enumerate_device_extension_properties(physical) }?;
        let has = |name: &CStr| {
            extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
        };
        let is_1_3 = version >= vk::API_VERSION_1_3;
        let mut v1_1 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v1_2 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v1_3 = vk::PhysicalDeviceVulkan13Features::default();
        let mut float_atomics = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default();
        let mut matrix = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default();
        let mut all =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut v1_1).push_next(&mut v1_2);
        if is_1_3 {
            all = all.push_next(&mut v1_3);
        }
        if has(ext::shader_atomic_float::NAME) {
            all = all.push_next(&mut float_atomics);
        }
        if has(khr::cooperative_matrix::NAME) {
            all = all.push_next(&mut matrix);
        }
        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
        // SAFETY: The chains hold only structures that this device knows.
        unsafe {
            instance.get_physical_device_features2(physical, &mut all);
            instance.get_physical_device_properties2(physical, &mut properties);
        }
        let core = all.features;

        let mut matrices = Vec::new();
        if matrix.cooperative_matrix == vk::TRUE && v1_3.compute_full_subgroups == vk::TRUE {
            let extension = khr::cooperative_matrix::Instance::new(entry, instance);
            // SAFETY: The device has the extension.
            let products =
                unsafe { extension.get_physical_device_cooperative_matrix_properties(physical) }?;
            matrices.extend(products.iter().flat_map(operands));
        }
        Ok(Self {
            subgroup_size: subgroups.subgroup_size,
            subgroup_operations: subgroups.supported_operations,
            is_1_3,
            core: only!(PhysicalDeviceFeatures, core, shader_int16, shader_int64),
            v1_1: only!(
                PhysicalDeviceVulkan11Features,
                v1_1,
                storage_buffer16_bit_access,
                uniform_and_storage_buffer16_bit_access,
                storage_push_constant16,
                variable_pointers_storage_buffer,
                variable_pointers
            ),
            v1_2: only!(
                PhysicalDeviceVulkan12Features,
                v1_2,
                storage_buffer8_bit_access,
                uniform_and_storage_buffer8_bit_access,
                storage_push_constant8,
                shader_float16,
                shader_int8,
                scalar_block_layout,
                uniform_buffer_standard_layout,
                shader_subgroup_extended_types,
                subgroup_broadcast_dynamic_id,
                vulkan_memory_model,
                vulkan_memory_model_device_scope
            ),
            v1_3: only!(
                PhysicalDeviceVulkan13Features,
                v1_3,
                compute_full_subgroups,
                shader_integer_dot_product,
                shader_zero_initialize_workgroup_memory,
                maintenance4
            ),
            float_atomics: only!(
                PhysicalDeviceShaderAtomicFloatFeaturesEXT,
                float_atomics,
                shader_buffer_float32_atomics,
                shader_buffer_float32_atomic_add,
                shader_shared_float32_atomics,
                shader_shared_float32_atomic_add
            ),
            matrices,
        })
    }

    /// Opens the device that was queried, with these features and one queue of `family`.
    pub fn create_device(
        &self,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        family: u32,
    ) -> Result<ash::Device, Error> {
        let (mut v1_1, mut v1_2, mut v1_3) = (self.v1_1, self.v1_2, self.v1_3);
        let mut float_atomics = self.float_atomics;
        let mut matrix =
            vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let mut extensions = Vec::new();
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&self.core)
            .push_next(&mut v1_1)
            .push_next(&mut v1_2);
        if self.is_1_3 {
            info = info.push_next(&mut v1_3);
        }
        if float_atomics.shader_buffer_float32_atomics == vk::TRUE {
            extensions.push(ext::shader_atomic_float::NAME.as_ptr());
            info = info.push_next(&mut float_atomics);
        }
        if !self.matrices.is_empty() {
            extensions.push(khr::cooperative_matrix::NAME.as_ptr());
            info = info.push_next(&mut matrix);
        }
        let info = info.enabled_extension_names(&extensions);
        // SAFETY: The device has all that is asked for, and `info` borrows what it points to.
        unsafe { instance.create_device(physical, &info, None) }.map_err(failed("open the GPU"))
    }

    /// The compiler validates all modules against this layout, so any may rely on it.
    pub fn has_scalar_layout(&self) -> bool {
        self.v1_2.scalar_block_layout == vk::TRUE
    }

    /// The newest version of SPIR-V that the GPU takes.
    pub fn spirv_version(&self) -> (u8, u8) {
        if self.is_1_3 { (1, 6) } else { (1, 5) }
    }

    pub fn has_matrix(&self, matrix: &Matrix) -> bool {
        self.matrices.contains(matrix)
    }

    /// The name of the feature that `capability` needs, if the GPU lacks it.
    pub fn lacking(&self, capability: Capability) -> Option<String> {
        use Capability as C;
        use vk::SubgroupFeatureFlags as Subgroup;

        let subgroup = |flag: Subgroup| {
            let is_missing = !self.subgroup_operations.contains(flag);
            is_missing.then(|| format!("VK_SUBGROUP_FEATURE_{flag:?}_BIT"))
        };
        let Self { core, v1_1, v1_2, v1_3, float_atomics, .. } = self;
        let (name, present) = match capability {
            C::Shader | C::Matrix => return None,
            C::GroupNonUniform => return subgroup(Subgroup::BASIC),
            C::GroupNonUniformVote => return subgroup(Subgroup::VOTE),
            C::GroupNonUniformArithmetic => return subgroup(Subgroup::ARITHMETIC),
            C::GroupNonUniformBallot => return subgroup(Subgroup::BALLOT),
            C::GroupNonUniformShuffle => return subgroup(Subgroup::SHUFFLE),
            C::GroupNonUniformShuffleRelative => return subgroup(Subgroup::SHUFFLE_RELATIVE),
            C::GroupNonUniformClustered => return subgroup(Subgroup::CLUSTERED),
            C::GroupNonUniformQuad => return subgroup(Subgroup::QUAD),
            C::Int8 => ("shaderInt8", v1_2.shader_int8),
            C::Int16 => ("shaderInt16", core.shader_int16),
            C::Int64 => ("shaderInt64", core.shader_int64),
            C::Float16 => ("shaderFloat16", v1_2.shader_float16),
            C::StorageBuffer8BitAccess => {
                ("storageBuffer8BitAccess", v1_2.storage_buffer8_bit_access)
            }
            C::StorageBuffer16BitAccess => {
                ("storageBuffer16BitAccess", v1_1.storage_buffer16_bit_access)
            }
            C::UniformAndStorageBuffer8BitAccess => {
                ("uniformAndStorageBuffer8BitAccess", v1_2.uniform_and_storage_buffer8_bit_access)
            }
            C::UniformAndStorageBuffer16BitAccess => {
                ("uniformAndStorageBuffer16BitAccess", v1_1.uniform_and_storage_buffer16_bit_access)
            }
            C::StoragePushConstant8 => ("storagePushConstant8", v1_2.storage_push_constant8),
            C::StoragePushConstant16 => ("storagePushConstant16", v1_1.storage_push_constant16),
            C::VariablePointersStorageBuffer => {
                ("variablePointersStorageBuffer", v1_1.variable_pointers_storage_buffer)
            }
            C::VariablePointers => ("variablePointers", v1_1.variable_pointers),
            C::VulkanMemoryModel => ("vulkanMemoryModel", v1_2.vulkan_memory_model),
            C::VulkanMemoryModelDeviceScope => {
                ("vulkanMemoryModelDeviceScope", v1_2.vulkan_memory_model_device_scope)
            }
            C::DotProduct
            | C::DotProductInputAll
            | C::DotProductInput4x8Bit
            | C::DotProductInput4x8BitPacked => {
                ("shaderIntegerDotProduct", v1_3.shader_integer_dot_product)
            }
            C::AtomicFloat32AddEXT => {
                ("shaderBufferFloat32AtomicAdd", float_atomics.shader_buffer_float32_atomic_add)
            }
            C::CooperativeMatrixKHR => ("cooperativeMatrix", (!self.matrices.is_empty()).into()),
            other => return Some(format!("the SPIR-V capability {other:?}")),
        };
        (present == vk::FALSE).then(|| name.into())
    }
}

/// The matrices of a product that a SIMD group can compute.
fn operands(product: &vk::CooperativeMatrixPropertiesKHR<'_>) -> Vec<Matrix> {
    use CooperativeMatrixUse::{MatrixAKHR, MatrixAccumulatorKHR, MatrixBKHR};
    use vk::ComponentTypeKHR as Type;

    let matrix = |(role, ty, rows, columns)| {
        let component = match ty {
            Type::FLOAT16 => Component::Float(16),
            Type::FLOAT32 => Component::Float(32),
            Type::SINT8 | Type::UINT8 => Component::Integer(8),
            Type::SINT32 | Type::UINT32 => Component::Integer(32),
            _ => return None,
        };
        (product.scope == vk::ScopeKHR::SUBGROUP).then_some(Matrix {
            role: role as u32,
            component,
            rows,
            columns,
        })
    };
    let (m, n, k) = (product.m_size, product.n_size, product.k_size);
    let operands = [
        (MatrixAKHR, product.a_type, m, k),
        (MatrixBKHR, product.b_type, k, n),
        (MatrixAccumulatorKHR, product.c_type, m, n),
        (MatrixAccumulatorKHR, product.result_type, m, n),
    ];
    operands.into_iter().filter_map(matrix).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capability_is_refused_by_the_name_of_its_feature() {
        let features = Features {
            v1_2: vk::PhysicalDeviceVulkan12Features::default().shader_int8(true),
            subgroup_operations: vk::SubgroupFeatureFlags::BASIC,
            ..Features::default()
        };
        for (capability, name) in [
            (Capability::Int8, None),
            (Capability::GroupNonUniform, None),
            (Capability::Float16, Some("shaderFloat16")),
            (Capability::GroupNonUniformShuffle, Some("VK_SUBGROUP_FEATURE_SHUFFLE_BIT")),
            (Capability::CooperativeMatrixKHR, Some("cooperativeMatrix")),
            (Capability::Float64, Some("the SPIR-V capability Float64")),
        ] {
            assert_eq!(features.lacking(capability).as_deref(), name);
        }
    }
}
