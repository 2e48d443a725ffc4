//! `RNN`, `GRU` and `LSTM`. The products with the inputs are computed for all steps at once. A loop on
//! the host then takes the steps, of both directions together.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::{
    activations::Activation,
    formulas::{
        Float, as_index, compute, counter, expect_sizes, floats, from_axis, index, int, integers,
        iterate, plus, working_type,
    },
    products::{Factor, contract},
    quantized::linear::{Quantization, in_own_range},
};
use crate::{element::Element, node::Node, operators::Operator, size::Size, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[
    ("RNN", 1, |node| Network::new(node, 1, &["Tanh"])?.run(node, 1, plain_step)),
    ("GRU", 1, |node| Network::new(node, 3, &["Sigmoid", "Tanh"])?.run(node, 1, gru_step)),
    ("LSTM", 1, lstm),
    ("com.microsoft.DynamicQuantizeLSTM", 1, lstm),
];

/// The next states, from the products of the step's input and the states so far. Each of those has
/// the axes direction, batch and unit; the first state is the output.
type Step = fn(&Network, &Node<'_>, &Tensor, &[Tensor]) -> Result<Vec<Tensor>>;

struct Network {
    /// For each direction, whether it runs backwards.
    reversed: Vec<bool>,
    /// For each direction.
    activations: Vec<Vec<Activation>>,
    clip: Option<f32>,
    gates: i64,
    units: Size,
    work: Element,
    is_quantized: bool,
}

fn lstm(node: &Node<'_>) -> Result<Vec<Tensor>> {
    Network::new(node, 4, &["Sigmoid", "Tanh", "Tanh"])?.run(node, 2, lstm_step)
}

impl Network {
    fn new(node: &Node<'_>, gates: i64, defaults: &[&'static str]) -> Result<Self> {
        let reversed = match node.case("direction", &["forward", "reverse", "bidirectional"])? {
            "bidirectional" => vec![false, true],
            direction => vec![direction == "reverse"],
        };
        let names = node.strings("activations")?.filter(|names| !names.is_empty());
        let names = names.unwrap_or_else(|| defaults.repeat(reversed.len()));
        let count = defaults.len() * reversed.len();
        node.check(names.len() >= count, || {
            format!("attribute `activations` must have {count} names")
        })?;
        let lists = [node.floats("activation_alpha")?, node.floats("activation_beta")?];
        let mut parameters = lists.map(|list| list.into_iter().flatten());
        let all = names
            .iter()
            .map(|name| Activation::named(node, name, |place| parameters[place].next()));
        let all = all.collect::<Result<Vec<_>>>()?;

        let is_quantized = node.operator == "DynamicQuantizeLSTM";
        Ok(Self {
            activations: all[..count].chunks(defaults.len()).map(<[_]>::to_vec).collect(),
            reversed,
            clip: node.float("clip")?.map(|clip| clip as f32),
            gates,
            units: node.ranked(2, 3)?.sizes[if is_quantized { 1 } else { 2 }],
            work: working_type(&[floats(node, 0, 3)?]),
            is_quantized,
        })
    }

    fn directions(&self) -> Size {
        (self.reversed.len() as i64).into()
    }

    fn run(&self, node: &Node<'_>, state_count: usize, step: Step) -> Result<Vec<Tensor>> {
        let (at, element, is_batch_first) =
            (node.at, node.input(0)?.element, node.flag("layout", false)?);
        let swapped =
            |x: &Tensor| x.transpose(at, if is_batch_first { &[1, 0, 2] } else { &[0, 1, 2] });
        let x = swapped(node.ranked(0, 3)?);
        let (count, sizes) = (x.sizes[0], [self.directions(), x.sizes[1], self.units]);
        let lengths = node.optional(4)?.map(|lengths| integers(node, lengths)).transpose()?;
        lengths
            .iter()
            .try_for_each(|lengths| expect_sizes(node, lengths, &sizes[1..2], "sequence_lens"))?;

        let inputs = self.in_order(at, &self.projected(node, &x)?, lengths.as_ref());
        let mut carried = vec![Tensor::empty(at, element, &[&[count], &sizes[..]].concat())];
        for number in 5..5 + state_count {
            let initial =
                node.optional(number)?.map(|_| node.ranked(number, 3).map(swapped)).transpose()?;
            let initial = initial.unwrap_or_else(|| Tensor::splat(at, self.work, &sizes, 0.0));
            expect_sizes(node, &initial, &sizes, "an initial state")?;
            carried.push(Tensor::new(at, initial.cast(at, self.work).value, self.work, &sizes));
        }
        let results = iterate(node, count, &carried, |node, number, carried| {
            let (at, old) = (node.at, &carried[1..]);
            let new = step(self, node, &inputs.row(at, 0, number), old)?;
            // A sequence that has ended keeps its states, and gives zeros.
            let until_end = |new: &Tensor, old: &Tensor| match &lengths {
                Some(lengths) => Tensor::map(
                    at,
                    self.work,
                    &sizes,
                    &[new.each(), old.each(), lengths.along([1])],
                    |at, x| {
                        at.select(
                            index(at, number).is(Compare::Slt, as_index(at, x[2])).value,
                            x[0],
                            x[1],
                        )
                    },
                ),
                None => new.clone(),
            };
            let output =
                until_end(&new[0], &Tensor::splat(at, self.work, &sizes, 0.0)).cast(at, element);
            let starts = [number, Size::ZERO, Size::ZERO, Size::ZERO];
            let all = if node.wants(0) {
                carried[0].with_part(at, &starts, &output.unsqueeze(at, &[0]))
            } else {
                carried[0].clone()
            };
            Ok([all]
                .into_iter()
                .chain(new.iter().zip(old).map(|(new, old)| until_end(new, old)))
                .collect())
        })?;
        let all = self.in_order(at, &results[0], lengths.as_ref());
        let all = if is_batch_first { all.transpose(at, &[2, 0, 1, 3]) } else { all };
        Ok([all]
            .into_iter()
            .chain(results[1..].iter().map(|state| swapped(&state.cast(at, element))))
            .collect())
    }

    /// `x`, with the axes time, direction, batch and unit, with each sequence of a backward direction
    /// reversed. That is its own inverse.
    fn in_order(&self, at: Builder, x: &Tensor, lengths: Option<&Tensor>) -> Tensor {
        let Some(backward) = self.reversed.iter().position(|&is| is) else { return x.clone() };
        Tensor::generate(at, x.element, &x.sizes, |at, place| {
            let length = lengths.map_or_else(
                || index(at, x.sizes[0]),
                |it| as_index(at, it.read(at, &place[2..3])),
            );
            let time = int(at, place[0]);
            let is_reversed =
                counter(at, 1).is(Compare::Eq, backward as i64) & time.is(Compare::Slt, length);
            let time: Value = is_reversed.select(length - time - 1, time).value;
            x.read(at, &[time, place[1], place[2], place[3]])
        })
    }

    /// Input `number`, with the axes direction, gates' unit and term. It is dequantized where it is used.
    fn weights(&self, node: &Node<'_>, number: usize, terms: Size) -> Result<Tensor> {
        let (at, mut weights) = (node.at, node.ranked(number, 3)?.clone());
        if self.is_quantized {
            weights = weights.transpose(at, &[0, 2, 1]);
            let (scale, zero) = (floats(node, 6 + 2 * number, 1)?, node.optional(7 + 2 * number)?);
            let place = |it: &Tensor| node.spread(&from_axis(at, it, 0, 3), &weights.sizes);
            weights = Quantization::new(scale, zero, place)?.dequantize(at, &weights, self.work);
        }
        expect_sizes(
            node,
            &weights,
            &[self.directions(), self.units * self.gates, terms],
            "the weights",
        )?;
        Ok(weights)
    }

    /// `x` as a quantized network multiplies it: in bytes that span its range along `axes`.
    fn rounded(&self, node: &Node<'_>, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        if !self.is_quantized {
            return Ok(x.clone());
        }
        let [levels, scale, zero] = in_own_range(node, x, axes)?;
        let quantization = Quantization::new(&scale, Some(&zero), |it| node.spread(it, &x.sizes))?;
        Ok(quantization.dequantize(node.at, &levels, self.work))
    }

    /// The biases of `count` gates from `first` on. Those of the recurrence follow those of the input.
    fn biases(&self, node: &Node<'_>, first: i64, count: i64) -> Result<Option<Tensor>> {
        let Some(all) = node.optional(3)? else { return Ok(None) };
        expect_sizes(node, all, &[self.directions(), self.units * self.gates * 2], "the biases")?;
        Ok(Some(
            all.narrow(node.at, 1, self.units * first, self.units * count).unsqueeze(node.at, &[1]),
        ))
    }

    fn projected(&self, node: &Node<'_>, x: &Tensor) -> Result<Tensor> {
        let (weights, x) = (self.weights(node, 1, x.sizes[2])?, self.rounded(node, x, &[0, 1, 2])?);
        let sizes = [x.sizes[0], self.directions(), x.sizes[1], weights.sizes[1]];
        let factors = [Factor::along(&x, [0, 2, 4]), Factor::along(&weights, [1, 3, 4])];
        plus(
            node,
            &contract(node.at, self.work, &sizes, 1, factors),
            &[self.biases(node, 0, self.gates)?.as_ref()],
        )
    }

    /// What `state` adds to `count` gates from `first` on.
    fn recurred(&self, node: &Node<'_>, state: &Tensor, first: i64, count: i64) -> Result<Tensor> {
        let weights = self.weights(node, 2, self.units)?.narrow(
            node.at,
            1,
            self.units * first,
            self.units * count,
        );
        let sizes = [state.sizes[0], state.sizes[1], weights.sizes[1]];
        let factors = [
            Factor::along(&self.rounded(node, state, &[1, 2])?, [0, 1, 3]),
            Factor::along(&weights, [0, 2, 3]),
        ];
        let biases = self.biases(node, self.gates + first, count)?;
        plus(node, &contract(node.at, self.work, &sizes, 1, factors), &[biases.as_ref()])
    }

    /// The part of the last axis of `all` that is for one gate.
    fn gate(&self, at: Builder, all: &Tensor, number: i64) -> Tensor {
        all.narrow(at, 2, self.units * number, self.units)
    }

    /// Activation `number` of the clipped `x`, in a body whose first loop is the direction.
    fn activate(&self, number: usize, x: Float) -> Float {
        self.activate_unclipped(number, self.clip.map_or(x, |clip| x.at_least(-clip).at_most(clip)))
    }

    fn activate_unclipped(&self, number: usize, x: Float) -> Float {
        let [first, last] =
            [0, self.activations.len() - 1].map(|direction| self.activations[direction][number]);
        if first == last {
            first.of(x)
        } else {
            counter(x.at, 0).is(Compare::Eq, 0).select(first.of(x), last.of(x))
        }
    }
}

