//! The sizes of tensors as polynomials, with the equalities that the ops impose.

use std::{
    collections::{HashMap, HashSet},
    iter::successors,
    rc::Rc,
};

use mtlc_ir::{
    Block, Op, Value,
    shaped::{Mixed, Reshape},
};

use super::{Algebra, Atom, Generic, Index, Source};

/// What is known of the tensors of one block.
///
/// Sizes that an op needs to be equal are taken to be: the launch plan asserts it beforehand.
#[derive(Default)]
pub struct Analysis {
    pub algebra: Algebra,
    generics: HashMap<Op, Option<Rc<Generic>>>,
    /// Before `equalities` are applied.
    shapes: HashMap<Value, Vec<Index>>,
    /// The `index` values outside of generics, likewise.
    scalars: HashMap<Value, Index>,
    /// No atom on the left is on the right.
    equalities: HashMap<Atom, Index>,
    /// For each atom, those on the left of the equalities that may have it on the right.
    dependents: HashMap<Atom, HashSet<Atom>>,
}

/// The place from which an `index` value is seen.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    /// The op in whose body the value may be, and the values of its loops.
    pub inside: Option<(Op, &'a [Index])>,
    /// The values of that body which are not polynomials, as far as they have atoms.
    pub computed: &'a [(Value, Index)],
}

impl Analysis {
    pub fn new(block: Block) -> Self {
        let mut analysis = Self::default();
        let is_dynamic = |value: &Value| value.ty().element_count().is_none();
        for op in block.ops().into_iter().filter(|op| op.operands().iter().any(is_dynamic)) {
            analysis.learn_from(op);
        }
        analysis
    }

    /// The structure of `op`, if it is a `linalg.generic`.
    pub fn generic(&mut self, op: Op) -> Option<Rc<Generic>> {
        self.generics.entry(op).or_insert_with(|| Generic::of(op).map(Rc::new)).clone()
    }

    /// The sizes of `tensor`.
    pub fn shape(&mut self, tensor: Value) -> Vec<Index> {
        self.raw_shape(tensor).iter().map(|size| self.resolve(size)).collect()
    }

    /// The number of elements of `tensor`.
    pub fn count(&mut self, tensor: Value) -> Index {
        self.shape(tensor).iter().product()
    }

    /// The sizes of some loops of `generic`.
    pub fn loop_sizes(&mut self, generic: &Generic, loops: &[usize]) -> Vec<Index> {
        let mut size = |dim| match (generic.static_loop_size(dim), generic.axes_of_loop(dim).last())
        {
            (None, Some((operand, axis))) => self.shape(operand).swap_remove(axis),
            (size, _) => size.unwrap_or(1).into(),
        };
        loops.iter().map(|&dim| size(dim)).collect()
    }

    /// The sizes of all loops of `generic`.
    pub fn all_loop_sizes(&mut self, generic: &Generic) -> Vec<Index> {
        self.loop_sizes(generic, &Vec::from_iter(0..generic.loop_count))
    }

    /// The number of iterations of some loops of `generic`.
    pub fn loop_count(&mut self, generic: &Generic, loops: &[usize]) -> Index {
        self.loop_sizes(generic, loops).iter().product()
    }

    /// The `index` value `value` as a polynomial.
    pub fn polynomial(&mut self, value: Value, from: Viewpoint<'_>) -> Index {
        let raw = self.raw_polynomial(value, from);
        self.resolve(&raw)
    }

    /// The values in the body of `generic` that [`polynomial`](Self::polynomial) cannot see through
    /// on its way from `value`.
    pub fn opaque_parts(value: Value, generic: Op, into: &mut Vec<Value>) {
        match value.defining_op().map(|op| (op, op.name())) {
            _ if !value.is_defined_inside(generic) => {}
            Some((_, "arith.constant" | "linalg.index")) => {}
            Some(_) if Self::is_part_of_counter(value) => {}
            Some((op, "arith.addi" | "arith.subi" | "arith.muli")) => {
                op.operands()
                    .into_iter()
                    .for_each(|operand| Self::opaque_parts(operand, generic, into));
            }
            _ => into.push(value),
        }
    }

    /// Whether `value` is a loop's counter after a few divisions or remainders by constants, as where
    /// a body finds the byte and the block of a quantized element.
    pub fn is_part_of_counter(value: Value) -> bool {
        let dividend = |value: &Value| Some(Division::of(*value)?.dividend);
        successors(dividend(&value), dividend).take(4).any(|it| Generic::loop_of(it).is_some())
    }

