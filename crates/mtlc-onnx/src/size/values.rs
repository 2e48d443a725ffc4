//! Sizes as values of the IR, and the other way round.

use std::collections::HashSet;

use mtlc_ir::{Builder, Compare, Op, Value};

use super::{ANY, AXIS, Atom, Size, TABLE, atom_numbered};

impl Size {
    /// The signed integer or `index` that the host has in `number`, whatever it is at run time.
    pub fn of(at: Builder, number: Value) -> Self {
        Self::meaning(number).unwrap_or_else(|| Self::symbol(at.as_index(number), ANY))
    }

    /// Likewise, for one that is sure to lie between 0 and the most elements of a tensor.
    pub fn of_count(at: Builder, number: Value) -> Self {
        Self::meaning(number).unwrap_or_else(|| Self::symbol(at.as_index(number), AXIS))
    }

    /// The size for which `number` is known to stand.
    pub fn meaning(number: Value) -> Option<Self> {
        let listed = TABLE.with_borrow(|table| table.meanings.get(&number).copied());
        listed.or_else(|| number.constant_int().map(Self::from))
    }

    fn symbol(number: Value, bounds: [i64; 2]) -> Self {
        let size = Self::of_atom(Atom::Symbol(number), bounds);
        TABLE.with_borrow_mut(|table| table.meanings.insert(number, size));
        size
    }

    /// As an `index`. The host computes it, even if `at` is in the body of an op on tensors.
    pub fn value(self, at: Builder) -> Value {
        if let Some(number) = self.fixed() {
            return at.index(number);
        }
        let at = on_host(at);
        let key = (at.block(), self);
        if let Some(value) = TABLE.with_borrow(|table| table.computed.get(&key).copied()) {
            return value;
        }
        let mut sum = at.index(0);
        for (variables, number) in self.polynomial().0.iter().rev() {
            let factors = variables.iter().map(|&variable| compute(at, atom_numbered(variable)));
            let product = factors.reduce(|a, b| at.mul(a, b)).unwrap_or_else(|| at.index(1));
            sum = match *number {
                -1 => at.sub(sum, product),
                _ => at.add(sum, at.mul(product, at.index(*number))),
            };
        }
        TABLE.with_borrow_mut(|table| {
            table.computed.insert(key, sum);
            table.meanings.insert(sum, self);
        });
        sum
    }

    /// This truth as an `i1`, which the host computes.
    pub fn condition(self, at: Builder) -> Value {
        if let Some(number) = self.fixed() {
            return at.int(at.context().integer(1), (number != 0).into());
        }
        let at = on_host(at);
        match self.atom() {
            Some(Atom::Less(a, b)) => at.compare(Compare::Slt, a.value(at), b.value(at)),
            Some(Atom::Equal(a, b)) => at.compare(Compare::Eq, a.value(at), b.value(at)),
            _ => at.compare(Compare::Ne, self.value(at), at.index(0)),
        }
    }

    /// Whether it is computed from a value that exists only inside `op`.
    pub fn is_defined_inside(self, op: Op) -> bool {
        let (mut pending, mut seen) = (vec![self], HashSet::new());
        while let Some(size) = pending.pop() {
            let polynomial = size.polynomial();
            for &variable in
                polynomial.0.iter().flat_map(|term| &term.0).filter(|&&it| seen.insert(it))
            {
                match atom_numbered(variable) {
                    Atom::Symbol(value) if value.is_defined_inside(op) => return true,
                    Atom::Symbol(_) => {}
                    Atom::Whole(a) => pending.push(a),
                    Atom::Select(a, b, c) => pending.extend([a, b, c]),
                    Atom::Quotient(a, b)
                    | Atom::Min(a, b)
                    | Atom::Max(a, b)
                    | Atom::Less(a, b)
                    | Atom::Equal(a, b)
                    | Atom::Broadcast(a, b) => pending.extend([a, b]),
                }
            }
        }
        false
    }

    /// Each of `sizes` as an `index`.
    pub fn values(at: Builder, sizes: &[Self]) -> Vec<Value> {
        sizes.iter().map(|size| size.value(at)).collect()
    }
}

fn compute(at: Builder, atom: Atom) -> Value {
    let apply = |name, a: Size, b: Size| at.apply(name, &[a.value(at), b.value(at)]);
    let truth = |predicate, a: Size, b: Size| {
        at.select(at.compare(predicate, a.value(at), b.value(at)), at.index(1), at.index(0))
    };
    match atom {
        Atom::Symbol(value) => value,
        Atom::Whole(size) => size.value(at),
        Atom::Quotient(a, b) if a.bounds()[0] >= 0 && b.bounds()[0] >= 0 => {
            apply("arith.divsi", a, b)
        }
        Atom::Quotient(a, b) => apply("arith.floordivsi", a, b),
        Atom::Min(a, b) => apply("arith.minsi", a, b),
        Atom::Max(a, b) => apply("arith.maxsi", a, b),
        Atom::Less(a, b) => truth(Compare::Slt, a, b),
        Atom::Equal(a, b) => truth(Compare::Eq, a, b),
        Atom::Broadcast(a, b) => at.select(a.equals(1).condition(at), b.value(at), a.value(at)),
        Atom::Select(truth, a, b) => at.select(truth.condition(at), a.value(at), b.value(at)),
    }
}

/// `at`, or the place before the op on tensors in whose body it is.
fn on_host(at: Builder) -> Builder {
    let around = at.block().parent().into_iter().flat_map(Op::ancestors);
    let body = around.filter(|op| matches!(op.dialect(), "linalg" | "tensor" | "tm_tensor")).last();
    body.map_or(at, Builder::before)
}
