//! `index` has 64 bits in the source, and 32 on the GPU. This moves into `i64` the arithmetic for
//! which that makes a difference.
//!
//! An `index` that stays holds the low 32 bits of the true number. Those are all that a sum or a
//! product needs for its own low bits, and all that an address has. A division or a comparison
//! needs the whole number, so it stays only if the ranges of its operands fit in a word.

use std::collections::HashSet;

use mtlc_ir::{Builder, Compare, Op, Value};

use super::{Range, Ranges};
use crate::faults::Check;

/// Rewrites the ops inside `root`: a kernel, or a generic whose host computes in 64 bits.
pub fn widen_indices(root: Op, ranges: &Ranges) {
    for op in root.find_all("scf.index_switch") {
        number_cases(op, ranges);
    }
    let (values, uses, seen_values, seen_uses) = Default::default();
    let mut widening = Widening { root, ranges, values, uses, seen_values, seen_uses };
    let mut unsigned = Vec::new();
    for op in root.descendants() {
        match widening.in_words(op) {
            InWords::Right => {}
            InWords::RightWithoutSign { signed } => unsigned.push((op, signed)),
            InWords::Wrong if op.is("scf.for") => widening.widen_value(op.body().argument(0)),
            InWords::Wrong => widening.widen_op(op),
        }
    }
    let mut next = 0;
    while let Some(&(user, position)) = widening.uses.get(next) {
        let value = user.operand(position);
        if widening.extension(user, value).is_none() && widening.is_computed_here(value) {
            widening.widen_value(value);
        }
        next += 1;
    }
    unsigned.retain(|&(op, _)| !widening.seen_uses.contains(&(op, 0)));
    widening.rewrite();
    unsigned.into_iter().for_each(|(op, signed)| drop_sign(op, signed));
}

/// What an op does when it gets only the low bits of its operands.
enum InWords {
    Right,
    /// Its operands may have the top bit set, as a thread's position may. Only operand `signed` of a
    /// comparison or a loop is negative then.
    RightWithoutSign {
        signed: Option<usize>,
    },
    Wrong,
}

struct Widening<'a> {
    root: Op,
    ranges: &'a Ranges,
    /// What becomes an `i64`.
    values: Vec<Value>,
    /// The operands that must then be one.
    uses: Vec<(Op, usize)>,
    seen_values: HashSet<Value>,
    seen_uses: HashSet<(Op, usize)>,
}

