//! A kernel's SPIR-V, checked against the GPU and compiled by its driver.

use std::sync::Arc;

use ash::vk;
use mtlc_format::executable::Pipeline as PipelineInfo;
use mtlc_spirv::program::Program;
use rspirv::binary::Assemble;

use super::{context::Context, failed, lavapipe, next_serial, shader::Shader, workaround};
use crate::Error;

/// Its buffers are descriptor set 0, and its constants are push constants.
pub struct ComputePipeline {
    pub name: String,
    pub handle: vk::Pipeline,
    pub serial: u64,
    pub layout: vk::PipelineLayout,
    pub set_layout: vk::DescriptorSetLayout,
    /// For each binding.
    pub descriptor_types: Vec<vk::DescriptorType>,
    /// Whether the last binding is the stream's [`lavapipe::Report`].
    pub takes_report: bool,
    context: Arc<Context>,
}

impl ComputePipeline {
    pub fn new(context: &Arc<Context>, info: &PipelineInfo, words: &[u32]) -> Result<Self, Error> {
        let damaged = |problem| {
            Error::Manifest(format!("the SPIR-V of kernel `{}` is unusable: {problem}", info.name))
        };
        let mut program = Program::parse(words).map_err(|error| damaged(error.to_string()))?;
        let shader = Shader::read(&program).map_err(damaged)?;
        let mut descriptor_types =
            vec![vk::DescriptorType::STORAGE_BUFFER; info.immutable_bindings.len()];
        for binding in &shader.bindings {
            let (set, number) = (binding.set, binding.number);
            let ty = descriptor_types.get_mut(number as usize).filter(|_| set == 0).ok_or_else(
                || damaged(format!("the executable has no binding {number} in set {set}")),
            )?;
            if binding.is_uniform {
                *ty = vk::DescriptorType::UNIFORM_BUFFER;
            }
        }
        workaround::separate_read_only_blocks(&mut program);
        let takes_report = workaround::is_lavapipe(context)
            && lavapipe::adapt(&mut program, info, context.features.subgroup_size);
        descriptor_types.extend(takes_report.then_some(vk::DescriptorType::STORAGE_BUFFER));
        // Handles that are still null after a failure are ignored when this is dropped.
        let mut pipeline = Self {
            name: info.name.clone(),
            handle: vk::Pipeline::null(),
            serial: next_serial(),
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            descriptor_types,
            takes_report,
            context: Arc::clone(context),
        };
        if let Some(need) = unmet_need(context, info, &shader, pipeline.descriptor_types.len()) {
            return Err(pipeline.exceeds(&need));
        }
        pipeline.create_layouts(info.constant_count)?;
        pipeline.compile(&shader, &program.module.assemble())?;
        Ok(pipeline)
    }

    /// Refuses a grid that is beyond the GPU's limits.
    pub fn check_grid(&self, threadgroups: [u32; 3]) -> Result<(), Error> {
        let most = self.context.limits.max_compute_work_group_count;
        if exceeds(threadgroups, most) {
            return Err(self.exceeds(&format!(
                "{threadgroups:?} threadgroups (maxComputeWorkGroupCount is {most:?})"
            )));
        }
        Ok(())
    }

    /// Likewise for bindings.
    pub fn check_ranges(&self, ranges: &[vk::DescriptorBufferInfo]) -> Result<(), Error> {
        let limits = &self.context.limits;
        for (range, &ty) in ranges.iter().zip(&self.descriptor_types) {
            let (name, most) = match ty {
                vk::DescriptorType::UNIFORM_BUFFER => {
                    ("maxUniformBufferRange", limits.max_uniform_buffer_range)
                }
                _ => ("maxStorageBufferRange", limits.max_storage_buffer_range),
            };
            if range.range > most.into() {
                let need = format!("a buffer of {} bytes ({name} is {most})", range.range);
                return Err(self.exceeds(&need));
            }
        }
        Ok(())
    }

