//! The forms of dispatches that write a result into part of another tensor.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use mtlc_ir::{
    Builder, Op, Type, Value,
    conventions::{FAULTS, KERNEL, OWNER, SCHEDULE, UPDATES},
    native::PARTITION,
    shaped::{Mixed, Slice},
    symbols::Symbols,
};

use super::{INSERT, readers};
use crate::{
    analysis::{Analysis, Form, Generic, limits},
    tensor::build,
};

/// The part of a tensor that an update writes.
pub struct Window {
    pub whole: Value,
    /// The offsets and then the strides, unless it is all of the tensor.
    numbers: Vec<Mixed>,
}

impl Window {
    /// A constant offset along an outer axis is passed like any other, so that updates share a
    /// kernel. The innermost decides whether it can write vectors.
    pub fn new(whole: Value, slice: &Slice) -> Self {
        let number = |(position, &number): (usize, &Mixed)| match number {
            Mixed::Dynamic(value) => match value.constant_int() {
                Some(known) if known == 0 || position + 1 >= slice.offsets.len() => {
                    Mixed::Static(known)
                }
                _ => number,
            },
            Mixed::Static(_) => number,
        };
        let numbers = slice.offsets.iter().chain(&slice.strides).enumerate().map(number);
        Self { whole, numbers: numbers.collect() }
    }

    /// All of `whole`.
    pub fn whole(whole: Value) -> Self {
        Self { whole, numbers: Vec::new() }
    }

    /// What a dispatch takes to write there.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.scalars().chain([self.whole])
    }

    fn scalars(&self) -> impl Iterator<Item = Value> {
        let dynamic =
            |number: &Mixed| if let Mixed::Dynamic(it) = *number { Some(it) } else { None };
        self.numbers.iter().filter_map(dynamic)
    }
}

/// How a kernel is to write one of its results.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Change {
    kernel: Op,
    result: usize,
    whole: Type,
    /// The offsets and then the strides: each a number, or else the position of its argument.
    numbers: Vec<Result<i64, usize>>,
    /// The position of the argument that is the old tensor, if the kernel reads that.
    old: Option<usize>,
}

/// The kernels that are made for one host function.
pub struct Kernels<'a> {
    host: Op,
    symbols: &'a mut Symbols,
    changed: HashMap<Change, Option<Op>>,
    copies: HashMap<Type, Op>,
}

impl<'a> Kernels<'a> {
    pub fn new(host: Op, symbols: &'a mut Symbols) -> Self {
        Self { host, symbols, changed: HashMap::new(), copies: HashMap::new() }
    }

    /// `tensor`, as the result of a dispatch that only copies it.
    pub fn copy(&mut self, builder: Builder, tensor: Value) -> Value {
        let (context, ty) = (builder.context(), tensor.ty());
        if !self.copies.contains_key(&ty) {
            let kernel = Builder::before(self.host).located(builder.location());
            let kernel = kernel.function("copy", &[ty, ty], &[ty]);
            let inner = Builder::at_end(kernel.body(), kernel.location());
            inner.op("func.return").operands(&[kernel.body().argument(0)]).build();
            kernel.set_attr(SCHEDULE, context.dictionary_attr(&[]));
            kernel.set_attr(OWNER, context.string_attr(self.host.symbol()));
            kernel.inherit(PARTITION, self.host);
            self.name(kernel, &format!("{}_part", self.host.symbol()));
            self.copies.insert(ty, kernel);
        }
        let callee = context.symbol_attr(&[self.copies[&ty].symbol()]);
        builder.op("func.call").attr("callee", callee).operands(&[tensor, tensor]).value(ty)
    }

    /// Has the dispatch that computes `part` write it into `window`, and gives the updated tensor,
    /// which takes over the uses of `part`. It cannot if that is more than the ABI can pass, or if
    /// it would overwrite what it has yet to read.
    pub fn write_into(&mut self, part: Value, window: &Window) -> Option<Value> {
        let call = part.defining_op()?;
        let (kernel, result) = (self.symbols.referenced_by(call)?, part.number());
        let mut inputs = call.operands();
        let mut destinations = inputs.split_off(inputs.len() - call.results().len());
        let old = inputs.iter().position(|&input| input == window.whole);
        let reads = readers(window.whole, call.block()).into_iter().filter(|&op| op == call);
        if reads.count() > usize::from(old.is_some())
            || kernel.ints(UPDATES).get(result) == Some(&1)
        {
            return None;
        }
        let number = |number: &Mixed| match *number {
            Mixed::Static(number) => Ok(number),
            Mixed::Dynamic(value) => {
                inputs.extend((!inputs.contains(&value)).then_some(value));
                Err(inputs.iter().position(|&input| input == value).expect("it was added"))
            }
        };
        let numbers = window.numbers.iter().map(number).collect();
        old.into_iter().for_each(|position| _ = inputs.remove(position));
        destinations[result] = window.whole;
        let operands = [inputs, destinations].concat();
        if !limits::fits(&operands, call.has_attr(FAULTS)) {
            return None;
        }

        let change = Change { kernel, result, whole: window.whole.ty(), numbers, old };
        if !self.changed.contains_key(&change) {
            let types = Vec::from_iter(operands.iter().map(|operand| operand.ty()));
            let changed = change.apply(&types);
            changed
                .into_iter()
                .for_each(|new| self.name(new, &format!("{}_in_place", kernel.symbol())));
            self.changed.insert(change.clone(), changed);
        }
        let kernel = self.changed[&change]?;
        call.set_attr("callee", call.context().symbol_attr(&[kernel.symbol()]));
        call.set_operands(&operands);
        part.set_type(window.whole.ty());
        Some(part)
    }

