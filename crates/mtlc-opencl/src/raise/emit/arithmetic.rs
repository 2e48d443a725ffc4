//! Steps on numbers, and calls of pure built-in functions.

use mtlc_ir::{Builder, Compare, Op, Type, Value, conventions};

use super::Emitter;
use crate::raise::{
    flat::{Action, BuiltIn, Step},
    llvm::Scalar,
};

/// How many ops deep 64-bit arithmetic is redone in 32 bits.
const MAX_NARROWING: u32 = 6;

impl Emitter<'_> {
    pub(super) fn compute(&self, at: Builder, step: &Step, operands: &[Value]) -> Vec<Value> {
        let ty = self.ty(self.body.ty(step.results[0]));
        vec![match (&step.action, operands) {
            (Action::BuiltIn(callee), _) => return self.call(at, callee, operands),
            (Action::Plain("arith.trunci"), &[value]) if ty == self.context.integer(32) => {
                low_word(at, value)
            }
            (Action::Plain(name @ ("arith.divui" | "arith.remui")), &[lhs, rhs]) => {
                divide_unsigned(at, name, lhs, rhs)
            }
            (Action::Plain(name @ ("arith.divsi" | "arith.remsi")), &[lhs, rhs]) => {
                divide_signed(at, name, lhs, rhs)
            }
            // MSL would show `i--` as the sum with a large unsigned number.
            (Action::Plain("arith.addi"), &[lhs, rhs]) if rhs.constant_int() == Some(-1) => {
                at.sub(lhs, at.int(ty, 1))
            }
            (Action::Plain(name), _) => at.value(name, operands, ty),
            (&Action::Compare(predicate), &[lhs, rhs]) => compare(at, predicate, lhs, rhs),
            (Action::CompareFloats(predicate), &[lhs, rhs]) => {
                at.compare_floats(predicate, lhs, rhs)
            }
            (Action::Select, &[condition, then, otherwise]) => {
                at.select(condition, then, otherwise)
            }
            (&Action::Query(query), &[axis]) => self.query(at, query, axis),
            (Action::ToInteger | Action::ToPointer, &[address]) => {
                debug_assert_eq!(address.ty(), ty);
                address
            }
            _ => unreachable!("the step is about memory"),
        }]
    }

    /// Calls a declaration, which `mtlc-expand-builtins` gives its meaning.
    fn call(&self, at: Builder, callee: &BuiltIn, mut lanes: &[Value]) -> Vec<Value> {
        let ty = |&(scalar, count): &(Scalar, usize)| match count {
            1 => self.ty(scalar),
            _ => self.ty(scalar).vector(&[count as i64]),
        };
        let [inputs, results] = [&callee.parameters, &callee.results]
            .map(|types| types.iter().map(ty).collect::<Vec<_>>());
        let mut arguments = Vec::new();
        for (&ty, &(_, count)) in inputs.iter().zip(&callee.parameters) {
            let own = lanes.split_off(..count).expect("the step has an operand for each lane");
            arguments.push(at.join_lanes(own, ty));
        }
        let symbol = self.declare(at, callee, &inputs, &results);
        let call = at.op("func.call").attr("callee", self.context.symbol_attr(&[&symbol]));
        let results = call.operands(&arguments).results(&results).build().results();
        results.into_iter().flat_map(|result| at.split_lanes(result)).collect()
    }

    fn declare(&self, at: Builder, callee: &BuiltIn, inputs: &[Type], results: &[Type]) -> String {
        let mut symbol = callee.name.clone();
        for (&(scalar, lanes), &is_unsigned) in callee.parameters.iter().zip(&callee.unsigned) {
            let sign = if is_unsigned { "u" } else { "" };
            symbol += &format!(".{lanes}x{sign}{}", self.ty(scalar));
        }
        if self.function.block().symbol(&symbol).is_none() {
            let flags: Vec<String> = callee.unsigned.iter().map(bool::to_string).collect();
            let flags = self.context.parse_attr(&format!("array<i1: {}>", flags.join(", ")));
            let declaration = self.declaration(at, &symbol, inputs, results);
            declaration.set_attr(conventions::BUILTIN, self.context.string_attr(&callee.name));
            declaration.set_attr(conventions::UNSIGNED, flags);
        }
        symbol
    }

    /// Adds a function without a body to the module.
    pub(super) fn declaration(
        &self,
        at: Builder,
        symbol: &str,
        inputs: &[Type],
        results: &[Type],
    ) -> Op {
        let declaration = Builder::before(self.function).located(at.location()).op("func.func");
        declaration
            .attr("sym_name", self.context.string_attr(symbol))
            .attr("sym_visibility", self.context.string_attr("private"))
            .attr("function_type", self.context.function(inputs, results).attr())
            .regions(1)
            .build()
    }
}