    /// The error for a kernel that needs more than the GPU has.
    pub fn exceeds(&self, need: &str) -> Error {
        Error::Unsupported(format!(
            "kernel `{}` needs {need}, which the Vulkan device lacks: {}",
            self.name, self.context.name
        ))
    }

    fn create_layouts(&mut self, constant_count: u32) -> Result<(), Error> {
        let device = &self.context.device;
        let binding = |(number, &ty)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(ty)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        };
        let bindings: Vec<_> = (0..).zip(&self.descriptor_types).map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: `info` borrows what it points to, and is within the limits.
        self.set_layout = unsafe { device.create_descriptor_set_layout(&info, None) }
            .map_err(failed("describe a kernel's buffers"))?;

        let sets = [self.set_layout];
        let constants = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(4 * constant_count)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(if constant_count > 0 { &constants } else { &[] });
        // SAFETY: As above.
        self.layout = unsafe { device.create_pipeline_layout(&info, None) }
            .map_err(failed("describe a kernel's arguments"))?;
        Ok(())
    }

    fn compile(&mut self, shader: &Shader, words: &[u32]) -> Result<(), Error> {
        let device = &self.context.device;
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: The compiler validated the module, and the GPU has its capabilities.
        let module = unsafe { device.create_shader_module(&info, None) }
            .map_err(failed("load a kernel's SPIR-V"))?;
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(&shader.entry_point);
        if !shader.matrices.is_empty() {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        let infos = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout)];
        // SAFETY: The layout has the module's bindings. A pipeline does not refer to its module.
        let created = unsafe {
            let created = device.create_compute_pipelines(vk::PipelineCache::null(), &infos, None);
            device.destroy_shader_module(module, None);
            created
        };
        self.handle = created.map_err(|(_, result)| failed("compile a kernel")(result))?[0];
        Ok(())
    }
}

impl Drop for ComputePipeline {
    fn drop(&mut self) {
        let Some(device) = self.context.live_device() else { return };
        // SAFETY: The stream holds each pipeline that its commands use.
        unsafe {
            device.destroy_pipeline(self.handle, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

/// The first thing that the kernel needs and the GPU lacks.
fn unmet_need(
    context: &Context,
    info: &PipelineInfo,
    shader: &Shader,
    buffers: usize,
) -> Option<String> {
    let Context { features, limits, .. } = context;
    let lacking: Vec<String> =
        shader.capabilities.iter().filter_map(|&capability| features.lacking(capability)).collect();
    let (size, largest) = (info.threadgroup_size, limits.max_compute_work_group_size);
    let (constants, most_constants) = (4 * info.constant_count, limits.max_push_constants_size);
    let most_buffers = limits.max_per_stage_descriptor_storage_buffers;
    Some(if !lacking.is_empty() {
        lacking.join(" and ")
    } else if shader.version > features.spirv_version() {
        format!("SPIR-V {}.{}", shader.version.0, shader.version.1)
    } else if let Some(matrix) = shader.matrices.iter().find(|ty| !features.has_matrix(ty)) {
        format!("cooperative matrices of {matrix}")
    } else if workaround::splits_simd_groups(context, shader, size) {
        format!("SIMD groups that run on from one row of {} threads into the next", size[0])
    } else if exceeds(size, largest) {
        format!("threadgroups of {size:?} (maxComputeWorkGroupSize is {largest:?})")
    } else if constants > most_constants {
        format!("{constants} bytes of push constants (maxPushConstantsSize is {most_constants})")
    } else if buffers > most_buffers as usize {
        format!("{buffers} buffers (maxPerStageDescriptorStorageBuffers is {most_buffers})")
    } else {
        return None;
    })
}

fn exceeds(sizes: [u32; 3], limits: [u32; 3]) -> bool {
    sizes.into_iter().zip(limits).any(|(size, limit)| size > limit)
}
