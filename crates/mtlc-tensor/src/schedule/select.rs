//! `mtlc-select-schedules`.

use std::collections::{BTreeMap, HashSet};

use mtlc_format::target::Target;
use mtlc_ir::{
    AffineExpr, AffineOperator, Attribute, Builder, Op, PassContext, Result, Value,
    conventions::{
        KERNEL, MATRICES, SCHEDULE, SCRATCH, STAGE, STAGES, THREADGROUP_SIZE, VARIANTS, listed,
        set_threadgroup_size,
    },
    symbols::Symbols,
};

use super::{
    Dispatch, Knobs, Schedule, Variant,
    candidates::{Candidates, Tuner, library},
    choose_within_limits, dispatches,
    plain_product::PlainProduct,
};
use crate::analysis::{Algebra, Analysis, Index, Source};

/// Chooses each dispatch's schedule, and records in `mtlc.schedule` its name, its parameters and
/// the number of threadgroups as a function of [`size_symbols`].
///
/// Each variant and each earlier stage becomes a copy of the dispatch, at the end of the module.
/// IR that is compiled again keeps the variants that it has, and its stages follow their dispatch.
pub fn select_schedules(module: Op, context: &mut PassContext<'_>) -> Result {
    let (stages, kernels): (Vec<Op>, Vec<Op>) =
        dispatches(module).into_iter().partition(|kernel| kernel.has_attr(STAGE));
    let mut selector = Selector {
        module,
        target: &context.options.target,
        tuner: Tuner::new(&context.options.steering, &context.options.target),
        symbols: Symbols::of(module),
        old_stages: stages.into_iter().collect(),
    };
    for kernel in kernels {
        let is_new = !kernel.has_attr(THREADGROUP_SIZE);
        let stated = kernel.attr(SCHEDULE);
        let mut selected = selector.select(kernel)?;
        if is_new {
            selector.add_variants(&mut selected, stated)?;
        }
    }
    context.sites.extend(selector.tuner.into_iter().flat_map(|tuner| tuner.sites));
    selector.old_stages.into_iter().for_each(Op::erase);
    Ok(())
}

struct Selector<'a> {
    module: Op,
    target: &'a Target,
    tuner: Option<Tuner<'a>>,
    symbols: Symbols,
    /// The stages that the input has, and that no dispatch has claimed so far.
    old_stages: HashSet<Op>,
}

/// A dispatch and its schedule.
struct Selected {
    kernel: Op,
    analysis: Analysis,
    dispatch: Dispatch,
    schedule: Box<dyn Schedule>,
}

impl Selected {
    /// The entry in [`VARIANTS`] for `variant`, given what does its `work`.
    fn entry(&self, variant: &Variant, work: (&str, Attribute)) -> Result<Attribute> {
        let context = self.kernel.context();
        let mut entry =
            vec![work, ("when", size_map(self.kernel, &self.analysis, &variant.conditions)?)];
        entry.extend(variant.gpu.as_ref().map(|gpu| ("gpu", context.string_attr(gpu))));
        Ok(context.dictionary_attr(&entry))
    }

    fn describe(&self, product: &PlainProduct) -> Result<Attribute> {
        let context = self.kernel.context();
        Ok(context.dictionary_attr(&[
            ("operands", context.i64_array_attr(&product.operands.map(|it| it.number() as i64))),
            ("transposed", context.i64_array_attr(&product.transposed.map(i64::from))),
            ("sizes", size_map(self.kernel, &self.analysis, &product.sizes)?),
        ]))
    }
}

