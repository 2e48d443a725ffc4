//! `mtlc-expand-collectives`: reduces the ops by which threads cooperate to those that Metal has.

mod reduce;
mod scan;
mod shuffle;

use std::collections::HashMap;

use mtlc_ir::{Builder, Op, PassContext, Result, Type, Value, conventions};

/// The narrowest and the widest SIMD groups of any GPU that runs Metal.
const SIMD_WIDTHS: [u32; 2] = [8, 64];

/// Expands reductions, scans, shuffles and broadcasts, and folds the ids and sizes that are known.
///
/// What remains works on `i32` and `f32` only: `gpu.shuffle` whose width and `valid` mean nothing,
/// and `gpu.subgroup_reduce` without clusters, for floats only `add` and `mul`. A kernel that now
/// depends on the SIMD width of the target's GPU family is marked with it.
pub fn expand_collectives(kernel: Op, context: &mut PassContext<'_>) -> Result {
    let size = conventions::threadgroup_size(kernel)
        .ok_or_else(|| kernel.internal("the kernel has no threadgroup size"))?;
    let simd_width = context.options.target.simd_width();
    if let Some((required, width)) = kernel.int(conventions::SIMD_WIDTH).zip(simd_width)
        && required != i64::from(width)
        && conventions::is_opencl(kernel)
    {
        let family = context.options.target.gpu_family;
        return Err(kernel
            .unsupported(format!(
                "the kernel requires sub-groups of {required}, and SIMD groups of {family} GPUs \
                 have {width} lanes"
            ))
            .help("derive the number of lanes from `get_max_sub_group_size()`"));
    }
    let mut group = Group { kernel, size, simd_width, scratch: HashMap::new() };
    for op in kernel.descendants().into_iter().rev().filter(|op| op.dialect() == "gpu") {
        group.expand(op, context)?;
    }
    Ok(())
}

/// The threads of one kernel's threadgroup.
struct Group {
    kernel: Op,
    size: [u32; 3],
    /// Absent when the kernel must be right at any width.
    simd_width: Option<u32>,
    /// For each type, threadgroup memory with one element for each SIMD group.
    scratch: HashMap<Type, Value>,
}

impl Group {
    fn expand(&mut self, op: Op, context: &mut PassContext<'_>) -> Result {
        let builder = Builder::before(op);
        let size = || self.size[conventions::dimension(op)];
        let results = match op.name() {
            "gpu.block_dim" => vec![builder.index(size().into())],
            "gpu.thread_id" if size() == 1 => vec![builder.index(0)],
            "gpu.lane_id" | "gpu.subgroup_id" => {
                self.record_simd_width();
                return Ok(());
            }
            "gpu.subgroup_size" => vec![self.subgroup_size(builder)],
            "gpu.num_subgroups" => vec![self.subgroup_count(builder)],
            "gpu.shuffle"
            | "gpu.rotate"
            | "gpu.subgroup_broadcast"
            | "gpu.subgroup_reduce"
            | "gpu.all_reduce" => self.expand_exchange(op, context)?,
            _ => return Ok(()),
        };
        op.replace(&results);
        Ok(())
    }

    fn expand_exchange(&mut self, op: Op, context: &mut PassContext<'_>) -> Result<Vec<Value>> {
        let ty = op.operand(0).ty();
        if super::bits::width(ty).is_none() {
            return Err(op.unsupported(format!("`{}` cannot exchange a `{ty}`", op.name())));
        }
        self.record_simd_width();
        let int = |name| op.attr(name).and_then(|value| value.as_int());
        Ok(match op.name() {
            "gpu.shuffle" => {
                self.check_lanes(op, op.operand(2).constant_int(), context)?;
                shuffle::expand_shuffle(self, op)
            }
            "gpu.rotate" => {
                let width = int("width").unwrap_or(1);
                self.check_lanes(op, Some(width), context)?;
                shuffle::expand_rotate(op, int("offset").unwrap_or(0), width)
            }
            "gpu.subgroup_broadcast" => vec![shuffle::expand_broadcast(op)],
            _ if op.has_attr(conventions::SCAN) => vec![scan::expand_scan(self, op)],
            "gpu.subgroup_reduce" => {
                let stride = int("cluster_stride").unwrap_or(1) & 0xffff_ffff;
                let span =
                    int("cluster_size").map(|size| (size & 0xffff_ffff).saturating_mul(stride));
                self.check_lanes(op, span, context)?;
                let cluster = span.map(|span| stride as u32..span as u32);
                vec![reduce::expand_subgroup_reduce(self, op, cluster)]
            }
            _ => vec![reduce::expand_all_reduce(self, op)],
        })
    }

