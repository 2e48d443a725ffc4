//! Products of matrices. Narrow floats are summed in `f32`.

use mtlc_ir::{AffineExpr, Builder, Result};

use super::{
    activations::fused,
    formulas::{compute, counter, expect_sizes, floats, integers, plus, with_axes},
};
use crate::{
    element::Element,
    node::Node,
    operators::{Operator, functions::rough_gelu},
    size::Size,
    tensor::{Mapped, Tensor},
};

pub const OPERATORS: &[Operator] = &[
    ("MatMul", 1, |node| {
        let [a, b] = [node.input(0)?, node.input(1)?];
        Ok(vec![matmul(node, a, b)?.cast(node.at, node.same_element(&[a, b])?)])
    }),
    ("Gemm", 1, |node| Ok(vec![gemm(node)?.cast(node.at, node.input(0)?.element)])),
    ("GroupedMatMul", 29, grouped),
    ("com.microsoft.FusedMatMul", 1, fused_matmul),
    ("com.microsoft.TransposeMatMul", 1, fused_matmul),
    ("com.microsoft.FusedGemm", 1, |node| {
        let parameters = [node.float("activation_alpha")?, node.float("activation_beta")?];
        Ok(vec![fused(node, gemm(node)?, &parameters)?.cast(node.at, floats(node, 0, 0)?.element)])
    }),
    ("com.microsoft.GemmFastGelu", 1, |node| {
        let x = floats(node, 0, 1)?;
        let sum = plus(node, &matmul(node, x, node.input(1)?)?, &[node.optional(2)?])?;
        Ok(vec![compute(node, &[&sum], x.element, |x| rough_gelu(x[0]))?])
    }),
];

/// One side of a sum of products.
pub struct Factor {
    pub element: Element,
    pub operand: Mapped,
    /// What is taken from each element first. It has the same type.
    pub zero: Option<Mapped>,
}

impl Factor {
    pub fn along(tensor: &Tensor, loops: impl IntoIterator<Item = usize>) -> Self {
        Self { element: tensor.element, operand: tensor.along(loops), zero: None }
    }
}

/// The sums over the `reduced` loops that follow those of the result. The factors are widened in the
/// product's own body, so that they are stored and read as they are.
pub fn contract(
    at: Builder,
    sum: Element,
    sizes: &[Size],
    reduced: usize,
    factors: [Factor; 2],
) -> Tensor {
    let sides = factors.iter().flat_map(|factor| [&factor.operand].into_iter().chain(&factor.zero));
    Tensor::sums(at, sum, sizes, reduced, &Vec::from_iter(sides.cloned()), |at, mut elements| {
        let [a, b] = factors.each_ref().map(|factor| {
            let own;
            (own, elements) = elements.split_at(1 + usize::from(factor.zero.is_some()));
            let widened = |x| factor.element.cast(at, x, sum);
            own[1..].iter().fold(widened(own[0]), |x, &zero| at.sub(x, widened(zero)))
        });
        at.mul(a, b)
    })
}

/// NumPy's `matmul`, in the type in which it sums.
pub fn matmul(node: &Node<'_>, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    centered_matmul(node, a.element.computed(), [(a, None), (b, None)])
}

/// Likewise, with a zero point that may broadcast to each matrix.
pub fn centered_matmul(
    node: &Node<'_>,
    sum: Element,
    [(a, a_zero), (b, b_zero)]: [(&Tensor, Option<&Tensor>); 2],
) -> Result<Tensor> {
    let at = node.at;
    node.check(a.rank() > 0 && b.rank() > 0, || format!("{a} and {b} cannot be multiplied"))?;
    let left = if a.rank() == 1 { a.unsqueeze(at, &[0]) } else { a.clone() };
    let right = if b.rank() == 1 { b.unsqueeze(at, &[1]) } else { b.clone() };
    let [(a_batch, a_own), (b_batch, b_own)] =
        [&left, &right].map(|it| it.sizes.split_at(it.rank() - 2));
    node.agree(a_own[1], b_own[0], "the columns of the first matrix and the rows of the second")?;
    let batch = node.common_sizes(&[a_batch, b_batch])?;
    let [rows, columns, depth] = [0, 1, 2].map(|offset| batch.len() + offset);

    let factor = |matrix: &Tensor, zero: Option<&Tensor>, loops: [usize; 2]| {
        let sizes = [&batch, &matrix.sizes[matrix.rank() - 2..]].concat();
        let place = |tensor: &Tensor| -> Result<Mapped> {
            let (value, map) = node.spread(tensor, &sizes)?;
            let moved = |index: AffineExpr| match index {
                AffineExpr::Dim(dim) if dim >= rows => AffineExpr::Dim(loops[dim - rows]),
                other => other,
            };
            Ok((value, map.into_iter().map(moved).collect()))
        };
        let zero = zero.map(place).transpose()?;
        place(matrix).map(|operand| Factor { element: matrix.element, operand, zero })
    };
    let factors =
        [factor(&left, a_zero, [rows, depth])?, factor(&right, b_zero, [depth, columns])?];
    let product = contract(at, sum, &[&batch[..], &[a_own[0], b_own[1]]].concat(), 1, factors);
    let kept = [(a, a_own[0]), (b, b_own[1])].into_iter().filter(|(it, _)| it.rank() > 1);
    Ok(product.reshape(at, &Vec::from_iter(batch.into_iter().chain(kept.map(|(_, size)| size)))))
}

