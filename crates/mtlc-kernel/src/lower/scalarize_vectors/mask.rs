//! Masks, and the conditions under which a lane takes part in an op.

use mtlc_ir::{Builder, Compare, Result, Type, Value};

use super::{
    Site, check,
    shape::{self, points},
};

/// When something happens. Conditions that are known cost no op.
#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Never,
    When(Value),
}

impl From<Value> for Condition {
    fn from(flag: Value) -> Self {
        match flag.constant_int() {
            Some(0) => Self::Never,
            Some(_) => Self::Always,
            None => Self::When(flag),
        }
    }
}

impl Condition {
    /// Whether the index `coordinate` is below `bound`.
    pub fn below(at: Builder, predicate: Compare, coordinate: Value, bound: Value) -> Self {
        match (coordinate.constant_int(), bound.constant_int()) {
            (Some(coordinate @ 0..), Some(bound)) if coordinate < bound => Self::Always,
            (Some(0..), Some(_)) => Self::Never,
            _ => Self::When(at.compare(predicate, coordinate, bound)),
        }
    }

    /// Both conditions.
    pub fn and(self, at: Builder, other: Self) -> Self {
        match (self, other) {
            (Self::Never, _) | (_, Self::Never) => Self::Never,
            (Self::Always, rest) | (rest, Self::Always) => rest,
            (Self::When(a), Self::When(b)) => Self::When(at.apply("arith.andi", &[a, b])),
        }
    }

    /// `then` if the condition holds, and else `otherwise`.
    pub fn select(self, at: Builder, then: Value, otherwise: Value) -> Value {
        match self {
            Self::Always => then,
            Self::Never => otherwise,
            Self::When(flag) => at.select(flag, then, otherwise),
        }
    }

    /// The values that `read` builds, or else `otherwise`. Its ops run only if the condition holds.
    pub fn read(
        self,
        at: Builder,
        otherwise: &[Value],
        read: impl Fn(Builder) -> Vec<Value>,
    ) -> Vec<Value> {
        match self {
            Self::Always => read(at),
            Self::Never => otherwise.to_vec(),
            Self::When(flag) => {
                let types: Vec<Type> = otherwise.iter().map(|value| value.ty()).collect();
                at.if_else(
                    flag,
                    &types,
                    |at, holds| if holds { read(at) } else { otherwise.to_vec() },
                )
                .results()
            }
        }
    }

    /// Makes the ops that `write` builds run only if the condition holds.
    pub fn write(self, at: Builder, write: impl FnOnce(Builder)) {
        match self {
            Self::Always => write(at),
            Self::Never => {}
            Self::When(flag) => {
                at.if_then(flag, write);
            }
        }
    }
}

impl Site<'_> {
    /// Whether the `vector.mask` around the op, if any, lets `lane` through.
    pub(super) fn enabled(self, lane: usize) -> Condition {
        self.mask.map_or(Condition::Always, |mask| self.known[&mask][lane].into())
    }
}

/// `vector.constant_mask` and `vector.create_mask`.
pub fn create(site: Site<'_>) -> Vec<Value> {
    let at = site.at;
    let mut bounds = site.op.operands();
    bounds.extend(site.op.ints("mask_dim_sizes").into_iter().map(|size| at.index(size)));
    // A mask of rank zero has one bound, like a mask of one lane.
    let mut shape = shape::of(site.result_type());
    shape.resize(bounds.len(), 1);
    let axis = |(&size, &bound): (&usize, &Value)| -> Vec<Condition> {
        (0..size)
            .map(|coordinate| {
                Condition::below(at, Compare::Slt, at.index(coordinate as i64), bound)
            })
            .collect()
    };
    let axes: Vec<Vec<Condition>> = shape.iter().zip(&bounds).map(axis).collect();
    let lane = |point: Vec<usize>| {
        let inside = point.into_iter().zip(&axes).map(|(coordinate, axis)| axis[coordinate]);
        match inside.fold(Condition::Always, |all, next| all.and(at, next)) {
            Condition::When(flag) => flag,
            known => at.int(at.context().integer(1), matches!(known, Condition::Always).into()),
        }
    };
    points(&shape).map(lane).collect()
}

/// `vector.mask`.
pub fn apply(site: Site<'_>) -> Result<Vec<Value>> {
    let (op, mask) = (site.op.body().ops()[0], Some(site.op.operand(0)));
    check(op, site.known)?;
    let masked = Site { op, at: site.at.located(op.location()), mask, ..site };
    let mut lanes =
        if op.is("vector.yield") { site.lanes_of(&op.operands()) } else { masked.lower()? };
    if let [mask, pass_through] = site.op.operands()[..] {
        if shape::of(mask.ty()) != shape::of(pass_through.ty())
            || site.op.result_types() != [pass_through.ty()]
        {
            return Err(site.op.invalid(
                "the pass-through value of `vector.mask` must match its mask and its result",
            ));
        }
        for (number, (lane, otherwise)) in lanes.iter_mut().zip(site.lanes(1)).enumerate() {
            *lane = masked.enabled(number).select(site.at, *lane, otherwise);
        }
    }
    Ok(lanes)
}