fn plain_step(
    net: &Network,
    node: &Node<'_>,
    input: &Tensor,
    states: &[Tensor],
) -> Result<Vec<Tensor>> {
    let recurred = net.recurred(node, &states[0], 0, 1)?;
    Ok(vec![compute(node, &[&recurred, input], net.work, |x| net.activate(0, x[0] + x[1]))?])
}

/// The gates are update, reset and candidate.
fn gru_step(
    net: &Network,
    node: &Node<'_>,
    input: &Tensor,
    states: &[Tensor],
) -> Result<Vec<Tensor>> {
    let (at, old, resets_last) = (node.at, &states[0], node.flag("linear_before_reset", false)?);
    let recurred = net.recurred(node, old, 0, if resets_last { 3 } else { 2 })?;
    let opened = |gate: i64| {
        let inputs = [&net.gate(at, &recurred, gate), &net.gate(at, input, gate)];
        compute(node, &inputs, net.work, |x| net.activate(0, x[0] + x[1]))
    };
    let (update, reset) = (opened(0)?, opened(1)?);
    let resetting = |x: &Tensor| compute(node, &[x, &reset], net.work, |x| x[0] * x[1]);
    let remembered = match resets_last {
        true => resetting(&net.gate(at, &recurred, 2))?,
        false => net.recurred(node, &resetting(old)?, 2, 1)?,
    };
    Ok(vec![compute(node, &[old, &update, &remembered, &net.gate(at, input, 2)], net.work, |x| {
        (-x[1] + 1.0) * net.activate(1, x[2] + x[3]) + x[1] * x[0]
    })?])
}

