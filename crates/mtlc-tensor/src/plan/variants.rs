//! The kernels of one dispatch: its variants, and the stages of each.

use mtlc_format::{
    element::ElementType,
    plan::{Expr, Operator, Product, Step, Variant},
};
use mtlc_ir::{
    Attribute, Compare, Op, Result, Value,
    conventions::{SCHEDULE, SCRATCH, STAGES, VARIANTS, listed},
};

use super::{Planner, element_type, scalars};
use crate::schedule::size_symbols;

/// One call of a dispatch.
struct Call<'a> {
    op: Op,
    /// The inputs, and then the results.
    arguments: &'a [Value],
    /// The values of its `size_symbols`.
    sizes: Vec<Expr>,
}

impl Planner<'_> {
    /// Runs `kernel`, or one of its variants, for the call `op`. Its results have their memory.
    pub(super) fn variants(&mut self, op: Op, kernel: Op, arguments: &[Value]) -> Result {
        let size = |(argument, axis): (Value, Option<usize>)| match axis {
            Some(axis) => self.array(argument).shape[axis].clone(),
            None => self.scalar(argument),
        };
        let call =
            Call { op, arguments, sizes: size_symbols(arguments).into_iter().map(size).collect() };
        let mut variants = Vec::new();
        for entry in listed(kernel, VARIANTS) {
            let conditions =
                call.apply(entry.get("when")).ok_or_else(|| malformed(kernel, VARIANTS))?;
            let steps = match entry.get("product") {
                Some(product) => {
                    vec![self.multiply(&call, product).ok_or_else(|| malformed(kernel, VARIANTS))?]
                }
                None => {
                    let own = self.companion(kernel, VARIANTS, entry.get("kernel"))?;
                    self.nested(|planner| planner.stages(&call, own))?
                }
            };
            variants.push(Variant {
                conditions: conditions.into_iter().map(is_not_negative).collect(),
                gpu: entry.get("gpu").and_then(Attribute::as_str).map(str::to_owned),
                steps,
            });
        }
        if !kernel.has_attr(VARIANTS) {
            return self.stages(&call, kernel);
        }
        let otherwise = self.nested(|planner| planner.stages(&call, kernel))?;
        self.steps.push(Step::Choose { variants, otherwise });
        Ok(())
    }

    /// Runs the earlier stages of `kernel`, and then that.
    fn stages(&mut self, call: &Call<'_>, kernel: Op) -> Result {
        let inputs = &call.arguments[..call.arguments.len() - call.op.results().len()];
        let mut scratch = Vec::new();
        for name in listed(kernel, STAGES) {
            let stage = self.companion(kernel, STAGES, Some(name))?;
            for array in listed(stage, SCRATCH) {
                let element = array.get("element").and_then(Attribute::as_type);
                let (element, count) = (element.zip(call.count(array.get("count"))))
                    .ok_or_else(|| malformed(stage, SCRATCH))?;
                let (buffer, element) = (self.new_buffer(), element_type(stage, element)?);
                self.steps.push(Step::Allocate { buffer, element, shape: vec![count.clone()] });
                scratch.push((buffer, count));
            }
            self.push_dispatch(call.op, stage, inputs, &scratch, call.grid(stage)?)?;
        }
        self.push_dispatch(call.op, kernel, call.arguments, &scratch, call.grid(kernel)?)
    }

    /// The step that has Metal Performance Shaders do the work of the call.
    fn multiply(&mut self, call: &Call<'_>, product: Attribute) -> Option<Step> {
        let pair = |name| <[i64; 2]>::try_from(product.get(name)?.as_ints()?).ok();
        let tensor =
            |position: i64| call.arguments.get(position as usize).filter(|it| it.ty().is_tensor());
        let [left, right] = pair("operands")?.map(tensor);
        let arrays = [left?, right?, call.arguments.last()?].map(|&tensor| self.array(tensor));
        let [left, right, result] = arrays.each_ref().map(|array| self.buffer(array));
        Some(Step::Multiply(Product {
            left,
            right,
            result,
            element: arrays[2].element,
            sizes: call.apply(product.get("sizes"))?.try_into().ok()?,
            transposed: pair("transposed")?.map(|flag| flag != 0),
        }))
    }

    /// The kernel called `name` in the attribute `list` of `kernel`.
    fn companion(&self, kernel: Op, list: &str, name: Option<Attribute>) -> Result<Op> {
        let found = name.and_then(|name| self.symbols.get(name.as_str()?));
        let is_alike = |other: &Op| other.attr("function_type") == kernel.attr("function_type");
        found.filter(is_alike).ok_or_else(|| malformed(kernel, list))
    }
}

impl Call<'_> {
    /// The results of a map of the sizes.
    fn apply(&self, map: Option<Attribute>) -> Option<Vec<Expr>> {
        let results = map?.as_affine_map()?.results();
        results.iter().map(|result| scalars::affine(result, &self.sizes)).collect()
    }

    fn count(&self, map: Option<Attribute>) -> Option<Expr> {
        self.apply(map)?.into_iter().next()
    }

    fn grid(&self, kernel: Op) -> Result<[Expr; 3]> {
        let count = self.count(kernel.attr(SCHEDULE).and_then(|it| it.get("threadgroups")));
        let count = count.ok_or_else(|| {
            kernel.invalid("`threadgroups` must be one expression of the kernel's sizes")
        })?;
        Ok([count, Expr::Int(1), Expr::Int(1)])
    }
}

/// `value >= 0`, as a person would write it: `size <= 4` for `-size + 4 >= 0`.
fn is_not_negative(value: Expr) -> Expr {
    let with_number = |value: &Expr, wanted| match value {
        Expr::Apply { op, operands, .. } if *op == wanted => match &operands[..] {
            [rest, Expr::Int(number)] => Some((rest.clone(), *number)),
            _ => None,
        },
        _ => None,
    };
    let (rest, offset) = with_number(&value, Operator::AddI).unwrap_or((value, 0));
    let (predicate, size, bound) = match with_number(&rest, Operator::MulI) {
        Some((size, -1)) => (Compare::Sle, size, offset),
        _ => (Compare::Sge, rest, offset.saturating_neg()),
    };
    scalars::compare(predicate, ElementType::Index, size, Expr::Int(bound))
}

fn malformed(kernel: Op, attribute: &str) -> mtlc_ir::Diagnostic {
    kernel.invalid(format!("`{attribute}` is not as `mtlc-select-schedules` writes it"))
}