/// A signed integer as an `i32`. `size_t` has 64 bits, which a GPU is slow to compute in, and most
/// of its arithmetic ends in an index or an `int`; so that is redone on the low words.
pub fn low_word(at: Builder, value: Value) -> Value {
    narrow(at, value, MAX_NARROWING)
}

fn narrow(at: Builder, value: Value, depth: u32) -> Value {
    let word = at.context().integer(32);
    if let Some(constant) = value.constant_int() {
        return at.int(word, constant);
    }
    match value.ty().integer_width() {
        Some(32) => return value,
        Some(..32) => return at.value("arith.extsi", &[value], word),
        _ => {}
    }
    let narrowed = value.defining_op().filter(|_| depth > 0).and_then(|op| {
        let operands = || [0, 1].map(|number| narrow(at, op.operand(number), depth - 1));
        Some(match op.name() {
            "arith.extui" if op.operand(0).ty().integer_width() < Some(32) => {
                at.value("arith.extui", &[op.operand(0)], word)
            }
            "arith.extui" | "arith.extsi" => narrow(at, op.operand(0), depth - 1),
            name @ ("arith.addi" | "arith.subi" | "arith.muli" | "arith.andi" | "arith.ori"
            | "arith.xori") => at.apply(name, &operands()),
            "arith.shli" if matches!(op.operand(1).constant_int(), Some(0..32)) => {
                at.apply("arith.shli", &operands())
            }
            "arith.shli" if matches!(op.operand(1).constant_int(), Some(32..)) => at.zero(word),
            _ => return None,
        })
    });
    narrowed.unwrap_or_else(|| at.value("arith.trunci", &[value], word))
}

/// Two `size_t`s that are words, as positions and sizes are, are compared as those.
fn compare(at: Builder, predicate: Compare, lhs: Value, rhs: Value) -> Value {
    let is_word = |value: Value| match value.defined_by("arith.extui") {
        Some(extended) => extended.operand(0).ty().integer_width() == Some(32),
        None => value.constant_int().is_some_and(|it| u32::try_from(it).is_ok()),
    };
    let is_signed = matches!(predicate, Compare::Slt | Compare::Sle | Compare::Sgt | Compare::Sge);
    if lhs.ty().integer_width() == Some(64) && !is_signed && is_word(lhs) && is_word(rhs) {
        return at.compare(predicate, low_word(at, lhs), low_word(at, rhs));
    }
    at.compare(predicate, lhs, rhs)
}

/// In OpenCL a division by zero gives some value; in MSL, as in C++, it may do anything.
fn divide_unsigned(at: Builder, name: &'static str, lhs: Value, rhs: Value) -> Value {
    let (long, word) = (at.context().integer(64), at.context().integer(32));
    let extended = lhs.defined_by("arith.extui").map(|op| op.operand(0));
    // `get_global_id(0) / width` is common, and dividing 64 bits takes a long routine.
    if let Some(small) = extended.filter(|small| small.ty() == word && lhs.ty() == long) {
        let result = divide_unsigned(at, name, small, low_word(at, rhs));
        let is_large = at.compare(Compare::Ugt, rhs, at.int(long, u32::MAX.into()));
        let by_large = if name == "arith.divui" { at.zero(word) } else { small };
        return at.value("arith.extui", &[at.select(is_large, by_large, result)], long);
    }
    if rhs.constant_int().is_some_and(|divisor| divisor != 0) {
        return at.apply(name, &[lhs, rhs]);
    }
    at.apply(name, &[lhs, at.apply("arith.maxui", &[rhs, at.int(rhs.ty(), 1)])])
}

/// Likewise, and for the one quotient that overflows.
fn divide_signed(at: Builder, name: &'static str, lhs: Value, rhs: Value) -> Value {
    if rhs.constant_int().is_some_and(|divisor| !matches!(divisor, -1 | 0)) {
        return at.apply(name, &[lhs, rhs]);
    }
    let (zero, one) = (at.zero(rhs.ty()), at.int(rhs.ty(), 1));
    let is_special = at.compare(Compare::Ule, at.add(rhs, one), one);
    let result = at.apply(name, &[lhs, at.select(is_special, one, rhs)]);
    if name == "arith.divsi" { at.select(is_special, at.sub(zero, lhs), result) } else { result }
}