    /// Refuses an op that spans more lanes than any target GPU has. If only some do, the runtime
    /// refuses the others, and a warning says so.
    fn check_lanes(&self, op: Op, lanes: Option<i64>, context: &mut PassContext<'_>) -> Result {
        let Some(lanes) = lanes else { return Ok(()) };
        let [narrowest, widest] = self.simd_width.map_or(SIMD_WIDTHS, |width| [width; 2]);
        let (name, family) = (op.name(), context.options.target.gpu_family);
        let help = "derive the number of lanes from `gpu.subgroup_size`";
        if lanes > widest.into() {
            return Err(op
                .over_limit(format!(
                    "`{name}` spans {lanes} lanes, and SIMD groups of {family} GPUs have at most \
                     {widest}"
                ))
                .help(help));
        }
        if lanes > narrowest.into() && !self.kernel.has_attr(conventions::SCHEDULE) {
            let earlier = self.kernel.int(conventions::LEAST_SIMD_WIDTH);
            let least = op.context().int_attr(lanes.max(earlier.unwrap_or(0)));
            self.kernel.set_attr(conventions::LEAST_SIMD_WIDTH, least);
            let warning = op
                .warning(format!(
                    "`{name}` spans {lanes} lanes, and SIMD groups of {family} GPUs may have only \
                     {narrowest}"
                ))
                .help(help);
            if !context.warnings.contains(&warning) {
                context.warnings.push(warning);
            }
        }
        Ok(())
    }

    fn record_simd_width(&self) {
        if let Some(width) = self.simd_width {
            let width = self.kernel.context().int_attr(width.into());
            self.kernel.set_attr(conventions::SIMD_WIDTH, width);
        }
    }

    fn threads(&self) -> u32 {
        self.size.into_iter().fold(1, u32::saturating_mul)
    }

    /// On the GPU with the narrowest SIMD groups.
    fn most_subgroups(&self) -> u32 {
        self.threads().div_ceil(self.simd_width.unwrap_or(SIMD_WIDTHS[0]))
    }

    fn subgroup_size(&self, builder: Builder) -> Value {
        self.record_simd_width();
        match self.simd_width {
            Some(width) => builder.index(width.into()),
            None => built_in(builder, "gpu.subgroup_size"),
        }
    }

    fn subgroup_count(&self, builder: Builder) -> Value {
        self.record_simd_width();
        match self.simd_width {
            Some(width) => builder.index(self.threads().div_ceil(width).into()),
            // Not the built-in, which lavapipe 22 rounds down.
            None => {
                let last_thread = builder.index(i64::from(self.threads()) - 1);
                let last =
                    builder.apply("arith.divui", &[last_thread, self.subgroup_size(builder)]);
                builder.add(last, builder.index(1))
            }
        }
    }
}

fn built_in(builder: Builder, name: &'static str) -> Value {
    builder.value(name, &[], builder.context().index())
}

/// The thread's lane, as an `i32`.
fn lane(builder: Builder) -> Value {
    super::bits::to_integer(builder, built_in(builder, "gpu.lane_id"), 32)
}

/// Metal's own reduction of an `i32` or `f32` over the active lanes.
fn native(builder: Builder, kind: &str, value: Value) -> Value {
    let kind = builder.context().parse_attr(&format!("#gpu<all_reduce_op {kind}>"));
    builder.op("gpu.subgroup_reduce").operands(&[value]).attr("op", kind).value(value.ty())
}