/// The gates are input, output, forget and candidate. The first three may have peepholes.
fn lstm_step(
    net: &Network,
    node: &Node<'_>,
    input: &Tensor,
    states: &[Tensor],
) -> Result<Vec<Tensor>> {
    let (at, is_coupled) = (node.at, node.flag("input_forget", false)?);
    let sums = plus(node, &net.recurred(node, &states[0], 0, 4)?, &[Some(input)])?;
    let peeping = |gate: i64, cell: &Tensor| {
        let sum = net.gate(at, &sums, gate);
        let Some(peepholes) = node.optional(7)? else { return Ok(sum) };
        expect_sizes(node, peepholes, &[net.directions(), net.units * 3], "the peepholes")?;
        compute(
            node,
            &[&sum, &net.gate(at, &peepholes.unsqueeze(at, &[1]), gate), cell],
            net.work,
            |x| x[0] + x[1] * x[2],
        )
    };
    let inputs =
        [&states[1], &peeping(0, &states[1])?, &peeping(2, &states[1])?, &net.gate(at, &sums, 3)];
    let cell = compute(node, &inputs, net.work, |x| {
        let admitted = net.activate(0, x[1]);
        let kept = if is_coupled { -admitted + 1.0 } else { net.activate(0, x[2]) };
        kept * x[0] + admitted * net.activate(1, x[3])
    })?;
    let output = compute(node, &[&cell, &peeping(1, &cell)?], net.work, |x| {
        net.activate(0, x[1]) * net.activate_unclipped(2, x[0])
    })?;
    Ok(vec![output, cell])
}