impl Widening<'_> {
    fn in_words(&self, op: Op) -> InWords {
        use Compare::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ult};
        let mut operands = op.operands();
        if op.is("scf.for") {
            operands.truncate(3);
        } else if !matches!(op.dialect(), "arith" | "math") {
            return InWords::Right;
        }
        operands.retain(|value| value.ty().is_index());
        let ranges: Vec<Range> = operands.iter().map(|&value| self.ranges.at(op, value)).collect();
        let Some(all) = ranges.iter().copied().reduce(Range::join) else { return InWords::Right };
        let (signed, unsigned) = (all.is_within(Range::WORD), all.is_within(Range::UNSIGNED_WORD));
        let shifts_in_word = || ranges[1].is_within(Range::new(0, 31));
        let is_truncation = || op.result(0).ty().integer_width() <= Some(32);
        let is_right = match (op.name(), Compare::of(op)) {
            ("arith.addi" | "arith.subi" | "arith.muli" | "arith.select", _) => true,
            ("arith.andi" | "arith.ori" | "arith.xori", _) => true,
            ("arith.shli", _) => shifts_in_word(),
            ("arith.shrsi", _) => signed && shifts_in_word(),
            ("arith.shrui", _) => unsigned && shifts_in_word(),
            ("arith.index_cast", _) => signed || is_truncation(),
            ("arith.index_castui", _) => unsigned || is_truncation(),
            ("arith.divui" | "arith.remui" | "arith.ceildivui", _) => unsigned,
            ("arith.minui" | "arith.maxui", _) => signed || unsigned,
            ("arith.divsi" | "arith.remsi" | "arith.minsi" | "arith.maxsi", _)
            | (_, Some(Slt | Sle | Sgt | Sge))
                if unsigned && !signed =>
            {
                return InWords::RightWithoutSign { signed: None };
            }
            // The most negative word has no quotient by -1.
            ("arith.divsi" | "arith.remsi" | "arith.ceildivsi" | "arith.floordivsi", _) => {
                signed && (ranges[0].low > Range::WORD.low || ranges[1].low >= 0)
            }
            ("arith.minsi" | "arith.maxsi" | "math.absi", _) | (_, Some(Slt | Sle | Sgt | Sge)) => {
                signed
            }
            (_, Some(Eq | Ne)) => all.high - all.low <= Range::UNSIGNED_WORD.high,
            // A negative number is too large for a size in either width.
            (_, Some(Ult | Uge)) if ranges[1].is_within(Range::SIZE) => {
                all.is_within(Range::WORD.join(Range::UNSIGNED_WORD))
            }
            (_, Some(_)) => signed || unsigned,
            ("scf.for", _) if op.has_attr("unsignedCmp") => all.is_within(Range::SIZE),
            ("scf.for", _) => signed,
            _ => false,
        };
        let mut negative =
            (0..ranges.len()).filter(|&at| !ranges[at].is_within(Range::UNSIGNED_WORD));
        let (signed, second) = (negative.next(), negative.next());
        let is_one_word =
            second.is_none() && signed.is_none_or(|at| ranges[at].is_within(Range::WORD));
        let is_upper_bound = op.is("scf.for") && !op.has_attr("unsignedCmp") && signed == Some(1);
        match op.name() {
            _ if is_right => InWords::Right,
            "arith.cmpi" if is_one_word => InWords::RightWithoutSign { signed },
            "scf.for" if is_one_word && (signed.is_none() || is_upper_bound) => {
                InWords::RightWithoutSign { signed }
            }
            _ => InWords::Wrong,
        }
    }

    /// The cast that gives all of `value` from its low bits, if one does.
    fn extension(&self, user: Op, value: Value) -> Option<&'static str> {
        let range = self.ranges.at(user, value);
        [(Range::WORD, "arith.index_cast"), (Range::UNSIGNED_WORD, "arith.index_castui")]
            .into_iter()
            .find_map(|(word, name)| range.is_within(word).then_some(name))
    }

    fn is_computed_here(&self, value: Value) -> bool {
        value.constant().is_none() && value.is_defined_inside(self.root)
    }

    fn mark(&mut self, values: &[Value], uses: &[(Op, usize)]) {
        let values = values.iter().filter(|value| value.ty().is_index());
        self.values.extend(values.filter(|&&value| self.seen_values.insert(value)));
        let uses = uses.iter().filter(|(user, position)| user.operand(*position).ty().is_index());
        self.uses.extend(uses.filter(|&&used| self.seen_uses.insert(used)));
    }

    fn widen_op(&mut self, op: Op) {
        let uses: Vec<_> = (0..op.operands().len()).map(|position| (op, position)).collect();
        self.mark(&op.results(), &uses);
    }

    /// Widens `value`, and all that control flow passes on as the same variable.
    fn widen_value(&mut self, value: Value) {
        let (number, is_result) = (value.number(), value.defining_op().is_some());
        let op = value.defining_op().or(value.block().parent()).expect("a block has an op");
        let blocks = op.blocks();
        let end = |block: usize, position: usize| (blocks[block].terminator(), position);
        match op.name() {
            "scf.if" | "scf.index_switch" => {
                let ends: Vec<_> = (0..blocks.len()).map(|block| end(block, number)).collect();
                self.mark(&[value], &ends);
            }
            "scf.for" if !is_result && number == 0 => {
                self.mark(&[value], &[(op, 0), (op, 1), (op, 2)]);
            }
            "scf.for" => {
                let number = number - usize::from(!is_result);
                let values = [op.result(number), blocks[0].argument(number + 1)];
                self.mark(&values, &[(op, number + 3), end(0, number)]);
            }
            "scf.while" if !is_result && value.block() == blocks[0] => {
                self.mark(&[value], &[(op, number), end(1, number)]);
            }
            "scf.while" => {
                self.mark(&[op.result(number), blocks[1].argument(number)], &[end(0, number + 1)]);
            }
            _ if matches!(op.dialect(), "arith" | "math") || Check::of(op).is_some() => {
                self.widen_op(op);
            }
            // What else gives an `index` is refused later.
            _ => {}
        }
    }

    fn rewrite(self) {
        let context = self.root.context();
        let wide = context.integer(64);
        for &(user, position) in &self.uses {
            let value = user.operand(position);
            if self.seen_values.contains(&value) {
                continue;
            }
            let whole = match (value.constant_int(), self.extension(user, value)) {
                (Some(number), _) => Builder::before(user).int(wide, number),
                (None, Some(cast)) => Builder::before(user).value(cast, &[value], wide),
                (None, None) => {
                    let before = if self.is_computed_here(value) { user } else { self.root };
                    Builder::before(before).value("arith.index_cast", &[value], wide)
                }
            };
            user.set_operand(position, whole);
        }
        for &value in &self.values {
            let mut others = value.uses();
            others.retain(|used| !self.seen_uses.contains(used));
            value.set_type(wide);
            if !others.is_empty() {
                let at_start = || Builder::at_start(value.block(), value.location());
                let low = value.defining_op().map_or_else(at_start, Builder::after).as_index(value);
                others.into_iter().for_each(|(user, position)| user.set_operand(position, low));
            }
        }
        // Each cast has one `index`, so none is listed twice.
        let producers = self.values.iter().filter_map(|value| value.defining_op());
        let mut casts: Vec<Op> = producers.chain(self.uses.iter().map(|used| used.0)).collect();
        casts.retain(|op| op.name().starts_with("arith.index_cast"));
        casts.into_iter().for_each(mend_cast);
    }
}