    /// Takes each of `sizes` to be a multiple of four, and gives what undoes that.
    pub fn assume_multiples_of_four(&mut self, sizes: &[Atom]) -> HashMap<Atom, Index> {
        let before = self.equalities.clone();
        for &size in sizes {
            let quarter = self.algebra.divide(&size.into(), &4.into());
            self.define(size, quarter * 4);
        }
        before
    }

    /// Undoes [`assume_multiples_of_four`](Self::assume_multiples_of_four), given its result.
    pub fn forget_assumptions(&mut self, before: HashMap<Atom, Index>) {
        self.equalities = before;
    }

    fn learn_from(&mut self, op: Op) {
        if let Some(generic) = self.generic(op) {
            for dim in 0..generic.loop_count {
                let sizes: Vec<Index> = generic
                    .axes_of_loop(dim)
                    .map(|(operand, axis)| self.raw_shape(operand).swap_remove(axis))
                    .collect();
                sizes.windows(2).for_each(|pair| self.equate(&pair[0], &pair[1]));
            }
        } else if let Some(reshape) = Reshape::of(op).filter(|_| op.dialect() == "tensor") {
            let (source, result) = (self.raw_shape(op.operand(0)), self.raw_shape(op.result(0)));
            match reshape {
                Reshape::Cast => source.iter().zip(&result).for_each(|(a, b)| self.equate(a, b)),
                Reshape::Collapse(_) => {}
                Reshape::Expand(_) => {
                    for (size, group) in source.iter().zip(mtlc_ir::shaped::reassociation(op)) {
                        self.equate(size, &group.into_iter().map(|axis| &result[axis]).product());
                    }
                }
            }
        }
    }

    fn equate(&mut self, a: &Index, b: &Index) {
        let [a, b] = without_common_parts(self.resolve(a), self.resolve(b));
        let defines = |name: &Index, other: &Index| {
            name.as_atom().filter(|&atom| other.atoms().all(|used| used != atom))
        };
        match (defines(&a, &b), defines(&b, &a)) {
            (Some(first), Some(second)) if first < second => self.define(second, a),
            (Some(atom), _) => self.define(atom, b),
            (None, Some(atom)) => self.define(atom, a),
            (None, None) => {}
        }
    }

    fn define(&mut self, atom: Atom, value: Index) {
        let mut changed = self.dependents.get(&atom).cloned().unwrap_or_default();
        for dependent in &changed {
            self.equalities.entry(*dependent).and_modify(|known| {
                *known = known.substitute(|other| (other == atom).then(|| value.clone()));
            });
        }
        changed.insert(atom);
        value.atoms().for_each(|used| self.dependents.entry(used).or_default().extend(&changed));
        self.equalities.insert(atom, value);
    }

    fn resolve(&self, index: &Index) -> Index {
        index.substitute(|atom| self.equalities.get(&atom).cloned())
    }

    fn raw_shape(&mut self, tensor: Value) -> Vec<Index> {
        if let Some(shape) = self.shapes.get(&tensor) {
            return shape.clone();
        }
        let declared = tensor.ty().shape();
        let derived = tensor
            .defining_op()
            .filter(|_| declared.contains(&None))
            .and_then(|op| self.derive_shape(op, tensor));
        let size = |(axis, size): (usize, &Option<i64>)| match (size, &derived) {
            (Some(size), _) => (*size).into(),
            (None, Some(derived)) => derived[axis].clone(),
            (None, None) => self.algebra.atom(Source::Size(tensor, axis)).into(),
        };
        let shape: Vec<Index> = declared.iter().enumerate().map(size).collect();
        for size in &shape {
            if let [term] = size.terms()
                && let [atom] = term.atoms[..]
                && term.coefficient > 0
            {
                self.algebra.assume_non_negative(atom);
            }
        }
        self.shapes.insert(tensor, shape.clone());
        shape
    }

