//! SPIR-V from other compilers: one module in, kernels that follow the kernel ABI out.

mod bare_types;
mod bindings;
mod bounds;
mod contents;
mod divisions;
pub(crate) mod extract;
mod folding;
mod growth;
mod images;
mod layout;
mod lengths;
mod phis;
mod pieces;
mod pins;
mod repair;
pub(crate) mod specialize;
pub(crate) mod threadgroup;
mod values;
mod zero;

use mtlc_format::{
    manifest::{Argument, Requirements},
    target::{MAX_BINDINGS, MAX_CONSTANTS, Target},
};
use mtlc_image::Fixed;
use mtlc_interface::{Feature, Interface, Lowered, sharing::Sharing, support, validate};
use mtlc_ranges::Analysis;
use mtlc_spirv::{Error, program::Program};
use mtlc_support::Position;
use rspirv::{
    binary::Assemble,
    spirv::{ExecutionModel, MAGIC_NUMBER, Op, Word},
};

/// SPIRV-Cross prints each element of a zero, and no GPU gives a thread nearly this much.
const MAX_ZEROED_BYTES: u64 = 1 << 20;

/// A valid SPIR-V module with any number of entry points.
#[derive(Clone, Debug)]
pub struct ReadyModule {
    program: Program,
    /// The entry functions for which the module gave no threadgroup size.
    unsized_functions: Vec<Word>,
    origin: Origin,
}

/// Where a module came from, which decides what its kernels promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A `spirv.module`.
    Mlir,
    /// Another compiler. The names and types of its buffers are the user's.
    Binary,
    /// WGSL or GLSL. Its kernels also check their indices, and are told the length of every runtime array.
    Source,
}

/// Where a kernel's threadgroup size comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThreadgroupSize {
    /// From the module, which must give one.
    #[default]
    Declared,
    /// From the module, or this one if it gives none.
    DeclaredOr([u32; 3]),
    /// This one, whatever the module says.
    Override([u32; 3]),
}

impl ReadyModule {
    /// Validates a module of either byte order.
    ///
    /// One that is invalid only in ways that leave its meaning clear is repaired: missing
    /// capabilities, too low a version, stale interface lists, and what MLIR's serializer gets wrong.
    pub fn new(words: &[u32]) -> Result<Self, Error> {
        if words.first() == Some(&MAGIC_NUMBER.swap_bytes()) {
            return Self::new(&words.iter().map(|word| word.swap_bytes()).collect::<Vec<_>>());
        }
        Self::read(words, validate::check_foreign)
    }

    /// Like [`Self::new`], for what a front end has just written.
    pub fn generated(words: &[u32]) -> Result<Self, Error> {
        Self::read(words, validate::check_generated)
    }

    fn read(words: &[u32], check: fn(&[u32]) -> Result<(), Error>) -> Result<Self, Error> {
        growth::check(words)?;
        let Err(fault) = check(words) else {
            return Ok(Self {
                program: Program::parse_with_lines(words)?,
                unsized_functions: Vec::new(),
                origin: Origin::Mlir,
            });
        };
        if !validate::is_well_formed(words) {
            return Err(fault);
        }
        let mut program = Program::parse_with_lines(words).map_err(|_| fault)?;
        support::check_flavour(&program)?;
        let unsized_functions = repair::repair(&mut program);
        check(&bare_types::separate(&mut program).assemble())?;
        Ok(Self { program, unsized_functions, origin: Origin::Mlir })
    }

    /// The same module, from another origin than MLIR.
    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// The kind of shader that the entry point at `index` is, unless it is a compute shader.
    pub fn other_stage(&self, index: usize) -> Option<String> {
        let model = self.program.module.entry_points[index].operands[0].unwrap_execution_model();
        (model != ExecutionModel::GLCompute).then(|| format!("{model:?}"))
    }

    /// The first line of the entry point at `index`, if the module has debug information.
    pub fn first_line(&self, index: usize) -> Option<Position> {
        let entry = self.program.module.entry_points[index].operands[1].id_ref_any();
        let function = self.program.module.functions.iter().find(|f| f.def_id() == entry)?;
        function.all_inst_iter().find_map(|instruction| self.program.source_line(instruction))
    }

    /// The names of the entry points, in the module's order.
    pub fn entry_points(&self) -> impl Iterator<Item = &str> {
        let entry_points = self.program.module.entry_points.iter();
        entry_points.map(|entry_point| entry_point.operands[2].unwrap_literal_string())
    }

