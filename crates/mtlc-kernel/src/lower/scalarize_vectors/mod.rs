//! Replaces vectors by their scalars, which is how a GPU thread computes on them anyway.
//!
//! Ops are visited in program order. Each vector gets a list of *lanes*, its scalars in row-major
//! order, and the ops on vectors are erased at the end.

mod arrange;
mod combine;
mod control;
mod elementwise;
mod mask;
mod memory;
mod shape;
mod transfer;

use std::collections::HashMap;

use mtlc_ir::{Builder, Diagnostic, Op, PassContext, Result, Type, Value, conventions};

use super::legalize_types::refuse_type;
use crate::scalar::is_supported;

/// The most lanes in one vector, and the most products in one contraction.
const MAX_LANES: usize = 1 << 16;

type Lanes = HashMap<Value, Vec<Value>>;

/// Rewrites all ops on fixed-size vectors as ops on scalars.
///
/// It leaves alone the kernels that mtlc generates, and memrefs whose elements are vectors. Those are
/// accessed by a `memref.load` that feeds `vector.to_elements`, or a `memref.store` of a
/// `vector.from_elements`. So are the short vectors of a `vector.load` or `vector.store` that states
/// their alignment.
pub fn scalarize_vectors(module: Op, _: &mut PassContext<'_>) -> Result {
    let kernels = conventions::kernels(module).into_iter();
    kernels.filter(|kernel| !kernel.has_attr(conventions::SCHEDULE)).try_for_each(scalarize)
}

/// Does so in one function.
pub fn scalarize(kernel: Op) -> Result {
    if let Some(vector) = kernel.body().arguments().into_iter().find(|value| value.ty().is_vector())
    {
        let error =
            kernel.unsupported(format!("a kernel cannot take a `{}` by value", vector.ty()));
        return Err(error.help("pass its elements as scalars, or in a memref"));
    }
    let mut ops = kernel.descendants();
    ops.retain(|&op| {
        has_vectors(op) && !op.parent().is_some_and(|parent| parent.is("vector.mask"))
    });
    if ops.is_empty() {
        return Ok(());
    }
    let mut lanes = Lanes::new();
    let (mut replaced, mut stale_arguments) = (Vec::new(), Vec::new());
    for op in ops {
        check(op, &lanes)?;
        let flat = match op.name() {
            "scf.yield" | "scf.condition" => {
                op.set_operands(&flatten(&op.operands(), &lanes));
                continue;
            }
            "vector.type_cast" => {
                replaced.push(op);
                continue;
            }
            "scf.for" | "scf.if" | "scf.while" | "scf.index_switch" | "scf.execute_region" => {
                control::rebuild(op, &mut lanes, &mut stale_arguments)
            }
            _ => Site { op, at: Builder::before(op), known: &lanes, mask: None }.lower()?,
        };
        bind(&op.results(), &flat, &mut lanes);
        replaced.push(op);
    }
    for op in replaced.into_iter().rev() {
        if op.is("vector.type_cast")
            && let Some(&(user, _)) = op.result(0).uses().first()
        {
            let error = user.unsupported(format!(
                "`{}` cannot take the result of `vector.type_cast`",
                user.name()
            ));
            return Err(error.help("only load from it and store to it"));
        }
        op.erase();
    }
    for argument in stale_arguments.into_iter().rev() {
        argument.block().erase_argument(argument.number());
    }
    kernel.erase_dead_ops();
    Ok(())
}

fn has_vectors(op: Op) -> bool {
    op.dialect() == "vector"
        || op.operands().into_iter().chain(op.results()).any(|value| value.ty().is_vector())
}

/// Refuses an op whose vectors cannot become lanes.
fn check(op: Op, lanes: &Lanes) -> Result {
    let name = op.name();
    for value in op.operands().into_iter().chain(op.results()) {
        let (ty, element) = (value.ty(), value.ty().element());
        if ty.is_scalable_vector() {
            let error = op.unsupported(format!(
                "`{name}` uses the scalable vector `{ty}`, and Metal has none"
            ));
            return Err(error.help("give the vector a fixed size"));
        }
        if !ty.is_vector() {
            continue;
        }
        if shape::lane_count(ty) > MAX_LANES {
            let error =
                op.over_limit(format!("`{name}` uses `{ty}`, which has over {MAX_LANES} elements"));
            return Err(
                error.help("a vector lives in one thread's registers; loop over smaller ones")
            );
        }
        let may_fold = element.is_f64()
            && matches!(name, "arith.constant" | "arith.truncf" | "vector.broadcast");
        if !is_supported(element) && !may_fold {
            return Err(refuse_type(op, element));
        }
    }
    match op
        .operands()
        .into_iter()
        .find(|value| value.ty().is_vector() && !lanes.contains_key(value))
    {
        Some(vector) => Err(unsupported(vector.block().parent().unwrap_or(op))),
        None => Ok(()),
    }
}

