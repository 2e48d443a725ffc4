//! A dispatch, as schedules see it.

use std::rc::Rc;

use mtlc_ir::{
    Op, Result, Value,
    conventions::{FAULT_COUNT, PER_TERM, SIBLINGS},
    shaped::is_tensor_reshape,
};

use crate::analysis::{
    Access, Analysis, Form, Generic, Index, Place, Source, limits::spare_bindings,
};

/// A kernel that is still a function on tensors.
pub struct Dispatch {
    /// The generics that are not maps, in order. The schedule is chosen for these.
    pub roots: Vec<Rc<Generic>>,
    pub outputs: Vec<Output>,
    /// How many more arrays a kernel has room for.
    pub spare_bindings: usize,
    /// Whether it joins pieces of work that are independent of each other, or a norm and a product.
    pub has_siblings: bool,
    /// How far apart the two columns of a pair are, if the outputs mix those of products.
    pub pair_distance: Option<i64>,
}

/// One result of a dispatch.
#[derive(Clone, Copy)]
pub struct Output {
    pub tensor: Value,
    /// The argument whose buffer receives it.
    pub destination: Value,
    /// The `tensor.insert_slice` that says which part of that buffer, unless it is all of it.
    pub window: Option<Op>,
    /// Whether it has an element for each term of the roots, rather than for each of their results.
    pub is_per_term: bool,
}

impl Dispatch {
    pub fn of(function: Op, analysis: &mut Analysis) -> Result<Self> {
        let (block, tensors) = (function.body(), function.body().terminator().operands());
        let malformed =
            || function.invalid("this is not a dispatch as `mtlc-form-dispatches` writes them");
        let arguments = block.arguments();
        let destinations =
            &arguments[arguments.len().checked_sub(tensors.len()).ok_or_else(malformed)?..];
        let per_term = function.ints(PER_TERM);
        let output = |(index, (&result, &destination)): (usize, (&Value, &Value))| {
            let window = result.defined_by("tensor.insert_slice");
            let tensor = window.map_or(result, |insertion| insertion.operand(0));
            Output { tensor, destination, window, is_per_term: per_term.get(index) == Some(&1) }
        };
        let outputs: Vec<Output> =
            tensors.iter().zip(destinations).enumerate().map(output).collect();

        let is_known = |op: &Op| {
            !op.result_types().iter().any(|ty| ty.is_shaped())
                || is_tensor_reshape(*op)
                || outputs.iter().any(|output| output.window == Some(*op))
                || matches!(op.name(), "tensor.empty" | "linalg.generic")
        };
        let is_matched = |output: &Output| {
            let (own, whole) = (output.tensor.ty(), output.destination.ty());
            let fits =
                |window: Op| window.operand(1) == output.destination && own.rank() == whole.rank();
            own.is_tensor() && output.window.map_or(own == whole, fits)
        };
        if !block.ops().iter().all(is_known) || !outputs.iter().all(is_matched) {
            return Err(malformed());
        }
        let roots = block
            .ops()
            .into_iter()
            .filter_map(|op| analysis.generic(op))
            .filter(|generic| generic.form != Form::Map || !generic.has_alike_results())
            .collect();
        Ok(Self {
            roots,
            outputs,
            has_siblings: function.has_attr(SIBLINGS),
            pair_distance: function.int(SIBLINGS).filter(|it| (1..1 << 30).contains(it)),
            spare_bindings: spare_bindings(&arguments, function.has_attr(FAULT_COUNT)),
        })
    }

    /// Some of the work, as a dispatch of its own.
    pub fn part(&self, roots: Vec<Rc<Generic>>, outputs: Vec<Output>) -> Self {
        Self { roots, outputs, has_siblings: false, ..*self }
    }

    /// Whether `tensor` comes from memory.
    pub fn is_argument(tensor: Value) -> bool {
        tensor.defining_op().is_none()
    }

    /// The read that matters most behind `values` of `root` in the iteration `loops`: that of the
    /// tensor with the most elements.
    pub fn main_read(
        analysis: &mut Analysis,
        root: &Generic,
        loops: &[Index],
        values: &[Value],
    ) -> Option<Access> {
        let size = |read: &Access| {
            let sizes = read.tensor.ty().shape().into_iter();
            sizes.fold(1i64, |count, size| count.saturating_mul(size.unwrap_or(1 << 10)))
        };
        let reads = analysis.accesses(root, loops, values, &Self::is_argument);
        reads.into_iter().rev().max_by_key(size)
    }

    /// How many neighbours among `extent` positions have their `read` in one word of integers: four
    /// or more, or else one.
    pub fn neighbours_in_word(
        analysis: &mut Analysis,
        extent: &Index,
        mut read: impl FnMut(&mut Analysis, Index) -> Option<Access>,
    ) -> i64 {
        let mut fit = |count: i64| {
            let start =
                analysis.algebra.below(Source::Unknown, extent.exactly_over(count)?) * count;
            let first = read(analysis, start.clone())?;
            let width = first.tensor.ty().element().integer_width().filter(|&width| width >= 8)?;
            // Not the last, which may come from another part of a concatenation than the first.
            let step =
                (read(analysis, start + (count - 2))?.offset - first.offset).as_constant()?;
            (0..32).contains(&(step * i64::from(width))).then_some(count)
        };
        [4, 8, 16].into_iter().map_while(&mut fit).last().unwrap_or(1)
    }

    /// The reads of memory behind the elements of all outputs at `place`.
    pub fn reads(&self, analysis: &mut Analysis, place: &Place) -> Vec<Access> {
        let mut reads = Vec::new();
        for output in &self.outputs {
            let indices = analysis.indices_at(output.tensor, place);
            for read in analysis.element_accesses(output.tensor, indices, &Self::is_argument) {
                if !reads.contains(&read) {
                    reads.push(read);
                }
            }
        }
        reads
    }
}
