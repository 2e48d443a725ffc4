//! `mtlc-split-reductions`.

use mtlc_ir::{
    Builder, Compare, Op, PassContext, Result, Type, Value,
    conventions::{INLINE, PARTIAL, SCHEDULE},
};

use super::{
    build::{self, Mapped, dims},
    generics,
    peel_reductions::peel,
    tensor_hosts,
};
use crate::analysis::{Contraction, Fold, Generic};

/// About as many threadgroups as keep a large GPU's memory busy.
const WANTED_THREADGROUPS: i64 = 1024;
/// With this many threadgroups already, a second dispatch costs more than it gains.
const ENOUGH_THREADGROUPS: i64 = 128;
/// The fewest terms that are worth a threadgroup of their own.
const LEAST_TERMS: i64 = 4096;
/// The most threadgroups for which a reduction of unknown length is split.
const FEW_THREADGROUPS: i64 = 4;
/// About as many elements of a matrix product as give a large GPU enough tiles.
const WANTED_PRODUCTS: i64 = 3 << 18;
/// The least depth for which a tile's multiplications outweigh storing it once more.
const LEAST_DEPTH: i64 = 128;
/// The results that one threadgroup computes where neighbouring terms belong to different results.
const COLUMNS: i64 = 32;
/// The fewest terms in a part of such a result, where the sizes are known only at run time.
const LEAST_COLUMN: i64 = 256;

/// Splits each reduction that has few results and many terms into two stages. The first reduces
/// equal parts of the terms, each a whole number of vectors. The second reduces the parts' results
/// and the few terms that are left over.
pub fn split_reductions(module: Op, _: &mut PassContext<'_>) -> Result {
    let hosts = tensor_hosts(module);
    hosts.iter().copied().flat_map(generics).for_each(peel);
    for op in hosts.into_iter().flat_map(generics) {
        if let Some(generic) = Generic::of(op)
            && let Some(&[fold]) = generic.folds().as_deref()
            && Contraction::of(&generic).is_some()
            && let Some(parts) = part_count(&generic)
        {
            op.replace(&[split(&generic, fold, parts)]);
        }
    }
    Ok(())
}

/// How many parts the first stage has.
#[derive(Clone, Copy)]
enum Parts {
    Fixed(i64),
    /// As many as the sizes at run time call for. With none, the second stage does all the work.
    BySizes,
}

fn part_count(generic: &Generic) -> Option<Parts> {
    let (results, terms) =
        (generic.static_size(&generic.parallel), generic.static_size(&generic.reduced));
    let fixed = |parts: i64, least| (parts >= least).then(|| Parts::Fixed(1 << parts.ilog2()));
    if Contraction::of(generic).is_some() {
        return fixed((WANTED_PRODUCTS / results?.max(1)).min(terms? / LEAST_DEPTH), 4);
    }
    let largest = (0..generic.input_count).max_by_key(|&input| generic.maps[input].len());
    let innermost = largest.and_then(|input| generic.maps[input].last());
    let is_by_columns = innermost
        .is_some_and(|index| generic.parallel.iter().any(|&dim| index.as_dim() == Some(dim)));
    if is_by_columns && results.zip(terms).is_none() {
        // Where something else reads the terms too, as in a softmax, fusing with it gains more.
        let is_only_reader = largest.is_some_and(|input| {
            generic.operands[input]
                .uses()
                .iter()
                .all(|&(user, _)| user == generic.op || user.is("tensor.dim"))
        });
        return (is_only_reader && terms.is_none_or(|terms| terms >= 4 * LEAST_COLUMN))
            .then_some(Parts::BySizes);
    }
    let results = results?;
    let side_by_side = if is_by_columns { results.min(COLUMNS) } else { 1 };
    let threadgroups = (results + side_by_side - 1) / side_by_side.max(1);
    let wanted = WANTED_THREADGROUPS / threadgroups.max(1);
    match terms {
        Some(terms) if threadgroups < ENOUGH_THREADGROUPS => {
            fixed(wanted.min(terms.saturating_mul(side_by_side) / LEAST_TERMS), 8)
        }
        None if threadgroups <= FEW_THREADGROUPS => fixed(wanted / 2, 8),
        _ => None,
    }
}

impl Parts {
    /// The number of parts, and the number of vectors in each, for `length` terms of each result.
    fn values(self, builder: Builder, results: Value, length: Value) -> [Value; 2] {
        let number = |number| builder.index(number);
        let over = |dividend: Value, divisor: Value| match dividend
            .constant_int()
            .zip(divisor.constant_int())
        {
            Some((dividend, divisor)) => number(dividend / divisor.max(1)),
            None => builder.apply(
                "arith.divui",
                &[dividend, builder.apply("arith.maxui", &[divisor, number(1)])],
            ),
        };
        let parts = match self {
            Self::Fixed(parts) => number(parts),
            Self::BySizes => {
                let limits = [
                    over(number(WANTED_THREADGROUPS * COLUMNS), results),
                    over(length, number(LEAST_COLUMN)),
                ];
                let parts = builder.apply("arith.minui", &limits);
                builder.select(builder.compare(Compare::Ult, parts, number(4)), number(0), parts)
            }
        };
        [parts, over(length, builder.mul(parts, number(4)))]
    }
}