fn unsupported(op: Op) -> Diagnostic {
    let suffix = if op.dialect() == "vector" { "" } else { " on vectors" };
    op.unsupported(format!("mtlc does not support `{}`{suffix}", op.name())).help(
        "express it with the vector ops that docs/reference/vectors.md lists, or with scalars",
    )
}

/// `values`, with each vector replaced by its lanes.
fn flatten(values: &[Value], lanes: &Lanes) -> Vec<Value> {
    values
        .iter()
        .flat_map(|value| lanes.get(value).cloned().unwrap_or_else(|| vec![*value]))
        .collect()
}

/// The types of what [`flatten`] gives.
fn flat_types(values: &[Value]) -> Vec<Type> {
    let types = values.iter().map(|value| value.ty());
    types
        .flat_map(
            |ty| if ty.is_vector() { vec![ty.element(); shape::lane_count(ty)] } else { vec![ty] },
        )
        .collect()
}

/// Lets `flat` stand for `values` from here on.
fn bind(values: &[Value], mut flat: &[Value], lanes: &mut Lanes) {
    for &value in values {
        let (own, rest) = flat.split_at(shape::lane_count(value.ty()));
        if value.ty().is_vector() {
            lanes.insert(value, own.to_vec());
        } else {
            value.replace_with(own[0]);
        }
        flat = rest;
    }
}

/// An op that is being rewritten.
#[derive(Clone, Copy)]
struct Site<'a> {
    op: Op,
    at: Builder,
    known: &'a Lanes,
    /// The operand of the `vector.mask` around the op.
    mask: Option<Value>,
}

impl Site<'_> {
    /// Builds the scalar form of the op, and gives the lanes of all its results.
    fn lower(self) -> Result<Vec<Value>> {
        Ok(match self.op.name() {
            "arith.constant" => elementwise::constant(self)?,
            "ub.poison" => vec![self.poison(); shape::lane_count(self.result_type())],
            "vector.step" => (0..shape::lane_count(self.result_type()))
                .map(|lane| self.at.index(lane as i64))
                .collect(),
            "vector.fma"
            | "gpu.shuffle"
            | "gpu.rotate"
            | "gpu.subgroup_broadcast"
            | "gpu.subgroup_reduce" => elementwise::repeat(self),
            "vector.bitcast" => elementwise::bitcast(self)?,
            "vector.shape_cast" | "vector.from_elements" | "vector.to_elements" => {
                self.lanes_of(&self.op.operands())
            }
            "vector.broadcast" => arrange::broadcast(self),
            "vector.extract" => arrange::extract(self),
            "vector.insert" => arrange::insert(self),
            "vector.shuffle" => arrange::shuffle(self),
            "vector.interleave" => arrange::interleave(self),
            "vector.deinterleave" => arrange::deinterleave(self),
            "vector.extract_strided_slice" => arrange::extract_slice(self),
            "vector.insert_strided_slice" => arrange::insert_slice(self),
            "vector.transpose" => arrange::transpose(self),
            "vector.reduction" => combine::reduction(self)?,
            "vector.multi_reduction" => combine::multi_reduction(self)?,
            "vector.contract" => combine::contract(self)?,
            "vector.outerproduct" => combine::outer_product(self)?,
            "vector.scan" => combine::scan(self)?,
            "vector.constant_mask" | "vector.create_mask" => mask::create(self),
            "vector.mask" => mask::apply(self)?,
            "memref.load" | "vector.load" => memory::load(self)?,
            "memref.store" | "vector.store" => memory::store(self)?,
            "vector.maskedload" | "vector.gather" | "vector.expandload" => {
                memory::masked_load(self)?
            }
            "vector.maskedstore" | "vector.scatter" | "vector.compressstore" => {
                memory::masked_store(self)?
            }
            "vector.transfer_read" => transfer::read(self)?,
            "vector.transfer_write" => transfer::write(self)?,
            _ if matches!(self.op.dialect(), "arith" | "math") => elementwise::repeat(self),
            _ => return Err(unsupported(self.op)),
        })
    }

    /// The lanes of some values, in order. A scalar is its own lane.
    fn lanes_of(self, values: &[Value]) -> Vec<Value> {
        flatten(values, self.known)
    }

    /// The lanes of one operand.
    fn lanes(self, operand: usize) -> Vec<Value> {
        self.lanes_of(&[self.op.operand(operand)])
    }

    /// The shape of one operand; empty for a scalar.
    fn shape(self, operand: usize) -> Vec<usize> {
        shape::of(self.op.operand(operand).ty())
    }

    fn result_type(self) -> Type {
        self.op.result(0).ty()
    }

    /// A lane of the result that may hold anything.
    fn poison(self) -> Value {
        self.at.zero(self.result_type().element())
    }
}