impl Selector<'_> {
    fn select(&mut self, kernel: Op) -> Result<Selected> {
        let mut analysis = Analysis::new(kernel.body());
        let dispatch = Dispatch::of(kernel, &mut analysis)?;
        let mut knobs = Knobs::of(kernel);
        let schedule = choose_within_limits(&dispatch, &mut analysis, self.target, &mut knobs)?;
        let stages = schedule.earlier_stages();
        let parameters = knobs.finish(schedule.name())?;

        let context = kernel.context();
        let mut record = |copy: Op, schedule: &dyn Schedule| {
            let count = schedule.threadgroups(&dispatch, &mut analysis);
            let mut entries = vec![
                ("name", context.string_attr(schedule.name())),
                ("threadgroups", size_map(kernel, &analysis, &[count])?),
            ];
            entries.extend(parameters.iter().map(|knob| (knob.name, context.int_attr(knob.value))));
            copy.set_attr(SCHEDULE, context.dictionary_attr(&entries));
            set_threadgroup_size(copy, [schedule.threads() as u32, 1, 1]);
            copy.remove_attr(MATRICES);
            if schedule.uses_matrices() {
                copy.set_attr(MATRICES, context.unit_attr());
            }
            let mut arrays = Vec::new();
            for (element, count) in schedule.scratch(&dispatch, &mut analysis) {
                let count = size_map(kernel, &analysis, &[count])?;
                arrays.push(
                    context.dictionary_attr(&[("element", element.attr()), ("count", count)]),
                );
            }
            set_list(copy, SCRATCH, &arrays);
            Ok(())
        };
        record(kernel, &*schedule)?;
        let (old_names, mut names) = (listed(kernel, STAGES), Vec::new());
        for (number, stage) in stages.iter().enumerate() {
            let old = old_names.get(number).and_then(|name| self.symbols.get(name.as_str()?));
            let copy = match old.filter(|old| self.old_stages.remove(old)) {
                Some(old) => old,
                None => self.copy(kernel, &format!("stage_{number}")),
            };
            copy.set_attr(STAGE, context.int_attr(number as i64));
            record(copy, &**stage)?;
            names.push(context.string_attr(copy.symbol()));
        }
        set_list(kernel, STAGES, &names);
        Ok(Selected { kernel, analysis, dispatch, schedule })
    }

    /// Adds the schedule's own variants, each after those that tuning has for it. `stated` are the
    /// parameters that the source gave the dispatch.
    fn add_variants(&mut self, selected: &mut Selected, stated: Option<Attribute>) -> Result {
        let (kernel, mut entries) = (selected.kernel, Vec::new());
        let own = selected.schedule.variants(&selected.dispatch, &mut selected.analysis);
        let own = own.into_iter().filter_map(Variant::simplified).map(Some);
        let product = self
            .tuner
            .as_ref()
            .and_then(|_| PlainProduct::of(kernel, &selected.dispatch, &mut selected.analysis));
        for usual in own.chain([None]) {
            let added =
                usual.as_ref().map(|it| self.add_variant(selected, stated, it)).transpose()?;
            let symbol = added.map_or(kernel, |(copy, _)| copy).symbol();
            let Selected { dispatch, analysis, .. } = selected;
            let mut candidates =
                Candidates { kernel, dispatch, analysis, stated, product: product.as_ref() };
            let usual = usual.unwrap_or_else(|| Variant::new("", &[]));
            let tuned = self.tuner.as_mut().map(|it| it.variants(&mut candidates, &usual, symbol));
            for variant in tuned.into_iter().flatten() {
                entries.push(
                    match product.as_ref().filter(|_| variant.parameters == library().0) {
                        Some(product) => {
                            selected.entry(&variant, ("product", selected.describe(product)?))?
                        }
                        None => self.add_variant(selected, stated, &variant)?.1,
                    },
                );
            }
            entries.extend(added.map(|(_, entry)| entry));
        }
        if !entries.is_empty() || self.tuner.as_ref().is_some_and(Tuner::is_search) {
            kernel.set_attr(VARIANTS, kernel.context().array_attr(&entries));
        }
        Ok(())
    }

    /// Gives the variant's kernel, and its entry in [`VARIANTS`].
    fn add_variant(
        &mut self,
        selected: &Selected,
        stated: Option<Attribute>,
        variant: &Variant,
    ) -> Result<(Op, Attribute)> {
        let context = selected.kernel.context();
        let stated = stated.and_then(Attribute::as_dictionary).unwrap_or_default();
        let own = variant.parameters.iter();
        let own = own.map(|(name, value)| (name.as_str(), context.int_attr(*value)));
        let parameters: BTreeMap<_, _> =
            stated.iter().map(|(name, value)| (&**name, *value)).chain(own).collect();
        let copy = self.copy(selected.kernel, &variant.name);
        copy.set_attr(SCHEDULE, context.dictionary_attr(&Vec::from_iter(parameters)));
        self.select(copy)?;
        Ok((copy, selected.entry(variant, ("kernel", context.string_attr(copy.symbol())))?))
    }

    /// A kernel like `kernel`, whose name ends with `suffix`.
    fn copy(&mut self, kernel: Op, suffix: &str) -> Op {
        let copy = Builder::at_end(self.module.body(), kernel.location()).copy(kernel);
        let name = self.symbols.define(copy, &format!("{}_{suffix}", kernel.symbol()));
        copy.set_attr(KERNEL, kernel.context().string_attr(name));
        [STAGES, VARIANTS].into_iter().for_each(|name| copy.remove_attr(name));
        copy
    }
}

fn set_list(kernel: Op, name: &str, elements: &[Attribute]) {
    match elements {
        [] => kernel.remove_attr(name),
        _ => kernel.set_attr(name, kernel.context().array_attr(elements)),
    }
}

/// `indices` as a function of the [`size_symbols`] of `kernel`.
fn size_map(kernel: Op, analysis: &Analysis, indices: &[Index]) -> Result<Attribute> {
    let symbols = size_symbols(&kernel.body().arguments());
    let results = indices.iter().map(|index| to_affine(index, &analysis.algebra, &symbols));
    let results = results.collect::<Option<Vec<_>>>().ok_or_else(|| {
        kernel.internal("the launch depends on a value that the host does not have")
    })?;
    Ok(kernel.context().affine_map(0, symbols.len(), &results).attr())
}

/// What the symbols of a dispatch's `threadgroups` map stand for: each of `arguments` that is an
/// `index`, and each dynamic axis of the others.
pub fn size_symbols(arguments: &[Value]) -> Vec<(Value, Option<usize>)> {
    let mut symbols = Vec::new();
    for &argument in arguments {
        if argument.ty().is_index() {
            symbols.push((argument, None));
        }
        let dynamic =
            argument.ty().shape().into_iter().enumerate().filter(|(_, size)| size.is_none());
        symbols.extend(dynamic.map(|(axis, _)| (argument, Some(axis))));
    }
    symbols
}

fn to_affine(
    index: &Index,
    algebra: &Algebra,
    symbols: &[(Value, Option<usize>)],
) -> Option<AffineExpr> {
    let symbol =
        |wanted| symbols.iter().position(|&symbol| symbol == wanted).map(AffineExpr::Symbol);
    index.terms().iter().try_fold(AffineExpr::Constant(0), |sum, term| {
        let product = term.atoms.iter().try_fold(
            AffineExpr::Constant(term.coefficient),
            |product, &atom| {
                let factor = match algebra.source(atom) {
                    Source::Scalar(value) => symbol((*value, None))?,
                    Source::Size(tensor, axis) => symbol((*tensor, Some(*axis)))?,
                    Source::Quotient(dividend, divisor) => to_affine(dividend, algebra, symbols)?
                        .binary(AffineOperator::FloorDiv, to_affine(divisor, algebra, symbols)?),
                    _ => return None,
                };
                Some(product.binary(AffineOperator::Mul, factor))
            },
        )?;
        Some(sum.binary(AffineOperator::Add, product))
    })
}