    fn derive_shape(&mut self, op: Op, result: Value) -> Option<Vec<Index>> {
        let mut sizes = |sizes: Vec<Mixed>| {
            let size = |size| match size {
                Mixed::Static(size) => size.into(),
                Mixed::Dynamic(value) => {
                    self.raw_polynomial(value, Viewpoint { inside: None, computed: &[] })
                }
            };
            sizes.into_iter().map(size).collect()
        };
        if op.is("tensor.empty") {
            return Some(sizes(Mixed::fill(result.ty().shape(), &op.operands())));
        }
        match Reshape::of(op) {
            Some(Reshape::Expand(stated)) => Some(sizes(stated)),
            Some(Reshape::Cast) => Some(self.raw_shape(op.operand(0))),
            Some(Reshape::Collapse(groups)) => {
                let source = self.raw_shape(op.operand(0));
                Some(
                    groups
                        .into_iter()
                        .map(|group| group.into_iter().map(|axis| &source[axis]).product())
                        .collect(),
                )
            }
            None => {
                self.generic(op).map(|generic| self.raw_shape(generic.inits()[result.number()]))
            }
        }
    }

    fn raw_polynomial(&mut self, value: Value, from: Viewpoint<'_>) -> Index {
        if from.inside.is_some_and(|(generic, _)| value.is_defined_inside(generic)) {
            return self.derive_polynomial(value, from);
        }
        if !self.scalars.contains_key(&value) {
            let derived = self.derive_polynomial(value, from);
            self.scalars.insert(value, derived);
        }
        self.scalars[&value].clone()
    }

    fn derive_polynomial(&mut self, value: Value, from: Viewpoint<'_>) -> Index {
        if let Some(number) = value.constant_int() {
            return number.into();
        }
        if let Some((dim, (_, loops))) = Generic::loop_of(value).zip(from.inside) {
            return loops[dim].clone();
        }
        if let Some(division) = Division::of(value)
            && from.inside.is_some()
            && Self::is_part_of_counter(value)
        {
            let dividend = self.raw_polynomial(division.dividend, from);
            let quotient = self.algebra.divide(&dividend, &division.divisor.into());
            return if division.is_remainder {
                dividend - quotient * division.divisor
            } else {
                quotient
            };
        }
        if let Some(op) = value.defining_op() {
            let mut operand = |position| self.raw_polynomial(op.operand(position), from);
            match op.name() {
                "arith.addi" => return operand(0) + operand(1),
                "arith.subi" => return operand(0) - operand(1),
                "arith.muli" => return operand(0) * operand(1),
                _ => {}
            }
        }
        if from.inside.is_some_and(|(generic, _)| value.is_defined_inside(generic)) {
            let known = from.computed.iter().find(|(known, _)| *known == value);
            return known.map_or_else(
                || self.algebra.atom(Source::Data(None)).into(),
                |(_, index)| index.clone(),
            );
        }
        if let Some(op) = value.defined_by("tensor.dim")
            && let Some(size) = op
                .operand(1)
                .constant_int()
                .and_then(|axis| self.raw_shape(op.operand(0)).get(axis as usize).cloned())
        {
            return size;
        }
        self.algebra.atom(Source::Scalar(value)).into()
    }
}

/// An equation that holds just if `a == b` does. `4 * n + 4 == 4 * m` becomes `n + 1 == m`.
fn without_common_parts(a: Index, b: Index) -> [Index; 2] {
    if a.as_atom().or(b.as_atom()).is_some() || a.has_wrapped() || b.has_wrapped() {
        return [a, b];
    }
    let difference = a - b;
    let difference = difference.exactly_over(difference.content().max(1)).unwrap_or(difference);
    [1, -1].map(|sign| {
        let terms = difference.terms().iter().filter(|term| term.coefficient.signum() == sign);
        Index::from_terms(terms.cloned()) * sign
    })
}

/// An op that divides by a constant, if its dividend is not negative.
struct Division {
    dividend: Value,
    divisor: i64,
    is_remainder: bool,
}

impl Division {
    fn of(value: Value) -> Option<Self> {
        let op = value.defining_op().filter(|op| op.operands().len() == 2)?;
        let constant =
            op.operand(1).constant_int().filter(|number| (1..1 << 30).contains(number))?;
        let (divisor, is_remainder) = match op.name() {
            "arith.divui" | "arith.divsi" | "arith.floordivsi" => (constant, false),
            "arith.remui" | "arith.remsi" => (constant, true),
            "arith.shrui" | "arith.shrsi" if constant < 30 => (1 << constant, false),
            "arith.andi" if constant & (constant + 1) == 0 => (constant + 1, true),
            _ => return None,
        };
        Some(Self { dividend: op.operand(0), divisor, is_remainder })
    }
}
