//! Branches and loops in a plan. Values that they carry live in variables that each path assigns.

use std::iter::once;

use mtlc_format::plan::{Expr, Operator, Step};
use mtlc_ir::{Block, Compare, Op, Result, Value};

use super::{Array, Held, Planner, element_type, scalars, views::equal};

/// The most branches and loops around one step. Each is two levels of the manifest's JSON, and its
/// reader stops at 128.
const MAX_DEPTH: usize = 40;

impl Planner<'_> {
    pub(super) fn branch(&mut self, op: Op) -> Result {
        self.declare(op, &op.results())?;
        let then = self.arm(op, op.region(0).entry())?;
        let otherwise = self.arm(op, op.region(1).entry())?;
        self.steps.push(Step::If { condition: self.scalar(op.operand(0)), then, otherwise });
        Ok(())
    }

    /// An `arith.select` between two memrefs.
    pub(super) fn select(&mut self, op: Op) -> Result {
        self.declare(op, &op.results())?;
        let mut arm = |operand| {
            self.nested(|planner| {
                planner.assign(&op.results(), &[op.operand(operand)]);
                Ok(())
            })
        };
        let (then, otherwise) = (arm(1)?, arm(2)?);
        self.steps.push(Step::If { condition: self.scalar(op.operand(0)), then, otherwise });
        Ok(())
    }

    /// The cases follow one another, since a reader of JSON may limit nesting.
    pub(super) fn switch(&mut self, op: Op) -> Result {
        self.declare(op, &op.results())?;
        let is_default = self.copy(Expr::Int(1));
        let cases = op.ints("cases");
        for (case, value) in cases.into_iter().enumerate() {
            let selector = self.scalar(op.operand(0));
            let condition = equal(selector, Expr::Int(value));
            let mut then = self.nested(|planner| {
                planner.set(is_default.clone(), Expr::Int(0));
                Ok(())
            })?;
            then.extend(self.arm(op, op.region(case + 1).entry())?);
            self.steps.push(Step::If { condition, then, otherwise: Vec::new() });
        }
        let then = self.arm(op, op.region(0).entry())?;
        self.steps.push(Step::If { condition: is_default, then, otherwise: Vec::new() });
        Ok(())
    }

    pub(super) fn for_loop(&mut self, op: Op) -> Result {
        let (operands, arguments) = (op.operands(), op.body().arguments());
        let (counter, carried) = (arguments[0], &arguments[1..]);
        self.declare(op, &arguments)?;
        self.assign(&arguments, &[&operands[..1], &operands[3..]].concat());
        let ty = element_type(op, counter.ty())?;
        let body = self.nested(|planner| {
            planner.block(op.body())?;
            planner.assign(carried, &op.body().terminator().operands());
            let operands = vec![planner.scalar(counter), planner.scalar(operands[2])];
            planner.set(planner.scalar(counter), scalars::on(Operator::AddI, ty, operands));
            Ok(())
        })?;
        let less = if op.has_attr("unsignedCmp") { Compare::Ult } else { Compare::Slt };
        let condition = scalars::compare(less, ty, self.scalar(counter), self.scalar(operands[1]));
        self.steps.push(Step::While { before: Vec::new(), condition, body });
        self.share(&op.results(), carried);
        Ok(())
    }

    pub(super) fn while_loop(&mut self, op: Op) -> Result {
        let [first, second] = op.blocks()[..] else { return Err(super::cannot_plan(op)) };
        let passed = first.terminator().operands();
        self.declare(op, &[first.arguments(), second.arguments()].concat())?;
        self.assign(&first.arguments(), &op.operands());
        let before = self.inner(first, &second.arguments(), &passed[1..])?;
        let body = self.inner(second, &first.arguments(), &second.terminator().operands())?;
        self.steps.push(Step::While { before, condition: self.scalar(passed[0]), body });
        self.share(&op.results(), &second.arguments());
        Ok(())
    }

    /// The steps of one arm of `op`, which assign its results.
    fn arm(&mut self, op: Op, block: Option<Block>) -> Result<Vec<Step>> {
        let Some(block) = block else { return Ok(Vec::new()) };
        self.inner(block, &op.results(), &block.terminator().operands())
    }

    /// The steps of `block`, which then assign `sources` to `targets`.
    fn inner(&mut self, block: Block, targets: &[Value], sources: &[Value]) -> Result<Vec<Step>> {
        self.nested(|planner| planner.block(block).map(|()| planner.assign(targets, sources)))
    }

    pub(super) fn nested(&mut self, plan: impl FnOnce(&mut Self) -> Result) -> Result<Vec<Step>> {
        let outer = std::mem::take(&mut self.steps);
        plan(self)?;
        Ok(std::mem::replace(&mut self.steps, outer))
    }

    /// Starts a branch or a loop: gives each of `values` variables of its own.
    fn declare(&mut self, op: Op, values: &[Value]) -> Result {
        if op.ancestors().take_while(|op| !op.is("func.func")).count() > MAX_DEPTH {
            return Err(op
                .over_limit(format!("a host function's control flow nests over {MAX_DEPTH} deep"))
                .help("write a chain of branches as one `scf.index_switch`"));
        }
        for &value in values {
            if value.ty() == op.context().parse_type("!gpu.async.token") {
                self.held.insert(value, Held::Token);
                continue;
            }
            let element = element_type(op, value.ty())?;
            let mut size =
                |size: Option<i64>| size.map_or_else(|| Expr::Scalar(self.new_scalar()), Expr::Int);
            let ty = value.ty();
            let held = if ty.is_shaped() {
                let shape = ty.shape().into_iter().map(&mut size).collect();
                let view = (ty.is_memref() && !ty.has_identity_layout())
                    .then(|| (size(None), (0..ty.rank()).map(|_| size(None)).collect()));
                Held::Array(Array { buffer: Some(self.new_buffer()), element, shape, view })
            } else {
                Held::Scalar(size(None))
            };
            self.held.insert(value, held);
        }
        Ok(())
    }

    fn share(&mut self, values: &[Value], sources: &[Value]) {
        for (&value, source) in values.iter().zip(sources) {
            self.held.insert(value, self.held[source].clone());
        }
    }

    /// Assigns all `targets` at once, through copies, since a source may be one of them.
    fn assign(&mut self, targets: &[Value], sources: &[Value]) {
        let (mut scalars, mut buffers) = (Vec::new(), Vec::new());
        for (&target, &source) in targets.iter().zip(sources) {
            if let Held::Token = self.held[&target] {
                continue;
            }
            if !target.ty().is_shaped() {
                scalars.push((self.scalar(target), self.copy(self.scalar(source))));
                continue;
            }
            let (target, source) = (self.array(target), self.array(source));
            let (copy, memory) = (self.new_buffer(), self.buffer(&source));
            self.steps.push(Step::Alias { buffer: copy, source: memory });
            buffers.push((self.buffer(&target), copy));
            let (offset, strides) = source.layout();
            let layout = target.view.into_iter().flat_map(|view| once(view.0).chain(view.1));
            let numbers = source.shape.into_iter().chain([offset]).chain(strides);
            for (target, source) in target.shape.into_iter().chain(layout).zip(numbers) {
                if let Expr::Scalar(_) = target {
                    scalars.push((target, self.copy(source)));
                }
            }
        }
        for (target, value) in scalars {
            self.set(target, value);
        }
        self.steps
            .extend(buffers.into_iter().map(|(buffer, source)| Step::Alias { buffer, source }));
    }

    fn set(&mut self, variable: Expr, value: Expr) {
        let Expr::Scalar(scalar) = variable else { unreachable!("`declare` makes variables") };
        self.steps.push(Step::Let { scalar, value });
    }
}
