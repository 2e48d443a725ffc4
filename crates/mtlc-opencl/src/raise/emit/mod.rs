//! Writes a flat body as a `func.func`.

mod arithmetic;
mod groups;
mod images;
mod memory;
mod pointers;
mod printing;
mod work_items;

use std::collections::{HashMap, HashSet};

use mtlc_ir::{
    Block, Builder, Compare, ContextRef, Op, Result, Type, Value, conventions, printing::Printer,
};

use self::{memory::Memory, pointers::Pointer};
use super::{
    flat::{Action, Body, Definition, Id, Step},
    kernel::Kernel,
    llvm::{Scalar, Unroll},
    pointers::Origins,
};

/// Appends `kernel`, and the tables and built-in functions that it uses, to `module`.
pub fn kernel(
    module: Op,
    kernel: &Kernel,
    origins: Origins,
    threadgroup_size: Option<[u32; 3]>,
) -> Result {
    let (context, body) = (module.context(), &kernel.body);
    let function = Builder::at_end(module.body(), kernel.location).function(&kernel.name, &[], &[]);
    let entry = function.body();
    let mut arguments = Vec::new();
    for input in &kernel.signature.inputs {
        let ty = if input.is_buffer { memory::buffer_type(context) } else { context.integer(32) };
        arguments.push(entry.add_argument(ty, kernel.location.named(&input.name)));
    }
    let hidden = (0..kernel.hidden.iter().map(|hidden| hidden.words()).sum())
        .map(|_: u32| entry.add_argument(context.integer(32), kernel.location));
    let mut emitter = Emitter {
        body,
        function,
        context,
        origins,
        arguments,
        hidden: hidden.collect(),
        blocks: HashMap::new(),
        values: HashMap::new(),
        pointers: HashMap::new(),
        memory: Memory::default(),
        used: body.used_values().collect(),
        printer: None,
    };
    conventions::update_signature(function, &[]);
    function.set_attr(conventions::KERNEL, context.string_attr(&kernel.name));
    let interface = kernel.interface(&emitter.origins);
    function.set_attr(conventions::OPENCL, context.string_attr(&interface.to_json()));
    if let Some(size) = threadgroup_size {
        conventions::set_threadgroup_size(function, size);
    }
    if let Some(width) = kernel.required_simd_width {
        function.set_attr(conventions::SIMD_WIDTH, context.int_attr(width));
    }

    let (start, order) = (Builder::at_end(entry, kernel.location), body.order());
    emitter.allocate(start)?;
    order.iter().for_each(|&block| emitter.add_block(block));
    if kernel.whole_groups {
        start.jump(emitter.blocks[&0], &[]);
    } else {
        let idle = function.region(0).add_block(&[], kernel.location);
        Builder::at_end(idle, kernel.location).op("func.return").build();
        start.branch(emitter.is_in_range(start), emitter.blocks[&0], idle);
    }
    order.into_iter().try_for_each(|block| emitter.fill_block(block))?;
    emitter.printer.into_iter().for_each(Printer::finish);
    Ok(())
}

struct Emitter<'a> {
    body: &'a Body,
    function: Op,
    context: ContextRef,
    origins: Origins,
    arguments: Vec<Value>,
    /// The global size, the global offset, and maybe the number of dimensions.
    hidden: Vec<Value>,
    blocks: HashMap<usize, Block>,
    /// What steps and phis have become.
    values: HashMap<Id, Value>,
    pointers: HashMap<Id, Pointer>,
    memory: Memory,
    used: HashSet<Id>,
    printer: Option<Printer>,
}

