//! `NonMaxSuppression`.
//!
//! A box stays unless a better one that stays overlaps it. Each round applies that rule to all boxes
//! at once, given the round before. Round n is right for the n best boxes, so the first that changes
//! nothing has the greedy algorithm's answer. It comes after the longest chain of overlaps.

use mtlc_ir::{Builder, Compare, Result, Value};
use mtlc_kernel::lower::formula::{Flag, Float, Int, Sign::Signed};

use super::{Operator, gathers::counters};
use crate::{
    element::Element,
    node::Node,
    tensor::{Tensor, build, dims, indices_at},
};

pub const OPERATORS: &[Operator] = &[("NonMaxSuppression", 10, suppress)];

/// The boxes of each batch and class, best first.
struct Candidates {
    /// The least coordinates of each box, and then the greatest.
    corners: Tensor,
    order: Tensor,
    /// Whether each reaches the threshold for scores.
    are_good: Tensor,
    most_overlap: Tensor,
}

fn suppress(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, scores) = (node.at, node.ranked(1, 3)?);
    let (sizes, count) = (&scores.sizes, scores.sizes[2]);
    let boxes = node.shaped(0, &[sizes[0], count, 4.into()])?;
    node.expect_floats(scores)?;
    let given = |number, element| {
        let given = node.optional(number)?.filter(|tensor| tensor.count() != 0);
        given.map(|tensor| Ok(node.scalar(tensor)?.cast(at, element))).transpose()
    };
    let or_zero = |number, element| -> Result<Tensor> {
        Ok(given(number, element)?.unwrap_or_else(|| Tensor::splat(at, element, &[], 0.0)))
    };
    let (most, least_score) = (or_zero(2, Element::I64)?, given(4, Element::F32)?);
    let [sorted, order] = scores.cast(at, Element::F32).top(at, 2, count, true);
    let are_good = sorted.apply(at, Element::Bool, |at, score| match &least_score {
        Some(least) => at.compare_floats("ogt", score, least.first(at)),
        None => Element::Bool.constant(at, 1.0),
    });
    let corners = corners(at, &boxes.cast(at, Element::F32), node.flag("center_point_box", false)?);
    let candidates =
        Candidates { corners, order, are_good, most_overlap: or_zero(3, Element::F32)? };

    let stay = candidates.survivors(at);
    let ranks = stay.cast(at, Element::I32).scan(at, (2, None), |at, a, b| at.add(a, b));
    let chosen = node.broadcast(&[&stay, &ranks], Element::Bool, |at, x| {
        let most = Int { at, value: most.first(at) }.clamp(0, i32::MAX.into());
        at.all([x[0], at.compare(Compare::Sle, x[1], most.resize(Signed, 32).value)])
    })?;
    let found = chosen.reshape(at, &[chosen.count()]).true_positions(at);
    Ok(vec![Tensor::map(
        at,
        Element::I64,
        &[found.sizes[0], 3.into()],
        &[found.each()],
        |at, x| {
            let place = indices_at(at, x[0], sizes);
            let number = at.as_index(candidates.order.read(at, &place));
            Element::I64
                .of_index(at, at.pick(build::loop_counter(at, 1), 0..2, number, |axis| place[axis]))
        },
    )])
}

fn corners(at: Builder, boxes: &Tensor, has_centers: bool) -> Tensor {
    let pairs = boxes.reshape(at, &[boxes.sizes[0], boxes.sizes[1], 2.into(), 2.into()]);
    let corners = Tensor::generate(at, Element::F32, &pairs.sizes, |at, index| {
        let read = |pair| Float {
            at,
            value: pairs.read(at, &[index[0], index[1], at.index(pair), index[3]]),
        };
        let (a, b) = (read(0), read(1));
        let [low, high] =
            if has_centers { [a - b * 0.5, a + b * 0.5] } else { [a.min(b), a.max(b)] };
        at.select(at.compare(Compare::Eq, index[2], at.index(0)), low.value, high.value)
    });
    corners.reshape(at, &boxes.sizes)
}

impl Candidates {
    /// Whether each stays, if any number may.
    fn survivors(&self, at: Builder) -> Tensor {
        let like = |value: Value| Tensor { value, ..self.are_good.clone() };
        let round = |at: Builder, carried: &[Value]| {
            let (old, no) = (like(carried[0]), Tensor::splat(at, Element::Bool, &[], 0.0));
            let new = self.round(at, &old);
            let changes = no.fold(at, (3, dims([])), &[old.each(), new.each()], |at, any, x| {
                at.apply("arith.ori", &[any, at.apply("arith.xori", x)])
            });
            vec![new.value, changes.read(at, &[])]
        };
        let start = [self.are_good.value, Element::Bool.constant(at, 1.0)];
        like(at.while_loop(&start, |_, carried| carried[1], round).result(0))
    }

    fn round(&self, at: Builder, stay: &Tensor) -> Tensor {
        self.are_good.apply(at, Element::Bool, |at, is_good| {
            let place = counters(at, 0..3);
            let own = self.corners_at(at, &place);
            let goes_on = |at: Builder, carried: &[Value]| {
                at.all([carried[1], at.compare(Compare::Ult, carried[0], place[2])])
            };
            let step = |at: Builder, carried: &[Value]| {
                let other = [place[0], place[1], carried[0]];
                let is_clear =
                    at.either(stay.read(at, &other), is_good.ty(), |at, stays| match stays {
                        true => (!self.overlap(at, own, self.corners_at(at, &other))).value,
                        false => Element::Bool.constant(at, 1.0),
                    });
                vec![at.add(carried[0], at.index(1)), is_clear]
            };
            at.while_loop(&[at.index(0), is_good], goes_on, step).result(1)
        })
    }

    fn corners_at(&self, at: Builder, place: &[Value]) -> [Value; 4] {
        let number = at.as_index(self.order.read(at, place));
        [0, 1, 2, 3].map(|part| self.corners.read(at, &[place[0], number, at.index(part)]))
    }

    /// Whether the intersection of two boxes is too large a part of their union.
    fn overlap(&self, at: Builder, a: [Value; 4], b: [Value; 4]) -> Flag {
        let [a, b] = [a, b].map(|corners| corners.map(|value| Float { at, value }));
        let [height, width] =
            [0, 1].map(|axis| a[axis + 2].min(b[axis + 2]) - a[axis].max(b[axis]));
        let area = |it: [Float; 4]| (it[2] - it[0]) * (it[3] - it[1]);
        let (shared, most) = (height * width, Float { at, value: self.most_overlap.first(at) });
        height.is("ogt", 0.0)
            & width.is("ogt", 0.0)
            & (shared / (area(a) + area(b) - shared)).is("ogt", most)
    }
}
