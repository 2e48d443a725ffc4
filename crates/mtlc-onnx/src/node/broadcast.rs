//! NumPy's broadcasting. An axis of size one is repeated, even if only the running program knows that.

use mtlc_ir::{AffineExpr, Builder, Result, Value};
use mtlc_kernel::lower::formula::Float;

use super::Node;
use crate::{
    element::Element,
    size::Size,
    tensor::{Mapped, Tensor},
};

impl Node<'_> {
    /// The tensor whose elements `body` computes from those of `inputs`, whose last axes line up.
    pub fn broadcast(
        &self,
        inputs: &[&Tensor],
        element: Element,
        body: impl FnOnce(Builder, &[Value]) -> Value,
    ) -> Result<Tensor> {
        let shapes = Vec::from_iter(inputs.iter().map(|input| &input.sizes[..]));
        let sizes = self.common_sizes(&shapes)?;
        let operands = inputs.iter().map(|input| self.spread(input, &sizes));
        Ok(Tensor::map(self.at, element, &sizes, &operands.collect::<Result<Vec<_>>>()?, body))
    }

    /// Likewise, for floats of one type. `body` computes in at least `f32`, and is rounded once.
    pub fn formula(
        &self,
        inputs: &[&Tensor],
        body: impl FnOnce(&[Float]) -> Float,
    ) -> Result<Tensor> {
        let element = self.same_element(inputs)?;
        self.expect_floats(inputs[0])?;
        let wide = element.computed();
        self.broadcast(inputs, element, |at, elements| {
            let widen = |&value: &Value| Float { at, value: element.cast(at, value, wide) };
            wide.cast(at, body(&Vec::from_iter(elements.iter().map(widen))).value, element)
        })
    }

    /// The sizes to which `shapes` broadcast.
    pub fn common_sizes(&self, shapes: &[&[Size]]) -> Result<Vec<Size>> {
        let rank = shapes.iter().map(|shape| shape.len()).max().unwrap_or(0);
        let mut common = vec![Size::ONE; rank];
        for shape in shapes {
            for (common, &size) in common[rank - shape.len()..].iter_mut().zip(*shape) {
                *common = common_size(*common, size);
            }
        }
        for shape in shapes {
            self.require_fit(shape, &common, || format!("the shapes {shapes:?} do not broadcast"))?;
        }
        Ok(common)
    }

    /// `input` repeated to `sizes`.
    pub fn expand(&self, input: &Tensor, sizes: &[Size]) -> Result<Tensor> {
        if input.sizes == sizes {
            return Ok(input.clone());
        }
        Ok(Tensor::map(self.at, input.element, sizes, &[self.spread(input, sizes)?], |_, x| x[0]))
    }

    /// `input` as an operand of the first loops, which have `sizes`. It must broadcast to them.
    pub fn spread(&self, input: &Tensor, sizes: &[Size]) -> Result<Mapped> {
        let problem = || format!("{input} does not broadcast to {sizes:?}");
        self.check(input.rank() <= sizes.len(), problem)?;
        self.require_fit(&input.sizes, sizes, problem)?;
        let (at, first) = (self.at, sizes.len() - input.rank());
        let (mut full, mut steps, mut map) = (Vec::new(), Vec::new(), Vec::new());
        for (axis, (&size, &wanted)) in input.sizes.iter().zip(&sizes[first..]).enumerate() {
            let is_repeated = size == 1 && wanted != 1;
            map.push(if is_repeated {
                AffineExpr::Constant(0)
            } else {
                AffineExpr::Dim(first + axis)
            });
            let repeats = if is_repeated { Size::ZERO } else { repeats(size, wanted) };
            full.push(if repeats == 0 { size } else { wanted });
            steps.push(repeats.select(0, 1));
        }
        if steps.iter().all(|&step| step == 1) {
            return Ok((input.value, map));
        }
        let repeated = Tensor::generate(at, input.element, &full, |at, indices| {
            let source =
                indices.iter().zip(steps).map(|(&index, step)| at.mul(index, step.value(at)));
            input.read(at, &Vec::from_iter(source))
        });
        Ok((repeated.value, map))
    }

    fn require_fit(&self, shape: &[Size], sizes: &[Size], problem: impl Fn() -> String) -> Result {
        for (&size, &wanted) in shape.iter().rev().zip(sizes.iter().rev()) {
            if size != wanted && size != 1 {
                self.require(size.equals(wanted).or(size.equals(1)), &problem())?;
            }
        }
        Ok(())
    }
}

/// The truth of whether an axis of `size` is repeated to fill `wanted`.
fn repeats(size: Size, wanted: Size) -> Size {
    // A table of positions that is cut to a length has one row only if that length is one.
    let is_cut = size.capped_from(wanted).is_some_and(|most| Size::from(2).is_at_most(most));
    if size == wanted || wanted == 1 || is_cut { Size::ZERO } else { size.equals(1) }
}

fn common_size(a: Size, b: Size) -> Size {
    match (a.fixed(), b.fixed()) {
        (Some(1), _) => b,
        (_, Some(1)) | (Some(_), _) => a,
        (_, Some(_)) => b,
        _ if a.capped_from(b).is_some() => b,
        _ if b.capped_from(a).is_some() => a,
        _ => a.broadcast_with(b),
    }
}
