//! Calls of the sub-group and work-group functions.

use mtlc_ir::{Compare, Result};

use super::{Inliner, Lanes};
use crate::raise::{
    flat::{Action, Id, Query},
    groups::{Group, Reduction, Span},
    llvm::{Scalar, mangling::Parameter},
};

/// Which bits of a ballot a function counts or sets, by how they compare with its own lane.
const MASKS: [(&str, Compare); 7] = [
    ("get_sub_group_eq_mask", Compare::Eq),
    ("get_sub_group_ge_mask", Compare::Uge),
    ("get_sub_group_gt_mask", Compare::Ugt),
    ("get_sub_group_le_mask", Compare::Ule),
    ("get_sub_group_lt_mask", Compare::Ult),
    ("sub_group_ballot_inclusive_scan", Compare::Ule),
    ("sub_group_ballot_exclusive_scan", Compare::Ult),
];

impl Inliner<'_> {
    /// The result of `name`, if it is one of these functions.
    pub(super) fn group_function(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        arguments: &[Lanes],
    ) -> Result<Option<Lanes>> {
        if !name.contains("sub_group") && !name.starts_with("work_group_") {
            return Ok(None);
        }
        let scalars = arguments.concat();
        if scalars.iter().any(|&scalar| self.body.ty(scalar).is_pointer()) {
            return Err(self.undefined(name));
        }
        let is_unsigned = parameters.first().is_some_and(|first| first.is_unsigned);
        let scalar = self.sub_group_query(name).or_else(|| self.vote(name, &scalars));
        let scalar = scalar.or_else(|| self.reduction(name, &scalars, is_unsigned));
        let lanes = scalar.map(|scalar| vec![scalar]).or_else(|| self.ballot(name, &scalars));
        Ok(lanes.or_else(|| self.exchange(name, arguments)))
    }

    fn ask(&mut self, query: Group) -> Id {
        self.compute(Action::Group(query), &[], Scalar::WORD)
    }

    fn sub_group_query(&mut self, name: &str) -> Option<Id> {
        Some(match name {
            "get_sub_group_local_id" => self.ask(Group::Lane),
            "get_sub_group_id" => self.ask(Group::Id),
            "get_num_sub_groups" | "get_enqueued_num_sub_groups" => self.ask(Group::Count),
            "get_max_sub_group_size" => self.max_sub_group_size(),
            "get_sub_group_size" => {
                let (id, width) = (self.ask(Group::Id), self.ask(Group::Width));
                let (all, earlier) = (self.group_size(), self.apply("arith.muli", &[id, width]));
                let left = self.apply("arith.subi", &[all, earlier]);
                self.apply("arith.minui", &[left, width])
            }
            _ => return None,
        })
    }

    fn group_size(&mut self) -> Id {
        let [x, y, z] = [0, 1, 2].map(|axis| self.query(Query::LocalSize, axis));
        let plane = self.apply("arith.muli", &[x, y]);
        self.apply("arith.muli", &[plane, z])
    }

    fn max_sub_group_size(&mut self) -> Id {
        let sizes = [self.group_size(), self.ask(Group::Width)];
        self.apply("arith.minui", &sizes)
    }

    fn combine(&mut self, kind: &'static str, span: Span, value: Id) -> Id {
        let reduction = Group::Reduce(Reduction { kind, span, scan: None });
        self.compute(Action::Group(reduction), &[value], self.body.ty(value))
    }

    /// 1 if the word is not zero, and else 0.
    fn truth(&mut self, word: Id) -> Id {
        let zero = self.word(0);
        let holds = self.compare(Compare::Ne, word, zero);
        self.reinterpret(holds, Scalar::WORD)
    }

    fn first_active_lane(&mut self) -> Id {
        let lane = self.ask(Group::Lane);
        self.combine("minui", Span::SubGroup, lane)
    }

    fn shuffle(&mut self, mode: &'static str, value: Id, operand: Id) -> Id {
        self.compute(Action::Group(Group::Shuffle(mode)), &[value, operand], self.body.ty(value))
    }

    fn vote(&mut self, name: &str, operands: &[Id]) -> Option<Id> {
        let (span, name) = split_span(name)?;
        let holds = match (name, operands) {
            ("all" | "any", &[predicate]) => {
                let own = self.truth(predicate);
                return Some(self.combine(if name == "all" { "and" } else { "or" }, span, own));
            }
            ("elect", []) => {
                let (lane, first) = (self.ask(Group::Lane), self.first_active_lane());
                self.compare(Compare::Eq, lane, first)
            }
            ("all_equal", &[value]) => {
                let lane = self.first_active_lane();
                let first = self.shuffle("idx", value, lane);
                let equal = match self.body.ty(value) {
                    Scalar::Int(_) => Action::Compare(Compare::Eq),
                    _ => Action::CompareFloats("oeq"),
                };
                let agrees = self.compute(equal, &[value, first], Scalar::BOOL);
                self.combine("and", span, agrees)
            }
            _ => return None,
        };
        Some(self.reinterpret(holds, Scalar::WORD))
    }

    fn reduction(&mut self, name: &str, operands: &[Id], is_unsigned: bool) -> Option<Id> {
        let (span, name) = split_span(name)?;
        let forms = [
            ("reduce_", span, None, 1),
            ("clustered_reduce_", Span::Cluster, None, 2),
            ("scan_inclusive_", span, Some("inclusive"), 1),
            ("scan_exclusive_", span, Some("exclusive"), 1),
        ];
        let (prefix, span, scan, _) =
            forms.into_iter().find(|form| name.starts_with(form.0) && operands.len() == form.3)?;
        let (name, mut operands) = (&name[prefix.len()..], operands.to_vec());
        let (ty, logical) = (self.body.ty(operands[0]), name.strip_prefix("logical_"));
        let by_type = |[float, unsigned, signed]: [&'static str; 3]| match ty {
            Scalar::Int(_) if is_unsigned => unsigned,
            Scalar::Int(_) => signed,
            _ => float,
        };
        let kind = match logical.unwrap_or(name) {
            "min" => by_type(["minnumf", "minui", "minsi"]),
            "max" => by_type(["maxnumf", "maxui", "maxsi"]),
            name => ["add", "mul", "and", "or", "xor"].into_iter().find(|&kind| kind == name)?,
        };
        if logical.is_some() {
            operands[0] = self.truth(operands[0]);
        }
        let reduction = Group::Reduce(Reduction { kind, span, scan });
        let result = self.compute(Action::Group(reduction), &operands, ty);
        Some(if logical.is_some() { self.truth(result) } else { result })
    }

    /// Broadcasts, shuffles and rotations.
    fn exchange(&mut self, name: &str, arguments: &[Lanes]) -> Option<Lanes> {
        let ((span, name), (lanes, rest)) = (split_span(name)?, arguments.split_first()?);
        let (mode, operand) = match (span, name, &rest.concat()[..]) {
            (Span::WorkGroup, "broadcast", position) => {
                return Some(vec![self.work_group_broadcast(lanes[0], position)]);
            }
            (_, "broadcast" | "shuffle", &[lane]) => ("idx", lane),
            (_, "broadcast_first", []) => ("idx", self.first_active_lane()),
            (_, "shuffle_xor", &[mask]) => ("xor", mask),
            (_, "shuffle_up", &[delta]) => ("up", delta),
            (_, "shuffle_down", &[delta]) => ("down", delta),
            (_, "rotate", &[delta]) => {
                let size = self.max_sub_group_size();
                ("idx", self.rotated_lane(delta, size))
            }
            (_, "clustered_rotate", &[delta, size]) => ("idx", self.rotated_lane(delta, size)),
            _ => return None,
        };
        Some(lanes.iter().map(|&value| self.shuffle(mode, value, operand)).collect())
    }

    /// The lane that is `delta` further around a cluster of `size`.
    fn rotated_lane(&mut self, delta: Id, size: Id) -> Id {
        let (lane, delta) = (self.ask(Group::Lane), self.apply("arith.remsi", &[delta, size]));
        let forward = self.apply("arith.addi", &[delta, size]);
        let moved = self.apply("arith.addi", &[lane, forward]);
        let [old, new] = [lane, moved].map(|lane| self.apply("arith.remui", &[lane, size]));
        let first = self.apply("arith.subi", &[lane, old]);
        self.apply("arith.addi", &[first, new])
    }

    /// All other work-items bring zero to a reduction of bits.
    fn work_group_broadcast(&mut self, value: Id, position: &[Id]) -> Id {
        let ty = self.body.ty(value);
        let mut bits = self.reinterpret(value, Scalar::of_size(ty.size()));
        let zero = self.body.constant(self.body.ty(bits), 0);
        for axis in 0..3 {
            let wanted = position.get(axis).copied().unwrap_or_else(|| self.word(0));
            let wanted = self.reinterpret(wanted, Scalar::WORD);
            let own = self.query(Query::LocalId, axis as u64);
            let is_source = self.compare(Compare::Eq, own, wanted);
            bits = self.select(is_source, bits, zero);
        }
        let bits = self.combine("or", Span::WorkGroup, bits);
        self.reinterpret(bits, ty)
    }

    /// No SIMD group has over 64 lanes, so a ballot is a `ulong` and two words of zeros.
    fn ballot(&mut self, name: &str, operands: &[Id]) -> Option<Lanes> {
        let order = MASKS.iter().find(|(known, _)| *known == name).map(|&(_, order)| order);
        let whole = match (name, operands) {
            (_, []) => self.lane_mask(Some(order?)),
            ("sub_group_ballot", &[predicate]) => {
                let (own, lane) = (self.truth(predicate), self.ask(Group::Lane));
                let [own, lane] = [own, lane].map(|word| self.reinterpret(word, Scalar::LONG));
                let bit = self.apply("arith.shli", &[own, lane]);
                self.combine("or", Span::SubGroup, bit)
            }
            (_, [_, _, _, _, ..]) => return Some(vec![self.read_ballot(name, operands, order)?]),
            _ => return None,
        };
        let [low, high] = [0, 4].map(|offset| self.extract(&[whole], offset, Scalar::WORD));
        Some(vec![low, high, self.word(0), self.word(0)])
    }

    fn read_ballot(&mut self, name: &str, operands: &[Id], order: Option<Compare>) -> Option<Id> {
        let function = match (name.strip_prefix("sub_group_")?, &operands[4..]) {
            ("ballot_bit_extract", &[index]) => return Some(self.ballot_bit(operands, index)),
            ("inverse_ballot", []) => {
                let lane = self.ask(Group::Lane);
                return Some(self.ballot_bit(operands, lane));
            }
            ("ballot_bit_count" | "ballot_inclusive_scan" | "ballot_exclusive_scan", []) => {
                "popcount"
            }
            ("ballot_find_lsb", []) => "ctz",
            ("ballot_find_msb", []) => "clz",
            _ => return None,
        };
        let bits = [self.extract(operands, 0, Scalar::LONG), self.lane_mask(order)];
        let bits = self.apply("arith.andi", &bits);
        let count = self.built_in(function, &[vec![bits]], vec![true], vec![(Scalar::LONG, 1)]);
        let (count, last) = (self.reinterpret(count[0], Scalar::WORD), self.word(63));
        Some(if function == "clz" { self.apply("arith.subi", &[last, count]) } else { count })
    }

    fn ballot_bit(&mut self, ballot: &[Id], index: Id) -> Id {
        let (whole, last) = (self.extract(ballot, 0, Scalar::LONG), self.word(63));
        let index = self.apply("arith.andi", &[index, last]);
        let index = self.reinterpret(index, Scalar::LONG);
        let shifted = self.apply("arith.shrui", &[whole, index]);
        let (low, one) = (self.reinterpret(shifted, Scalar::WORD), self.word(1));
        self.apply("arith.andi", &[low, one])
    }

    /// The lanes of the largest sub-group that compare like this with the work-item's, or all.
    fn lane_mask(&mut self, order: Option<Compare>) -> Id {
        let [one, ones, bits] = [1, u64::MAX, 64].map(|it| self.body.constant(Scalar::LONG, it));
        let sizes = [self.max_sub_group_size(), self.ask(Group::Lane)];
        let [size, lane] = sizes.map(|word| self.reinterpret(word, Scalar::LONG));
        let spare = self.apply("arith.subi", &[bits, size]);
        let all = self.apply("arith.shrui", &[ones, spare]);
        let own = self.apply("arith.shli", &[one, lane]);
        let below = self.apply("arith.subi", &[own, one]);
        let through = self.apply("arith.ori", &[own, below]);
        match order {
            Some(Compare::Ult) => below,
            Some(Compare::Ule) => through,
            Some(Compare::Uge) => self.apply("arith.xori", &[all, below]),
            Some(Compare::Ugt) => self.apply("arith.xori", &[all, through]),
            Some(_) => own,
            None => all,
        }
    }
}

/// Every function works on the active work-items, so the non-uniform ones are no others.
fn split_span(name: &str) -> Option<(Span, &str)> {
    let of_work_group = name.strip_prefix("work_group_").map(|rest| (Span::WorkGroup, rest));
    of_work_group.or_else(|| {
        Some((Span::SubGroup, name.strip_prefix("sub_group_")?.trim_start_matches("non_uniform_")))
    })
}
