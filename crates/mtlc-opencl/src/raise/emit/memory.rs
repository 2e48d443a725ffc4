//! The memrefs of objects, and accesses to them.

use std::collections::{BTreeMap, HashMap};

use mtlc_format::target::MAX_ELEMENTS;
use mtlc_ir::{
    AtomicKind, Builder, Compare, ContextRef, Diagnostic, DiagnosticKind, Result, Type, Value,
    conventions,
};

use super::Emitter;
use crate::raise::{
    flat::{Action, Object, Step, Storage},
    llvm::{Scalar, Space},
    refusals, volatile,
};

/// The lanes that one access can move, apart from one.
const VECTOR_LANES: [usize; 2] = [4, 2];

/// For each object, its memref of each type as which it is accessed.
#[derive(Default)]
pub struct Memory(HashMap<(usize, Type), Value>);

/// A pointer says nothing of its buffer's size, so the type has the largest.
pub fn buffer_type(context: ContextRef) -> Type {
    context.integer(8).memref(&[Some(MAX_ELEMENTS as i64)], None)
}

/// How one step reaches memory.
struct Plan {
    objects: Vec<usize>,
    /// What is moved at once: a scalar, a part of one that is misaligned, or a vector.
    unit: Type,
    unit_size: u64,
    /// The type and number of the step's own scalars.
    scalar: Scalar,
    lanes: usize,
    /// Whether it must see, and be seen by, other work-items without a barrier.
    is_volatile: bool,
}

