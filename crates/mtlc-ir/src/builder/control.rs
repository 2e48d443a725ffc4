//! Structured control flow. Each closure fills a block and gives the values to yield.

use crate::{Builder, Compare, Op, Type, Value};

impl Builder {
    /// An `scf.for` from `lower` to `upper`. `body` gets the counter and the carried values.
    pub fn for_loop(
        self,
        [lower, upper, step]: [Value; 3],
        initial: &[Value],
        body: impl FnOnce(Builder, Value, &[Value]) -> Vec<Value>,
    ) -> Op {
        let types: Vec<Type> = initial.iter().map(|value| value.ty()).collect();
        let op = self
            .op("scf.for")
            .operands(&[lower, upper, step])
            .operands(initial)
            .results(&types)
            .regions(1)
            .build();
        self.fill_region(op, 0, &[&[lower.ty()], &types[..]].concat(), |inner, arguments| {
            body(inner, arguments[0], &arguments[1..])
        });
        op
    }

    /// An `scf.while` that runs `body` on the carried values for as long as they meet `condition`.
    pub fn while_loop(
        self,
        initial: &[Value],
        condition: impl FnOnce(Builder, &[Value]) -> Value,
        body: impl FnOnce(Builder, &[Value]) -> Vec<Value>,
    ) -> Op {
        let types: Vec<Type> = initial.iter().map(|value| value.ty()).collect();
        let op = self.op("scf.while").operands(initial).results(&types).regions(2).build();
        let block = op.region(0).add_block(&types, self.location());
        let (inner, carried) = (Builder::at_end(block, self.location()), block.arguments());
        let proceed = condition(inner, &carried);
        inner.op("scf.condition").operands(&[proceed]).operands(&carried).build();
        self.fill_region(op, 1, &types, body);
        op
    }

    /// An `scf.if` with no results and no `else`.
    pub fn if_then(self, condition: Value, then: impl FnOnce(Builder)) -> Op {
        let op = self.op("scf.if").operands(&[condition]).regions(2).build();
        self.fill_region(op, 0, &[], |inner, _| {
            then(inner);
            Vec::new()
        });
        op
    }

    /// An `scf.if` with both branches. `branch` is called with `true` and then with `false`.
    pub fn if_else(
        self,
        condition: Value,
        results: &[Type],
        mut branch: impl FnMut(Builder, bool) -> Vec<Value>,
    ) -> Op {
        let op = self.op("scf.if").operands(&[condition]).results(results).regions(2).build();
        self.fill_region(op, 0, &[], |inner, _| branch(inner, true));
        self.fill_region(op, 1, &[], |inner, _| branch(inner, false));
        op
    }

    /// One of two values, of which only the chosen one is computed.
    pub fn either(
        self,
        condition: Value,
        ty: Type,
        mut arm: impl FnMut(Self, bool) -> Value,
    ) -> Value {
        self.if_else(condition, &[ty], |inner, holds| vec![arm(inner, holds)]).result(0)
    }

    /// Runs `arm` for the one of `cases`, which are sorted, that `selector` names, or gives zeros if
    /// there are none. `precedes` compares `selector` with a case, and holds if it names an earlier one.
    pub fn bisect(
        self,
        (selector, precedes): (Value, Compare),
        cases: &[usize],
        results: &[Type],
        arm: &dyn Fn(Self, usize) -> Vec<Value>,
    ) -> Vec<Value> {
        match *cases {
            [] => results.iter().map(|&ty| self.zero(ty)).collect(),
            [case] => arm(self, case),
            _ => {
                let (low, high) = cases.split_at(cases.len() / 2);
                let is_low =
                    self.compare(precedes, selector, self.int(selector.ty(), high[0] as i64));
                let half = |inner: Self, is_low| {
                    let cases = if is_low { low } else { high };
                    inner.bisect((selector, precedes), cases, results, arm)
                };
                self.if_else(is_low, results, half).results()
            }
        }
    }

    /// A `cf.assert`.
    pub fn assert(self, condition: Value, message: &str) {
        let message = self.context().string_attr(message);
        self.op("cf.assert").operands(&[condition]).attr("msg", message).build();
    }

    /// Gives an empty region of an scf op a block that ends in `scf.yield`.
    pub fn fill_region(
        self,
        op: Op,
        region: usize,
        arguments: &[Type],
        fill: impl FnOnce(Builder, &[Value]) -> Vec<Value>,
    ) {
        let block = op.region(region).add_block(arguments, self.location());
        let inner = Builder::at_end(block, self.location());
        let yielded = fill(inner, &block.arguments());
        inner.op("scf.yield").operands(&yielded).build();
    }
}
