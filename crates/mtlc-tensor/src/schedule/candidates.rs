//! The candidates of a dispatch: the other values of its schedule's [`Knobs`].
//!
//! A schedule lists them by asking for its parameters. Which ones it asks for, and their ranges,
//! depend on the earlier answers, so a candidate is found by choosing again with one answer changed.

use std::collections::HashMap;

use mtlc_format::{
    target::Target,
    tuning::{Choice, KEY_DIGITS, Site, Steering},
};
use mtlc_ir::{Attribute, Op, Value, conventions::PER_TERM};

use super::{
    Dispatch, Knobs, Variant, choose_within_limits,
    knobs::Knob,
    plain_product::{MPS, PlainProduct},
};
use crate::analysis::{Analysis, Index};

/// How many places a parameter moves among its values from one candidate to a near one.
const REACH: usize = 2;
/// The moves from the default to a random candidate.
const RANDOM_MOVES: u8 = 4;

/// Turns the entries of a compilation into variants.
pub struct Tuner<'a> {
    steering: &'a Steering,
    target: &'a Target,
    /// For each key, the places of its entries.
    entries: HashMap<&'a str, Vec<usize>>,
    pub sites: Vec<Site>,
}

/// A dispatch whose schedule can be chosen again.
pub struct Candidates<'a> {
    pub kernel: Op,
    pub dispatch: &'a Dispatch,
    pub analysis: &'a mut Analysis,
    /// The `mtlc.schedule` of the source. What it states is the same in all candidates.
    pub stated: Option<Attribute>,
    /// Present if Metal Performance Shaders are one more candidate.
    pub product: Option<&'a PlainProduct>,
}

impl<'a> Tuner<'a> {
    /// `None` if the compilation has only default schedules.
    pub fn new(steering: &'a Steering, target: &'a Target) -> Option<Self> {
        let mut entries: HashMap<_, Vec<_>> = HashMap::new();
        for (index, entry) in steering.entries.iter().enumerate() {
            entries.entry(entry.site().0).or_default().push(index);
        }
        let is_needed = steering.is_search || steering.seed.is_some() || !entries.is_empty();
        is_needed.then_some(Self { steering, target, entries, sites: Vec::new() })
    }

    pub fn is_search(&self) -> bool {
        self.steering.is_search
    }

    /// The variants that come just before `usual`, whose kernel is `symbol`, and suit the same sizes.
    /// A `usual` without a name is the dispatch itself.
    pub fn variants(
        &mut self,
        candidates: &mut Candidates<'_>,
        usual: &Variant,
        symbol: &str,
    ) -> Vec<Variant> {
        let target = self.target;
        let Some((name, knobs)) = candidates.settle(target, &Choice(usual.parameters.clone()))
        else {
            return Vec::new();
        };
        let key =
            [candidates.hash(), usual.name.clone()].join(".").trim_end_matches('.').to_owned();
        let default = choice_of(&knobs);
        let sizes = candidates.dynamic_sizes();
        let variant = |gpu, Choice(parameters)| Variant {
            name: "tuned".into(),
            parameters,
            gpu,
            ..usual.clone()
        };
        let (mut tuned, mut taken) = (Vec::new(), Vec::new());
        for &index in self.entries.get(key.as_str()).into_iter().flatten() {
            let entry = &self.steering.entries[index];
            let Some(classes) = entry.site().1.filter(|it| it.len() == sizes.len()) else {
                continue;
            };
            if default.includes(&entry.choice) {
                taken.push(index);
            } else if let Some(choice) = candidates.nearest(target, &entry.choice)
                && choice.includes(&entry.choice)
            {
                let within = |variant: Variant, ((_, size), most): (&(_, Index), i64)| {
                    variant.when_at_most(most / 4 + 1, size).when_at_most(size, most)
                };
                taken.push(index);
                tuned.push(
                    sizes
                        .iter()
                        .zip(classes)
                        .fold(variant(Some(entry.gpu.clone()), choice), within),
                );
            }
        }
        if let Some(seed) = self.steering.seed {
            let choice = candidates.random(target, default.clone(), &format!("{seed} {key}"));
            tuned.extend((choice != default).then(|| variant(None, choice)));
        }

        let choices = tuned.iter().map(|variant| Choice(variant.parameters.clone()));
        let listed =
            [default.clone()].into_iter().chain(choices).filter(|_| self.steering.is_search);
        let mut listed =
            Vec::from_iter(listed.map(|choice| (choice.clone(), candidates.near(target, &choice))));
        if let Some((_, near)) = listed.first_mut().filter(|_| candidates.product.is_some()) {
            near.insert(0, library());
        }
        self.sites.push(Site {
            key,
            sizes: sizes.iter().map(|&(place, _)| place).collect(),
            kernel: symbol.into(),
            description: candidates.describe(name),
            default,
            candidates: listed,
            entries: taken,
        });
        tuned
    }
}

