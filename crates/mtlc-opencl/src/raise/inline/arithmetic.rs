//! Arithmetic, comparisons and conversions, lane by lane.

use mtlc_ir::{Compare, Result};

use super::{Inliner, Insertion, Lanes};
use crate::raise::{
    flat::{Action, Definition, Id},
    llvm::Scalar,
};

/// The opcodes that are one op of MLIR.
const OPS: [(&str, &str); 28] = [
    ("add", "arith.addi"),
    ("sub", "arith.subi"),
    ("mul", "arith.muli"),
    ("udiv", "arith.divui"),
    ("sdiv", "arith.divsi"),
    ("urem", "arith.remui"),
    ("srem", "arith.remsi"),
    ("shl", "arith.shli"),
    ("lshr", "arith.shrui"),
    ("ashr", "arith.shrsi"),
    ("and", "arith.andi"),
    ("or", "arith.ori"),
    ("xor", "arith.xori"),
    ("fadd", "arith.addf"),
    ("fsub", "arith.subf"),
    ("fmul", "arith.mulf"),
    ("fdiv", "arith.divf"),
    ("frem", "arith.remf"),
    ("fneg", "arith.negf"),
    ("trunc", "arith.trunci"),
    ("zext", "arith.extui"),
    ("sext", "arith.extsi"),
    ("fptrunc", "arith.truncf"),
    ("fpext", "arith.extf"),
    ("fptoui", "arith.fptoui"),
    ("fptosi", "arith.fptosi"),
    ("uitofp", "arith.uitofp"),
    ("sitofp", "arith.sitofp"),
];

impl Inliner<'_> {
    pub(super) fn arithmetic(&mut self, opcode: &str, operands: &[Lanes]) -> Result<Lanes> {
        Ok(match (opcode, operands) {
            ("freeze", [value]) => value.clone(),
            ("select", [_, then, _]) => self.lanewise(Action::Select, operands, then),
            ("extractelement", [vector, index]) => {
                let lanes = vector.iter().enumerate().skip(1);
                vec![lanes.fold(vector[0], |other, (number, &lane)| {
                    self.if_index_is(index[0], number, lane, other)
                })]
            }
            ("insertelement", [vector, new, index]) => {
                let (index, lane) = (index[0], new[0]);
                let choose = |(number, &old)| self.if_index_is(index, number, lane, old);
                let after: Lanes = vector.iter().enumerate().map(choose).collect();
                let insertion =
                    Insertion { before: vector.clone(), index, lane, after: after.clone() };
                self.last_insertion = self.body.bits(index).is_none().then_some(insertion);
                after
            }
            ("shufflevector", [first, second, mask]) => {
                let lanes = [&first[..], second].concat();
                let undefined = self.body.define(self.body.ty(first[0]), Definition::Undefined);
                let lane =
                    |&index| self.body.bits(index).map_or(undefined, |at| lanes[at as usize]);
                mask.iter().map(lane).collect()
            }
            _ => self.lanewise(Action::Plain(self.op_of(opcode)?), operands, &operands[0]),
        })
    }

    /// One step for each lane of `like`, with its type. A scalar operand serves all lanes.
    pub(super) fn lanewise(&mut self, action: Action, operands: &[Lanes], like: &[Id]) -> Lanes {
        let lane = |(number, &like): (usize, &Id)| {
            let operands: Vec<Id> = operands.iter().map(|all| all[number % all.len()]).collect();
            self.compute(action.clone(), &operands, self.body.ty(like))
        };
        like.iter().enumerate().map(lane).collect()
    }

    pub(super) fn comparison(&mut self, predicate: &str, lhs: &[Id], rhs: &[Id]) -> Result<Lanes> {
        let action = if matches!(self.body.ty(lhs[0]), Scalar::Int(_) | Scalar::Pointer(_)) {
            Compare::named(predicate).map(Action::Compare)
        } else {
            // Without `false` and `true`.
            let mut known = Compare::OF_FLOATS[1..15].iter().copied();
            known.find(|&name| name == predicate).map(Action::CompareFloats)
        };
        let action = action.ok_or_else(|| self.foreign(predicate))?;
        let lane = |(&lhs, &rhs)| self.compute(action.clone(), &[lhs, rhs], Scalar::BOOL);
        Ok(lhs.iter().zip(rhs).map(lane).collect())
    }

    pub(super) fn cast(
        &mut self,
        opcode: &str,
        lanes: &[Id],
        (to, count): (Scalar, usize),
    ) -> Result<Lanes> {
        let from = self.body.ty(lanes[0]);
        Ok(match opcode {
            "addrspacecast" if self.body.bits(lanes[0]) == Some(0) => {
                vec![self.body.constant(to, 0)]
            }
            "ptrtoint" | "inttoptr" => {
                let address = self.reinterpret(lanes[0], Scalar::LONG);
                vec![self.reinterpret(address, to)]
            }
            "bitcast" if count == lanes.len() => {
                lanes.iter().map(|&lane| self.reinterpret(lane, to)).collect()
            }
            "bitcast" if from.bits().min(to.bits()) >= 8 => {
                (0..count as u64).map(|lane| self.extract(lanes, lane * to.size(), to)).collect()
            }
            _ => {
                let action = Action::Plain(self.op_of(opcode)?);
                lanes.iter().map(|&lane| self.compute(action.clone(), &[lane], to)).collect()
            }
        })
    }

    fn op_of(&self, opcode: &str) -> Result<&'static str> {
        let found = OPS.iter().find(|(name, _)| *name == opcode);
        found.map(|&(_, op)| op).ok_or_else(|| self.foreign(opcode))
    }

    fn if_index_is(&mut self, index: Id, number: usize, then: Id, otherwise: Id) -> Id {
        if let Some(index) = self.body.bits(index) {
            return if index == number as u64 { then } else { otherwise };
        }
        let number = self.body.constant(self.body.ty(index), number as u64);
        let matches = self.compare(Compare::Eq, index, number);
        self.select(matches, then, otherwise)
    }
}