/// `x` with its last two axes swapped, if the node has the flag `name` and `x` is no vector.
pub fn transposed_if(node: &Node<'_>, name: &str, x: &Tensor) -> Result<Tensor> {
    let mut order = Vec::from_iter(0..x.rank());
    if node.flag(name, false)? && x.rank() > 1 {
        order.swap(x.rank() - 2, x.rank() - 1);
    }
    Ok(x.transpose(node.at, &order))
}

/// `x` times the attribute `name`.
fn scaled(node: &Node<'_>, x: Tensor, name: &str) -> Result<Tensor> {
    let (factor, element) = (node.float_or(name, 1.0)?, x.element);
    if factor == 1.0 {
        return Ok(x);
    } else if element.is_integer()
        && (factor.fract() != 0.0 || element.is_unsigned() && factor < 0.0)
    {
        return Err(node.unsupported(format!("`{name}` is {factor}, which is no {element}")));
    }
    Ok(x.apply(node.at, element, |at, x| at.mul(x, element.constant(at, factor))))
}

fn gemm(node: &Node<'_>) -> Result<Tensor> {
    let a = transposed_if(node, "transA", with_axes(node, 0, 1)?)?;
    let b = transposed_if(node, "transB", node.ranked(1, 2)?)?;
    node.same_element(&[&a, &b])?;
    let product = scaled(node, matmul(node, &a, &b)?, "alpha")?;
    let is_added = node.float_or("beta", 1.0)? != 0.0;
    let addend = node.optional(2)?.filter(|_| is_added);
    let addend =
        addend.map(|c| scaled(node, c.cast(node.at, product.element), "beta")).transpose()?;
    plus(node, &product, &[addend.as_ref()])
}

fn fused_matmul(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let side = |number: usize, batch: &str, matrix: &str| {
        let x = floats(node, number, 1)?;
        let mut order = Vec::from_iter(0..x.rank());
        if node.flag(batch, false)? && x.rank() > 2 {
            order[..x.rank() - 1].rotate_left(1);
        }
        transposed_if(node, matrix, &x.transpose(node.at, &order))
    };
    let [a, b] = [side(0, "transBatchA", "transA")?, side(1, "transBatchB", "transB")?];
    Ok(vec![
        scaled(node, matmul(node, &a, &b)?, "alpha")?.cast(node.at, node.same_element(&[&a, &b])?),
    ])
}

/// Each row times the matrices that it selects.
fn grouped(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x) = (node.at, node.ranked(0, 2)?);
    let weights = transposed_if(node, "transB", node.ranked(1, 3)?)?;
    let (groups, element) =
        (integers(node, node.ranked(2, 2)?)?, node.same_element(&[x, &weights])?);
    node.agree(
        x.sizes[1],
        weights.sizes[1],
        "the columns of the input and the rows of the weights",
    )?;
    node.agree(x.sizes[0], groups.sizes[0], "the rows of the input and of the indices")?;
    let (sum, sizes) = (element.computed(), [x.sizes[0], groups.sizes[1], weights.sizes[2]]);
    let product = Tensor::sums(at, sum, &sizes, 1, &[x.along([0, 3]), groups.each()], |at, x| {
        let weight =
            weights.read(at, &[at.as_index(x[1]), counter(at, 3).value, counter(at, 2).value]);
        at.mul(element.cast(at, x[0], sum), element.cast(at, weight, sum))
    });
    let Some(bias) = node.optional(3)? else { return Ok(vec![product.cast(at, element)]) };
    expect_sizes(node, bias, &[weights.sizes[0], sizes[2]], "the bias")?;
    let chosen = Tensor::map(at, bias.element, &sizes, &[groups.each()], |at, x| {
        bias.read(at, &[at.as_index(x[0]), counter(at, 2).value])
    });
    Ok(vec![plus(node, &product, &[Some(&chosen)])?.cast(at, element)])
}