    /// Sets the specialization constants whose name or id is `key`, and says whether there are any.
    /// Those never set keep their defaults.
    pub fn specialize(&mut self, key: &str, value: &str) -> Result<bool, Error> {
        specialize::set(&mut self.program, key, value)
    }

    /// Makes a kernel of the entry point at `index` in [`Self::entry_points`], and says what it needs
    /// beyond the default version of MSL.
    ///
    /// Its bindings are all buffers of the module, and the images that it uses, in the order of set and binding. The
    /// exception is a variable called `KERNEL_arg_N`, which is how MLIR lowers an argument: that
    /// belongs to `KERNEL` alone. Entry points that share more buffers than can be bound get only
    /// those that they use.
    ///
    /// # Panics
    ///
    /// If there is no such entry point.
    pub fn kernel(
        &self,
        index: usize,
        size: ThreadgroupSize,
        target: &Target,
        fixed: Fixed<'_>,
    ) -> Result<(Lowered, Option<Feature>), Error> {
        let operands = &self.program.module.entry_points[index].operands;
        if let Some(stage) = self.other_stage(index) {
            let advice = "mtlc compiles compute kernels only; choose those with --kernel";
            return Err(Error::unsupported(format!("{stage} shader"), advice));
        }
        let is_sized = !self.unsized_functions.contains(&operands[1].unwrap_id_ref());

        let mut program = self.program.clone();
        let threadgroup_size = threadgroup::settle_size(&mut program, index, is_sized, size)?;
        extract::keep_entry_point(&mut program, index);
        support::check_but_images(&program)?;
        let (mut own_constants, scalars) = layout::push_constants(&program)?;
        let images = images::lower(&mut program, (scalars.len(), &mut own_constants), fixed)?;
        if self.origin == Origin::Source || zero::has_threadgroup_zeros(&program) {
            let analysis = Analysis::of(&program);
            analysis.drop_needless_clearing(&mut program);
            if self.origin == Origin::Source {
                analysis.hint_unrolling(&mut program);
                bounds::guard(&mut program, &analysis, &images.variables);
                divisions::guard(&mut program, &analysis);
            }
        }
        let bindings = bindings::make_dense(&mut program, self.origin, &images.variables)?;
        let lengths = bindings.iter().filter(|binding| binding.buffer.length.is_some());
        let constant_count = own_constants + lengths.count() as u32;
        let threadgroup_memory = layout::threadgroup_memory(&program)?;

        let threads = threadgroup_size.iter().fold(1, |n, &side| u64::from(side).saturating_mul(n));
        Error::check_limit("threads in a threadgroup", threads, target.max_threads().into())?;
        Error::check_limit("buffers", bindings.len() as u64, MAX_BINDINGS as u64)?;
        let memory_limit = target.max_threadgroup_memory().into();
        Error::check_limit("bytes of threadgroup memory", threadgroup_memory, memory_limit)?;
        let constants = "32-bit constants, with the lengths of its arrays";
        Error::check_limit(constants, constant_count.into(), MAX_CONSTANTS as u64)?;

        lengths::pass_as_constants(&mut program, &bindings, own_constants)?;
        let plain = values::drop_layouts(&mut program);
        pieces::split_accesses(&mut program, &plain)?;
        zero::clear_threadgroup_memory(&mut program, threads as u32);
        extract::keep_entry_point(&mut program, 0);
        let zeroed = layout::largest_zero(&program);
        Error::check_limit("bytes in one thread's zeroed variable", zeroed, MAX_ZEROED_BYTES)?;
        pins::pin(&mut program);

        let mut in_order = images.images.into_iter();
        let buffers = bindings.iter().filter_map(|binding| match binding.is_image {
            true => in_order.next(),
            false => Some(Argument::Opaque(binding.buffer.clone())),
        });
        let scalars = scalars.into_iter().map(|element| Argument::Scalar { element });

        let threadgroup_memory = threadgroup_memory as u32;
        let interface = Interface {
            threadgroup_size,
            arguments: buffers.chain(scalars).chain(images.samplers).collect(),
            immutable_bindings: bindings.iter().map(|binding| !binding.is_written).collect(),
            constant_count,
            requires: Requirements { threadgroup_memory, ..Requirements::default() },
            ..Interface::default()
        };
        let module = validate(program.module.assemble())?;
        // A line would part a fence from its barrier.
        program.edit_blocks(|_, block| block.instructions.retain(|it| it.class.opcode != Op::Line));
        Ok((Lowered { interface, module }, Sharing::of(&program).feature(&program)))
    }
}