fn split(generic: &Generic, fold: Fold, parts: Parts) -> Value {
    let builder = Builder::before(generic.op);
    let (init, wide, rank) = (generic.inits()[0], fold.wide_type(), generic.parallel.len());
    let loop_size = |&dim: &usize| build::loop_size(generic, dim);
    let result_sizes: Vec<Value> = generic.parallel.iter().map(loop_size).collect();
    let loop_sizes: Vec<Value> =
        generic.parallel.iter().chain(&generic.reduced).map(loop_size).collect();
    // The factors of a product stay apart, so that the first stage is a contraction again.
    let pieces = fold.factors().map_or(vec![fold.term], Vec::from);
    let pieces: Vec<Piece> = pieces
        .into_iter()
        .map(|value| Piece::new(builder, generic, value, wide, &loop_sizes))
        .collect();
    let term = |inner: Builder, result: &[Value], position: Value| {
        let values: Vec<Value> =
            pieces.iter().map(|piece| piece.read(inner, result, position)).collect();
        match values[..] {
            [term] => term,
            _ => inner.apply(if wide.is_float() { "arith.mulf" } else { "arith.muli" }, &values),
        }
    };
    let length = builder.product(&loop_sizes[rank..]);
    let [parts, vectors] = parts.values(builder, builder.product(&result_sizes), length);
    let part_length = builder.mul(vectors, builder.index(4));
    let covered = builder.mul(part_length, parts);

    // The loops of both stages are: the part, if any; the results; the terms.
    let reduce = |sizes: &[Value], count: Value, term: &dyn Fn(Builder, &[Value]) -> Value| {
        let (outer, first) = (sizes.len(), sizes.len() - rank);
        let position =
            |dim| first + generic.parallel.iter().position(|&known| known == dim).unwrap_or(0);
        let from_init = generic.result_map(0).iter().map(|index| {
            index.as_dim().map_or(index.clone(), |dim| mtlc_ir::AffineExpr::Dim(position(dim)))
        });
        let start = build::start_of_fold(builder, fold, sizes, (init, from_init.collect()));
        let extent =
            (build::empty(builder, build::tensor_type(wide, &[count]), &[count]), dims([outer]));
        build::generic(
            builder,
            outer + 1,
            &[extent],
            &[(start, dims(0..outer))],
            |inner, values| {
                let loops: Vec<Value> =
                    (0..=outer).map(|dim| build::loop_counter(inner, dim)).collect();
                vec![inner.apply(fold.combiner, &[values[1], term(inner, &loops)])]
            },
        )
    };
    let partial = reduce(&[&[parts], &result_sizes[..]].concat(), part_length, &|inner, loops| {
        let position = inner.add(inner.mul(loops[0], part_length), loops[rank + 1]);
        term(inner, &loops[1..=rank], position)
    });
    partial.set_attr(PARTIAL, builder.context().unit_attr());
    partial.inherit(SCHEDULE, generic.op);
    let left_over = builder.sub(length, covered);
    let total = reduce(&result_sizes, builder.add(parts, left_over), &|inner, loops| {
        let (result, position) = (&loops[..rank], loops[rank]);
        let read = |inner: Builder, is_part: bool| match is_part {
            true => build::extract(inner, partial.result(0), &[&[position], result].concat()),
            false => term(inner, result, inner.add(covered, inner.sub(position, parts))),
        };
        if left_over.constant_int() == Some(0) {
            return read(inner, true);
        }
        let is_part = inner.compare(Compare::Ult, position, parts);
        inner.either(is_part, wide, read)
    });

    build::end_of_fold(builder, generic, 0, fold, total.result(0))
}

/// A value of the body in every iteration, as a tensor that is never stored. It has the axes of the
/// results, and then one for the terms.
struct Piece {
    tensor: Value,
    /// For each axis of the results, whether the value changes along it.
    varies: Vec<bool>,
}

impl Piece {
    fn new(builder: Builder, generic: &Generic, value: Value, wide: Type, sizes: &[Value]) -> Self {
        let inputs: Vec<Mapped> = generic.inputs();
        let order = dims(generic.parallel.iter().chain(&generic.reduced).copied());
        let init = (build::empty(builder, build::tensor_type(wide, sizes), sizes), order);
        let op: Op =
            build::generic(builder, generic.loop_count, &inputs, &[init], |inner, elements| {
                let arguments = generic.op.body().arguments().into_iter().take(generic.input_count);
                let mut mapping = arguments.zip(elements.iter().copied()).collect();
                let copy = build::copy_dependencies(inner, generic, &[value], &mut mapping)[0];
                vec![inner.convert_float(copy, wide)]
            });
        op.set_attr(INLINE, builder.context().unit_attr());
        let rank = generic.parallel.len();
        let groups: Vec<Vec<usize>> =
            (0..rank).map(|axis| vec![axis]).chain([(rank..sizes.len()).collect()]).collect();
        Self {
            tensor: build::collapse(builder, op.result(0), &groups),
            varies: generic.parallel.iter().map(|&dim| generic.varies_with(value, dim)).collect(),
        }
    }

    fn read(&self, builder: Builder, result: &[Value], position: Value) -> Value {
        let index =
            |(&index, &varies): (&Value, &bool)| if varies { index } else { builder.index(0) };
        let indices: Vec<Value> =
            result.iter().zip(&self.varies).map(index).chain([position]).collect();
        build::extract(builder, self.tensor, &indices)
    }
}