impl Candidates<'_> {
    /// The name and the free parameters of the schedule that comes nearest to `wished`, if it is valid.
    fn settle(&mut self, target: &Target, wished: &Choice) -> Option<(&'static str, Vec<Knob>)> {
        let mut knobs = Knobs::wishing(self.kernel, self.stated, wished.clone());
        let schedule =
            choose_within_limits(self.dispatch, self.analysis, target, &mut knobs).ok()?;
        let mut knobs = knobs.finish(schedule.name()).ok()?;
        knobs.retain(|knob| !knob.values.is_empty());
        Some((schedule.name(), knobs))
    }

    fn nearest(&mut self, target: &Target, wished: &Choice) -> Option<Choice> {
        if *wished == library() {
            return self.product.map(|_| library());
        }
        self.settle(target, wished).map(|(_, knobs)| choice_of(&knobs))
    }

    /// The candidates that change one parameter of `choice`, the smallest changes first. The later
    /// parameters either follow it with their defaults, or stay as far as they can.
    fn near(&mut self, target: &Target, choice: &Choice) -> Vec<Choice> {
        let settled = self.settle(target, choice).filter(|_| *choice != library());
        let knobs = settled.map(|(_, knobs)| knobs).unwrap_or_default();
        let mut moves = Vec::new();
        for (index, knob) in knobs.iter().enumerate() {
            let at = knob.values.iter().position(|&value| value == knob.value).unwrap_or_default();
            let values = knob.values.iter().enumerate();
            moves.extend(values.map(|(place, &value)| (place.abs_diff(at), index, value)));
        }
        moves.retain(|(distance, ..)| (1..=REACH).contains(distance));
        moves.sort_unstable();
        let mut found = Vec::new();
        for (_, index, value) in moves {
            for kept in [index + 1, knobs.len()] {
                let mut wished = choice_of(&knobs[..kept]);
                wished.0[index].1 = value;
                let near = self.nearest(target, &wished);
                found.extend(near.filter(|near| near != choice && !found.contains(near)));
            }
        }
        found
    }

    fn random(&mut self, target: &Target, start: Choice, seed: &str) -> Choice {
        (0..RANDOM_MOVES).fold(start, |choice, step| {
            let near = self.near(target, &choice).into_iter();
            let rank = |near: &Choice| {
                *blake3::hash(format!("{seed} {step} {near}").as_bytes()).as_bytes()
            };
            near.min_by_key(rank).unwrap_or(choice)
        })
    }

    /// The dynamic sizes of the inputs that may differ from each other, each with its place among all.
    fn dynamic_sizes(&mut self) -> Vec<(usize, Index)> {
        let mut inputs = self.kernel.body().arguments();
        inputs.truncate(inputs.len() - self.dispatch.outputs.len());
        let dynamic = |input: Value| {
            let axes = input.ty().shape().into_iter().enumerate();
            axes.filter_map(move |(axis, size)| size.is_none().then_some((input, axis)))
        };
        let mut sizes: Vec<(usize, Index)> = Vec::new();
        for (place, (input, axis)) in inputs.into_iter().flat_map(dynamic).enumerate() {
            let size = self.analysis.shape(input).swap_remove(axis);
            if size.as_constant().is_none() && sizes.iter().all(|(_, known)| *known != size) {
                sizes.push((place, size));
            }
        }
        sizes
    }

    /// Of the ops and types alone, so that neither names nor the rest of the program change it.
    fn hash(&self) -> String {
        let text = self.kernel.to_text(false);
        let body = text.split_once('\n').map_or("", |(_signature, body)| body);
        let attributes =
            [self.kernel.attr("function_type"), self.kernel.attr(PER_TERM), self.stated];
        let attributes = attributes.map(|attribute| attribute.map(|it| it.to_string()));
        blake3::hash(format!("{attributes:?}{body}").as_bytes()).to_hex()[..KEY_DIGITS].into()
    }

    fn describe(&self, schedule: &str) -> String {
        let mut arguments = self.kernel.body().arguments();
        let destinations = arguments.split_off(arguments.len() - self.dispatch.outputs.len());
        arguments.retain(|argument| argument.ty().is_tensor());
        let shown = if arguments.is_empty() { destinations } else { arguments };
        let types = shown
            .iter()
            .map(|tensor| tensor.ty().to_string().replace("tensor<", "").replace('>', ""));
        format!("{schedule} of {}", Vec::from_iter(types).join(", "))
    }
}

fn choice_of(knobs: &[Knob]) -> Choice {
    Choice(knobs.iter().map(|knob| (knob.name.into(), knob.value)).collect())
}

/// The choice of Metal Performance Shaders.
pub fn library() -> Choice {
    Choice(vec![(MPS.into(), 1)])
}