/// Replaces a cast whose `index` has become an `i64`.
fn mend_cast(op: Op) {
    let is_signed = op.is("arith.index_cast");
    op.replace(&[Builder::before(op).resize(op.operand(0), op.result(0).ty(), is_signed)]);
}

fn drop_sign(op: Op, signed: Option<usize>) {
    use Compare::{Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    let (builder, operands) = (Builder::before(op), op.operands());
    if op.is("scf.for") {
        if signed.is_some() {
            op.set_operand(1, builder.apply("arith.maxsi", &[operands[1], builder.index(0)]));
        }
        return op.set_attr("unsignedCmp", op.context().unit_attr());
    }
    let Some(predicate) = Compare::of(op) else {
        let name = match op.name() {
            "arith.divsi" => "arith.divui",
            "arith.remsi" => "arith.remui",
            "arith.minsi" => "arith.minui",
            _ => "arith.maxui",
        };
        return op.replace(&[builder.apply(name, &operands)]);
    };
    let twins = [(Slt, Ult), (Sle, Ule), (Sgt, Ugt), (Sge, Uge)];
    let unsigned = twins.iter().find(|twin| twin.0 == predicate).map_or(predicate, |twin| twin.1);
    let mut result = builder.compare(unsigned, operands[0], operands[1]);
    if let Some(position) = signed {
        // The answer where that operand is negative, and the other is not.
        let answer = predicate == Ne
            || match position {
                0 => matches!(predicate, Slt | Sle | Ugt | Uge),
                _ => matches!(predicate, Sgt | Sge | Ult | Ule),
            };
        let is_negative = builder.compare(Slt, operands[position], builder.index(0));
        result = builder.select(is_negative, builder.int(result.ty(), answer.into()), result);
    }
    op.replace(&[result]);
}

/// A switch takes no `i64`, so one that needs it gets the position of the matching case.
fn number_cases(switch: Op, ranges: &Ranges) {
    let (builder, flag) = (Builder::before(switch), switch.operand(0));
    let cases = switch.ints("cases");
    let all =
        cases.iter().map(|&case| Range::only(case)).fold(ranges.at(switch, flag), Range::join);
    if all.is_within(Range::WORD) || all.is_within(Range::UNSIGNED_WORD) {
        return;
    }
    let numbers: Vec<i64> = (0..cases.len() as i64).collect();
    let mut position = builder.index(-1);
    for (&case, &number) in cases.iter().zip(&numbers) {
        let matches = builder.compare(Compare::Eq, flag, builder.index(case));
        position = builder.select(matches, builder.index(number), position);
    }
    switch.set_operand(0, position);
    switch.set_attr("cases", switch.context().i64_array_attr(&numbers));
}