impl Emitter<'_> {
    /// The type that holds a scalar. A pointer in memory is an integer.
    fn ty(&self, scalar: Scalar) -> Type {
        match scalar {
            Scalar::Half => self.context.f16(),
            Scalar::Float => self.context.f32(),
            _ => self.context.integer(scalar.bits()),
        }
    }

    /// A number, or the integer form of a pointer.
    fn value(&self, at: Builder, id: Id) -> Value {
        let ty = self.body.ty(id);
        match self.body.definition(id) {
            _ if ty.is_pointer() => self.pointer(at, id).to_integer(at),
            Definition::Constant(bits) => at.constant(self.ty(ty).bits_attr(bits)),
            Definition::Undefined => at.zero(self.ty(ty)),
            Definition::Argument(number) => self.arguments[number],
            _ => self.values[&id],
        }
    }

    /// The inverse of [`Self::value`].
    fn define(&mut self, at: Builder, id: Id, value: Value) {
        if self.body.ty(id).is_pointer() {
            self.pointers.insert(id, Pointer::from_integer(at, value));
        } else {
            self.values.insert(id, value);
        }
    }

    fn add_block(&mut self, number: usize) {
        let location = self.body.blocks[number].exit.location;
        let block = self.function.region(0).add_block(&[], location);
        self.blocks.insert(number, block);
        for phi in &self.body.blocks[number].phis {
            let ty = self.body.ty(phi.result);
            let location = location.named(&self.body.objects[phi.object].name);
            if ty.is_pointer() {
                let pointer = self.pointer_phi(Builder::at_end(block, location), phi.result);
                self.pointers.insert(phi.result, pointer);
            } else {
                self.values.insert(phi.result, block.add_argument(self.ty(ty), location));
            }
        }
    }

    fn fill_block(&mut self, number: usize) -> Result {
        let (flat, block) = (&self.body.blocks[number], self.blocks[&number]);
        for (position, step) in flat.steps.iter().enumerate() {
            let at = Builder::at_end(block, step.location);
            match step.action {
                Action::Barrier | Action::Fence => self.synchronize(at, &flat.steps, position)?,
                _ => self.step(at, step)?,
            }
        }
        self.leave_block(number);
        Ok(())
    }

    fn leave_block(&self, number: usize) {
        let exit = &self.body.blocks[number].exit;
        let at = Builder::at_end(self.blocks[&number], exit.location);
        let Some(selector) = exit.selector.filter(|_| !exit.cases.is_empty()) else {
            match exit.targets.first() {
                Some(&target) => self.jump(at, number, target),
                None => _ = at.op("func.return").build(),
            }
            return;
        };
        let mut edges = HashMap::new();
        let edge = |&target| *edges.entry(target).or_insert_with(|| self.edge(at, number, target));
        let targets: Vec<Block> = exit.targets.iter().map(edge).collect();
        let selector = self.value(at, selector);
        match exit.cases[..] {
            [1] if selector.ty() == self.context.integer(1) => {
                at.branch(selector, targets[1], targets[0]);
            }
            [only] => {
                let case = at.constant(selector.ty().bits_attr(only));
                at.branch(at.compare(Compare::Eq, selector, case), targets[1], targets[0]);
            }
            _ => at.switch(selector, &exit.cases, &targets),
        }
        self.pass_on_hint(at, number);
    }

    /// Gives the branch that `at` has just written the hint of block `from`.
    fn pass_on_hint(&self, at: Builder, from: usize) {
        let hint = match self.body.blocks[from].exit.unroll {
            None => return,
            Some(Unroll::Whole) => self.context.unit_attr(),
            Some(Unroll::Times(count)) => self.context.int_attr(count),
        };
        at.block().terminator().set_attr(conventions::UNROLL, hint);
    }

    /// A block without arguments through which `from` reaches `to`.
    fn edge(&self, at: Builder, from: usize, to: usize) -> Block {
        if self.body.blocks[to].phis.is_empty() {
            return self.blocks[&to];
        }
        let block = self.function.region(0).add_block(&[], at.location());
        self.jump(Builder::at_end(block, at.location()), from, to);
        block
    }

    fn jump(&self, at: Builder, from: usize, to: usize) {
        let mut arguments = Vec::new();
        for phi in &self.body.blocks[to].phis {
            let place = phi.incoming.binary_search_by_key(&from, |&(block, _)| block);
            let (_, value) = phi.incoming[place.expect("a phi has a value for each predecessor")];
            if self.body.ty(value).is_pointer() {
                arguments.extend(self.pointer_arguments(at, value, phi.result));
            } else {
                arguments.push(self.value(at, value));
            }
        }
        at.jump(self.blocks[&to], &arguments);
        self.pass_on_hint(at, from);
    }

    fn step(&mut self, at: Builder, step: &Step) -> Result {
        let gives_pointer = step.results.first().is_some_and(|&id| self.body.ty(id).is_pointer());
        let results = match &step.action {
            _ if step.is_access() => self.access(at, step)?,
            &Action::Group(group) => self.group(at, group, step)?,
            Action::Print(types) => self.print(at, types, step)?,
            &Action::Image(instruction) => self.image(at, instruction, step)?,
            Action::Offset(_) | Action::Select if gives_pointer => {
                self.pointers.insert(step.results[0], self.derive_pointer(at, step));
                return Ok(());
            }
            Action::Compare(predicate) if self.body.ty(step.operands[0]).is_pointer() => {
                vec![self.compare_pointers(at, *predicate, [step.operands[0], step.operands[1]])]
            }
            _ => {
                let operands: Vec<_> = step.operands.iter().map(|&id| self.value(at, id)).collect();
                self.compute(at, step, &operands)
            }
        };
        for (&id, value) in step.results.iter().zip(results) {
            self.define(at, id, value);
            let op = value
                .defining_op()
                .filter(|op| op.regions().is_empty() && !op.operands().is_empty());
            if let Some((op, &object)) = op.zip(self.body.variables.get(&id))
                && !op.has_attr(conventions::NAMES)
            {
                conventions::set_names(op, &[&self.body.objects[object].name]);
            }
        }
        Ok(())
    }
}
