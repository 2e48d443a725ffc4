//! `TfIdfVectorizer`, on integers.

use mtlc_ir::{Compare, Result};

use super::{Operator, gathers::counters};
use crate::{element::Element, known::Number, node::Node, size::Size, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[("TfIdfVectorizer", 9, vectorize)];

fn vectorize(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    node.expect_integers(input)?;
    let ([batch @ .., length], ..=2) = (&input.sizes[..], input.rank()) else {
        return Err(node.invalid(format!("expected a vector or a matrix, but found {input}")));
    };
    let texts = input.cast(at, Element::I64).reshape(at, &[batch.iter().product(), *length]);
    let list = |name| node.required(name, Node::ints);
    let (pool, starts, columns) =
        (list("pool_int64s")?, list("ngram_counts")?, list("ngram_indexes")?);
    let lengths = node.required("min_gram_length", Node::int)?
        ..=node.required("max_gram_length", Node::int)?;
    let skips = node.required("max_skip_count", Node::int)?;
    let weights = node.floats("weights")?.unwrap_or_else(|| vec![1.0; columns.len()]);
    let is_index = |number: &i64| (0..i32::MAX.into()).contains(number);
    let is_sound = columns.iter().chain([&skips]).all(is_index) && weights.len() == columns.len();
    node.check(is_sound, || "the indexes, the weights or the count of skips are not valid")?;
    let width = Size::from(columns.iter().max().map_or(0, |last| last + 1));
    node.required("mode", Node::string)?;
    let mode = node.case("mode", &["TF", "IDF", "TFIDF"])?;

    let (mut totals, mut first) =
        (Tensor::splat(at, Element::F32, &[width, texts.sizes[0]], 0.0), 0);
    let ends = starts.iter().skip(1).copied().chain([pool.len() as i64]);
    for (n, (&start, end)) in (1..).zip(starts.iter().zip(ends)) {
        let problem = || node.invalid("the pool, its counts and its indexes do not fit together");
        let grams = pool.get(start as usize..end as usize).filter(|grams| grams.len() % n == 0);
        let grams = grams.ok_or_else(problem)?;
        let own = first..first + grams.len() / n;
        let places = columns.get(own.clone()).ok_or_else(problem)?;
        first = own.end;
        if grams.is_empty() || !lengths.contains(&(n as i64)) {
            continue;
        }
        let count = [Size::from(places.len() as i64)];
        let integers = |numbers: &[i64], sizes: &[Size]| {
            let numbers = Vec::from_iter(numbers.iter().map(|&it| Number::Int(it.into())));
            Tensor::of_numbers(at, Element::I64, sizes, &numbers)
        };
        let grams = integers(grams, &[count[0], (n as i64).into()]);
        let found = occurrences(node, &texts, &grams, if n == 1 { 0 } else { skips });
        let weights = Vec::from_iter(weights[own].iter().copied().map(Number::Float));
        let weights = Tensor::of_numbers(at, Element::F32, &count, &weights);
        let terms = Tensor::map(
            at,
            Element::F32,
            &found.sizes,
            &[found.each(), weights.each()],
            |at, x| {
                let counted = if mode == "IDF" {
                    Element::I32.min(at, x[0], at.int(x[0].ty(), 1))
                } else {
                    x[0]
                };
                let counted = Element::I32.cast(at, counted, Element::F32);
                if mode == "TF" { counted } else { at.mul(counted, x[1]) }
            },
        );
        totals = totals.scatter(at, (&integers(places, &count), &terms), |at, a, b| at.add(a, b));
    }
    Ok(vec![totals.transpose(at, &[1, 0]).reshape(at, &[batch, &[width]].concat())])
}

/// How often each of `grams` occurs in each of `texts`, with up to `skips` items between its own.
fn occurrences(node: &Node<'_>, texts: &Tensor, grams: &Tensor, skips: i64) -> Tensor {
    let (length, sizes) = (texts.sizes[1], [grams.sizes[0], texts.sizes[0]]);
    let loops = [Tensor::loops(node.at, 2, &[length, length.min(skips + 1)])];
    Tensor::sums(node.at, Element::I32, &sizes, 2, &loops, |at, _| {
        let (loops, last) = (counters(at, 0..4), (length - 1).value(at));
        let matches = (0..grams.sizes[1].fixed().unwrap_or(0)).flat_map(|item| {
            let place = at.add(loops[2], at.mul(at.add(loops[3], at.index(1)), at.index(item)));
            let found = texts.read(at, &[loops[1], at.apply("arith.minui", &[place, last])]);
            let wanted = grams.read(at, &[loops[0], at.index(item)]);
            [at.compare(Compare::Ule, place, last), at.compare(Compare::Eq, found, wanted)]
        });
        Element::Bool.cast(at, at.all(matches), Element::I32)
    })
}
