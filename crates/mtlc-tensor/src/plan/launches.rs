//! Dispatches: the host's side of the kernel ABI.

use mtlc_format::{
    element::ElementType,
    manifest::Checked,
    plan::{Buffer, Constant, Expr, Operator, Step},
};
use mtlc_ir::{
    Op, Result, Value,
    conventions::{FAULTS, SCHEDULE, UPDATES, export_name, threadgroup_size},
};
use mtlc_kernel::faults;

use super::{Array, Held, Planner, cannot_plan, element_type, views::equal};
use crate::module::Launch;

impl Planner<'_> {
    /// A call of a generated kernel. Its last operands give the shapes of its results, or are
    /// the tensors that it updates.
    pub(super) fn dispatch(&mut self, call: Op) -> Result {
        let kernel = self.symbols.referenced_by(call).ok_or_else(|| cannot_plan(call))?;
        if !kernel.has_attr(SCHEDULE) {
            return Err(call.unsupported("a kernel can only be launched, not called"));
        }
        let mut operands = call.operands();
        let destinations = operands.split_off(operands.len() - call.results().len());
        let updates = kernel.ints(UPDATES);
        for (destination, result) in destinations.into_iter().zip(call.results()) {
            let mut array = Array { buffer: None, ..self.array(destination) };
            array.buffer = Some(match updates.get(result.number()) {
                Some(1) => self.update(destination),
                _ => self.buffer(&array),
            });
            self.held.insert(result, Held::Array(array));
            operands.push(result);
        }
        self.variants(call, kernel, &operands)
    }

    /// A launch of a kernel of the source.
    pub(super) fn launch(&mut self, op: Op) -> Result {
        let launch = Launch::of(op).ok_or_else(|| cannot_plan(op))?;
        let kernel = self.symbols.referenced_by(launch.call).ok_or_else(|| cannot_plan(op))?;
        for (given, compiled) in
            launch.threadgroup_size.into_iter().zip(threadgroup_size(kernel).unwrap_or_default())
        {
            if given.constant_int() != Some(compiled.into()) {
                let condition = equal(self.scalar(given), Expr::Int(compiled.into()));
                self.assert(
                    op,
                    condition,
                    "the launch's threadgroup size is not the one that the kernel was compiled for",
                );
            }
        }
        self.held.extend(op.results().into_iter().map(|token| (token, Held::Token)));
        self.push_dispatch(
            op,
            kernel,
            &launch.call.operands(),
            &[],
            launch.threadgroups.map(|count| self.scalar(count)),
        )
    }

    /// The kernel takes `arguments`, and then the arrays of `scratch`, each with its size.
    pub(super) fn push_dispatch(
        &mut self,
        op: Op,
        kernel: Op,
        arguments: &[Value],
        scratch: &[(Buffer, Expr)],
        threadgroups: [Expr; 3],
    ) -> Result {
        let (mut bindings, mut constants, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
        for &argument in arguments {
            let ty = argument.ty();
            let element = element_type(op, ty)?;
            if !ty.is_shaped() {
                constants.push(self.passed_scalar(op, kernel, argument, element));
                continue;
            }
            let array = self.array(argument);
            bindings.push(self.buffer(&array));
            let layout = (ty.is_memref() && !ty.has_identity_layout())
                .then(|| ty.strides_and_offset())
                .flatten();
            let (offset, strides) = array.layout();
            if let Some((_, None)) = layout {
                hidden.push(offset);
            }
            let dynamic = |declared: Vec<Option<i64>>, actual: Vec<Expr>| {
                declared
                    .into_iter()
                    .zip(actual)
                    .filter_map(|(declared, actual)| declared.is_none().then_some(actual))
            };
            hidden.extend(dynamic(ty.shape(), array.shape));
            hidden.extend(dynamic(layout.map(|(strides, _)| strides).unwrap_or_default(), strides));
        }
        bindings.extend(scratch.iter().map(|(buffer, _)| buffer));
        hidden.extend(scratch.iter().map(|(_, count)| count.clone()));
        constants.extend(
            hidden.into_iter().map(|value| Constant { element: ElementType::Index, value }),
        );
        let (kernel, faults) = match faults::checked_copy(kernel) {
            Some(Checked { kernel, faults }) => (kernel, faults),
            None => (export_name(kernel).to_owned(), faults::messages(op.attr(FAULTS))),
        };
        self.steps.push(Step::Dispatch { kernel, bindings, constants, threadgroups, faults });
        Ok(())
    }

    /// A generated kernel needs only the low bits of an `index`: it gets all 64 as an `i64` where
    /// they matter. For any other kernel, an `index` that does not fit is an error.
    fn passed_scalar(
        &mut self,
        op: Op,
        kernel: Op,
        argument: Value,
        element: ElementType,
    ) -> Constant {
        let value = self.scalar(argument);
        let is_computed = argument.defining_op().is_some_and(|op| !op.name().ends_with(".dim"));
        let is_small = matches!(value, Expr::Int(number) if i32::try_from(number).is_ok());
        if element != ElementType::Index || !is_computed || is_small {
            return Constant { element, value };
        }
        let (from, to) = (element, ElementType::I32);
        let low = Expr::Apply { op: Operator::TruncI, from, to, operands: vec![value.clone()] };
        if !kernel.has_attr(SCHEDULE) {
            let message =
                "a kernel's `index` arguments have 32 bits, and one needs more; pass an i64";
            self.assert_equal(op, value, low.clone(), message);
        }
        Constant { element, value: low }
    }
}