impl Emitter<'_> {
    /// Makes the memrefs of all objects that are accessed.
    pub(super) fn allocate(&mut self, at: Builder) -> Result {
        let mut units: BTreeMap<usize, Vec<(Type, u64)>> = BTreeMap::new();
        for step in self.body.steps().filter(|step| step.is_access()) {
            let Plan { objects, unit, unit_size, .. } = self.plan(step)?;
            for object in objects {
                let known = units.entry(object).or_default();
                if !known.contains(&(unit, unit_size)) {
                    known.push((unit, unit_size));
                }
            }
        }
        for (number, units) in units {
            let object = &self.body.objects[number];
            let at = at.located(object.location.named(&object.name));
            // Memory of one type is declared as that; other memory is bytes with views.
            let whole = match units[..] {
                [only] => only,
                _ => (self.context.integer(8), 1),
            };
            let widest = units.iter().map(|&(_, size)| size).max().unwrap_or(1);
            let size = object.size.max(1).next_multiple_of(widest);
            let root = self.root(at, number, whole.0, size / whole.1)?;
            for (unit, unit_size) in units {
                let memref = if root.ty().element() == unit {
                    root
                } else {
                    let count = root.ty().element_count().map(|bytes| bytes / unit_size as i64);
                    let ty = unit.memref(&[count], root.ty().memory_space());
                    at.value("memref.view", &[root, at.index(0)], ty)
                };
                self.memory.0.insert((number, unit), memref);
            }
        }
        Ok(())
    }

    fn root(&self, at: Builder, number: usize, element: Type, count: u64) -> Result<Value> {
        let Object { name, space, size, storage, .. } = &self.body.objects[number];
        if count > MAX_ELEMENTS {
            let message = format!("`{name}` has {size} bytes, more than a kernel can index");
            return Err(Diagnostic::new(DiagnosticKind::Limit, at.location().position(), message)
                .help("pass it as a buffer argument"));
        }
        let ty = |space| element.memref(&[Some(count as i64)], space);
        let allocate = |op, space| {
            let op = at.op(op).segments(&[&[], &[]]).results(&[ty(space)]).build();
            conventions::set_names(op, &[name]);
            op.result(0)
        };
        Ok(match storage {
            Storage::Buffer(argument) => self.arguments[*argument],
            Storage::Variable if *space == Space::Local => {
                allocate("memref.alloc", Some(conventions::threadgroup_space(self.context)))
            }
            Storage::Variable => allocate("memref.alloca", None),
            Storage::Table(table) => {
                let kernel = conventions::export_name(self.function);
                let tables = &self.body.objects[..number];
                let repeats = tables.iter().filter(|other| other.name == *name).count();
                let symbol = format!("{kernel}.{name}.{repeats}");
                let mut bytes = table.bytes.clone();
                let width = element.integer_width().or(element.float_width()).unwrap_or(8);
                bytes.resize(count as usize * (width as usize / 8), 0);
                let contents = element.tensor(&[Some(count as i64)]).buffer_attr(&bytes);
                let global = Builder::before(self.function).located(at.location());
                global
                    .op("memref.global")
                    .attr("sym_name", self.context.string_attr(&symbol))
                    .attr("sym_visibility", self.context.string_attr("private"))
                    .attr("type", ty(None).attr())
                    .attr("initial_value", contents.expect("the bytes fill the type"))
                    .attr("constant", self.context.unit_attr())
                    .build();
                let name = self.context.symbol_attr(&[&symbol]);
                at.op("memref.get_global").attr("name", name).value(ty(None))
            }
        })
    }

    fn plan(&self, step: &Step) -> Result<Plan> {
        let origin = self.origins.get(self.body, step.operands[0]);
        let (values, how) = match step.action {
            Action::Load(how) => (&step.results[..], Some(how)),
            Action::Store(how) => (&step.operands[1..], Some(how)),
            _ => (&step.results[..], None),
        };
        let mut objects: Vec<usize> = origin.objects.into_iter().collect();
        if objects.is_empty() && origin.is_untraced {
            return Err(refusals::forged_pointer(step.location));
        }
        if step.has_effect() {
            objects.retain(|&object| self.body.objects[object].space != Space::Constant);
        }
        let all = |test: fn(&Object) -> bool| objects.iter().all(|&n| test(&self.body.objects[n]));
        let (scalar, lanes) = (self.body.ty(values[0]), values.len());
        let alignment = how.map_or(scalar.size(), |how| how.alignment);
        let is_volatile = how.is_some_and(|how| how.is_volatile)
            && all(|object| matches!(object.space, Space::Global | Space::Local));
        // Other work-items may be writing the lanes of local memory that a load does not need.
        let may_be_whole = all(|object| matches!(object.storage, Storage::Buffer(_)))
            || all(|object| object.space == Space::Local)
                && step.results.iter().all(|it| self.used.contains(it));
        let fits = |&count: &usize| {
            lanes.is_multiple_of(count) && alignment >= scalar.size() * count as u64
        };
        let vector = VECTOR_LANES.into_iter().find(fits).filter(|_| may_be_whole);
        let (unit, unit_size) = if is_volatile || alignment < scalar.size() {
            let widest = if is_volatile { volatile::MAX_UNIT } else { scalar.size() };
            let size = alignment.min(scalar.size()).min(widest);
            (self.ty(Scalar::of_size(size)), size)
        } else if let Some(count) = vector {
            (self.ty(scalar).vector(&[count as i64]), scalar.size() * count as u64)
        } else {
            (self.ty(scalar), scalar.size())
        };
        Ok(Plan { objects, unit, unit_size, scalar, lanes, is_volatile })
    }

    /// A load, a store or an atomic update. Gives the step's results.
    pub(super) fn access(&self, at: Builder, step: &Step) -> Result<Vec<Value>> {
        let (plan, pointer) = (self.plan(step)?, self.pointer(at, step.operands[0]));
        let first = at.as_index(pointer.offset_in(at, plan.unit_size.ilog2()));
        let count = (plan.scalar.size() * plan.lanes as u64 / plan.unit_size) as usize;
        let indices: Vec<Value> = (0..count).map(|n| at.add(first, at.index(n as i64))).collect();
        let values: Vec<Value> = step.operands[1..].iter().map(|&id| self.value(at, id)).collect();
        let in_object = |results: usize, access: &dyn Fn(Builder, Value) -> Vec<Value>| {
            let types = vec![plan.unit; results];
            let arm = |at, object| access(at, self.memory.0[&(object, plan.unit)]);
            at.bisect((pointer.selector, Compare::Ule), &plan.objects, &types, &arm)
        };
        Ok(match step.action {
            Action::Load(_) => {
                let load = |at: Builder, memref, index| match plan.is_volatile {
                    true => AtomicKind::OrI.build(at, at.zero(plan.unit), memref, index),
                    false => at.value("memref.load", &[memref, index], plan.unit),
                };
                let units = in_object(count, &|at, memref| {
                    indices.iter().map(|&index| load(at, memref, index)).collect()
                });
                self.join(at, &plan, &units)
            }
            Action::Store(_) => {
                let units = self.split(at, &plan, &values);
                in_object(0, &|at, memref| {
                    for (&unit, &index) in units.iter().zip(&indices) {
                        if plan.is_volatile {
                            AtomicKind::Assign.build(at, unit, memref, index);
                        } else {
                            at.op("memref.store").operands(&[unit, memref, index]).build();
                        }
                    }
                    Vec::new()
                })
            }
            Action::Atomic(kind) => {
                in_object(1, &|at, memref| vec![kind.build(at, values[0], memref, first)])
            }
            _ => in_object(1, &|at, memref| {
                let exchange = |at: Builder, old| {
                    at.select(at.compare(Compare::Eq, old, values[0]), values[1], old)
                };
                vec![at.update_atomically(memref, first, exchange)]
            }),
        })
    }

    /// The units that hold the scalars of a store.
    fn split(&self, at: Builder, plan: &Plan, scalars: &[Value]) -> Vec<Value> {
        if plan.unit.element() == self.ty(plan.scalar) {
            let units = scalars.chunks(plan.unit.element_count().unwrap_or(1) as usize);
            return units.map(|lanes| at.join_lanes(lanes, plan.unit)).collect();
        }
        let bits = self.context.integer(plan.scalar.bits());
        let mut units = Vec::new();
        for &scalar in scalars {
            let whole = at.cast("arith.bitcast", scalar, bits);
            for offset in (0..plan.scalar.size()).step_by(plan.unit_size as usize) {
                let part = at.apply("arith.shrui", &[whole, at.int(bits, 8 * offset as i64)]);
                units.push(at.cast("arith.trunci", part, plan.unit));
            }
        }
        units
    }

    /// The inverse of [`Self::split`].
    fn join(&self, at: Builder, plan: &Plan, units: &[Value]) -> Vec<Value> {
        let ty = self.ty(plan.scalar);
        if plan.unit.element() == ty {
            return units.iter().flat_map(|&unit| at.split_lanes(unit)).collect();
        }
        let bits = self.context.integer(plan.scalar.bits());
        let scalar = |parts: &[Value]| {
            let whole = parts.iter().zip(0..).fold(at.zero(bits), |whole, (&part, number)| {
                let amount = at.int(bits, 8 * number * plan.unit_size as i64);
                let part = at.apply("arith.shli", &[at.cast("arith.extui", part, bits), amount]);
                at.apply("arith.ori", &[whole, part])
            });
            at.cast("arith.bitcast", whole, ty)
        };
        units.chunks(units.len() / plan.lanes).map(scalar).collect()
    }
}