    /// Erases the kernels that only their changed forms are left of.
    pub fn erase_unused(self) {
        let calls = self.host.find_all("func.call").into_iter();
        let called: HashSet<Op> =
            calls.filter_map(|call| self.symbols.referenced_by(call)).collect();
        let originals: HashSet<Op> = self.changed.keys().map(|change| change.kernel).collect();
        originals.difference(&called).for_each(|kernel| kernel.erase());
    }

    fn name(&mut self, kernel: Op, wanted: &str) {
        let name = self.symbols.define(kernel, wanted);
        kernel.set_attr(KERNEL, kernel.context().string_attr(name));
    }
}

impl Change {
    /// The changed kernel, whose arguments have `types`, if it is right.
    fn apply(&self, types: &[Type]) -> Option<Op> {
        let (context, mut results) = (self.kernel.context(), self.kernel.signature().1);
        results[self.result] = self.whole;
        let kernel = Builder::before(self.kernel).function("changed", types, &results);
        for (name, value) in self.kernel.attrs().into_iter().filter(|(name, _)| name.contains('.'))
        {
            kernel.set_attr(&name, value);
        }
        let mut updates = self.kernel.ints(UPDATES);
        updates.resize(results.len(), 0);
        updates[self.result] = 1;
        let updates = Vec::from_iter(updates.into_iter().map(|flag| flag as i32));
        kernel.set_attr(UPDATES, context.i32_array_attr(&updates));

        let (builder, mut inputs) =
            (Builder::at_end(kernel.body(), kernel.location()), kernel.body().arguments());
        let destinations = inputs.split_off(inputs.len() - results.len());
        let whole = destinations[self.result];
        self.old.into_iter().for_each(|position| inputs.insert(position, whole));
        let number = |number: &Result<i64, usize>| {
            number.map_or_else(|at| inputs[at], |it| builder.index(it))
        };
        let numbers = Vec::from_iter(self.numbers.iter().map(number));
        let (offsets, strides) = numbers.split_at(numbers.len() / 2);
        let originals = self.kernel.body().arguments();
        inputs.truncate(originals.len() - results.len());
        let arguments = [inputs, destinations].concat();
        arguments.iter().zip(originals).for_each(|(new, old)| new.set_location(old.location()));

        let mut returned = builder.inline(self.kernel.body(), &arguments);
        if !numbers.is_empty() {
            let part = returned[self.result];
            let slice = [offsets, &builder.sizes(part), strides];
            returned[self.result] = build::insert_slice(builder, part, whole, slice);
        }
        builder.op("func.return").operands(&returned).build();
        if self.old.is_some() && !reads_only_what_it_writes(kernel, whole) {
            kernel.erase();
            return None;
        }
        Some(kernel)
    }
}

/// Whether `kernel` has one result, and only the thread that writes an element of `whole` reads it.
fn reads_only_what_it_writes(kernel: Op, whole: Value) -> bool {
    let body = kernel.body();
    let [updated] = body.terminator().operands()[..] else { return false };
    let update = updated.defined_by(INSERT);
    let (part, mut analysis) = (update.map_or(updated, |it| it.operand(0)), Analysis::new(body));
    let mut ops = body.ops().into_iter();
    if !ops.all(|op| {
        let is_map = |it: Rc<Generic>| it.form == Form::Map && it.has_alike_results();
        !op.is("tensor.extract") && analysis.generic(op).is_none_or(is_map)
    }) {
        return false;
    }
    let shape = analysis.shape(part);
    let place = analysis.any_place(shape);
    let written =
        update.map_or_else(|| place.offset(), |it| analysis.inserted_at(it, &place.indices));
    let reads =
        analysis.element_accesses(part, place.indices, &|tensor| tensor.defining_op().is_none());
    reads.iter().all(|read| read.tensor != whole || read.offset == written)
}
