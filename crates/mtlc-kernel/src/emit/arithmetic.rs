//! Ops that compute one value from others.

use mtlc_interface::FAST_RESULT;
use mtlc_ir::{Attribute, Op, Result, conventions};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Opcode};

use super::{
    Emitter,
    types::{Kind, Scalar},
    writer::Id,
};
use crate::lower::bits::HALVES;

/// An op that is one instruction.
enum Direct {
    Core(Opcode),
    Library(Glsl),
}

/// The comparisons of `arith.cmpi`, by the numbers of their predicates.
const INTEGER_COMPARISONS: [Opcode; 10] = [
    Opcode::IEqual,
    Opcode::INotEqual,
    Opcode::SLessThan,
    Opcode::SLessThanEqual,
    Opcode::SGreaterThan,
    Opcode::SGreaterThanEqual,
    Opcode::ULessThan,
    Opcode::ULessThanEqual,
    Opcode::UGreaterThan,
    Opcode::UGreaterThanEqual,
];

impl Emitter {
    /// Emits an op of the arith or math dialect.
    pub(super) fn arithmetic(&mut self, op: Op) -> Result<Id> {
        let (&[first, ..], &[result]) = (&op.operands()[..], &op.results()[..]) else {
            return Err(super::refuse(op));
        };
        let (from, to) = (Kind::of(op, first.ty())?, Kind::of(op, result.ty())?);
        let operands = self.operands(op)?;
        match op.name() {
            "arith.select" => return Ok(self.select(from, to, &operands)),
            "arith.bitcast" => return Ok(self.bitcast(operands[0], from, to)),
            "arith.extsi" | "arith.index_cast" => {
                return Ok(self.resize(operands[0], from, to, true));
            }
            "arith.extui" | "arith.trunci" | "arith.index_castui" => {
                return Ok(self.resize(operands[0], from, to, false));
            }
            _ => {}
        }
        // Arithmetic on any other type would run in the wider type that holds it.
        if from != from.held() || to != to.held() {
            return Err(not_legal(op));
        }
        let predicate = || op.int("predicate").unwrap_or_default() as usize;
        let direct = match (op.name(), from.scalar) {
            ("arith.cmpi", Scalar::Integer(_)) => Direct::Core(INTEGER_COMPARISONS[predicate()]),
            ("arith.cmpf", _) => {
                return Ok(self.compare_floats(predicate(), to, [operands[0], operands[1]]));
            }
            ("arith.remsi", Scalar::Integer(_)) => {
                // Vulkan leaves `OpSRem` undefined for negative operands.
                let quotient = self.compute(Opcode::SDiv, to, &operands);
                let product = self.compute(Opcode::IMul, to, &[quotient, operands[1]]);
                return Ok(self.compute(Opcode::ISub, to, &[operands[0], product]));
            }
            ("math.ctlz", Scalar::Integer(32)) => {
                let (highest, last) =
                    (self.call(Glsl::FindUMsb, to, &operands), self.constant(to, 31));
                return Ok(self.compute(Opcode::ISub, to, &[last, highest]));
            }
            ("math.cttz", Scalar::Integer(32)) => {
                let (lowest, width) =
                    (self.call(Glsl::FindILsb, to, &operands), self.constant(to, 32));
                return Ok(self.call(Glsl::UMin, to, &[lowest, width]));
            }
            ("math.ctpop", Scalar::Integer(32)) => Direct::Core(Opcode::BitCount),
            (name, Scalar::Bool) => on_booleans(name).ok_or_else(|| not_legal(op))?,
            (name, Scalar::Integer(_)) => on_integers(name).ok_or_else(|| not_legal(op))?,
            (name, Scalar::Float(_)) => on_floats(name).ok_or_else(|| not_legal(op))?,
            (_, Scalar::Matrix(..)) => return Err(not_legal(op)),
        };
        let id = match direct {
            Direct::Core(opcode) => self.compute(opcode, to, &operands),
            Direct::Library(function) => self.call(function, to, &operands),
        };
        if op.has_attr(conventions::FAST) {
            // A fast division is a call too.
            self.writer.library();
            self.writer.name(id, FAST_RESULT);
        }
        Ok(id)
    }

    /// Emits an op of the vector dialect that does not touch memory.
    pub(super) fn rearrange(&mut self, op: Op) -> Result<Vec<Id>> {
        let Some(result) = op.results().first().copied() else { return Err(super::refuse(op)) };
        let (kind, operands) = (Kind::of(op, result.ty())?, self.operands(op)?);
        let position = op.attr("static_position").and_then(Attribute::as_sizes).unwrap_or_default();
        // Position -1 stands for poison.
        let lane = |lane: i64| lane.max(0) as u32;
        Ok(vec![match (op.name(), &position[..]) {
            (HALVES, _) if op.operand(0).ty().integer_width() == Some(32) && kind.size() == 4 => {
                self.compute(Opcode::Bitcast, kind, &operands)
            }
            ("vector.from_elements", _) => {
                self.compute(Opcode::CompositeConstruct, kind, &operands)
            }
            ("vector.broadcast", _) if !op.operand(0).ty().is_vector() => {
                self.splat(kind, operands[0])
            }
            ("vector.extract", &[Some(at)]) => {
                self.compute(Opcode::CompositeExtract, kind, &[operands[0], lane(at)])
            }
            ("vector.extract", [None]) => {
                self.compute(Opcode::VectorExtractDynamic, kind, &operands)
            }
            ("vector.insert", &[Some(at)]) => {
                self.compute(Opcode::CompositeInsert, kind, &[operands[0], operands[1], lane(at)])
            }
            ("vector.to_elements", _) => {
                let lanes = 0..op.results().len() as u32;
                return Ok(lanes
                    .map(|at| self.compute(Opcode::CompositeExtract, kind, &[operands[0], at]))
                    .collect());
            }
            _ => return Err(super::refuse(op)),
        }])
    }

    pub(super) fn call(&mut self, function: Glsl, kind: Kind, arguments: &[Id]) -> Id {
        let ty = self.held_type(kind);
        self.writer.call(function, ty, arguments)
    }

    fn splat(&mut self, kind: Kind, scalar: Id) -> Id {
        self.compute(Opcode::CompositeConstruct, kind, &vec![scalar; kind.lanes as usize])
    }

    fn select(&mut self, condition: Kind, kind: Kind, operands: &[Id]) -> Id {
        let mut operands = operands.to_vec();
        if condition.lanes != kind.lanes {
            operands[0] = self.splat(condition.with_lanes(kind.lanes), operands[0]);
        }
        self.compute(Opcode::Select, kind, &operands)
    }

    /// Uses only the comparisons that are C++ operators, because SPIRV-Cross prints
    /// `OpFOrdNotEqual` as `!=`, which is true of NaN.
    fn compare_floats(&mut self, predicate: usize, kind: Kind, operands: [Id; 2]) -> Id {
        // The opposite of each predicate, in the order of `arith.cmpf`.
        const OPPOSITES: [usize; 16] = [15, 13, 12, 11, 10, 9, 8, 14, 6, 5, 4, 3, 2, 1, 7, 0];
        let opcode = match predicate {
            0 => return self.constant(kind, 0),
            1 => Opcode::FOrdEqual,
            2 => Opcode::FOrdGreaterThan,
            3 => Opcode::FOrdGreaterThanEqual,
            4 => Opcode::FOrdLessThan,
            5 => Opcode::FOrdLessThanEqual,
            6 => {
                let sides = [2, 4].map(|side| self.compare_floats(side, kind, operands));
                return self.compute(Opcode::LogicalOr, kind, &sides);
            }
            13 => Opcode::FUnordNotEqual,
            14 => {
                let first = self.compute(Opcode::IsNan, kind, &operands[..1]);
                if operands[0] == operands[1] {
                    return first;
                }
                let second = self.compute(Opcode::IsNan, kind, &operands[1..]);
                return self.compute(Opcode::LogicalOr, kind, &[first, second]);
            }
            _ => {
                let opposite = self.compare_floats(OPPOSITES[predicate], kind, operands);
                return self.compute(Opcode::LogicalNot, kind, &[opposite]);
            }
        };
        self.compute(opcode, kind, &operands)
    }
}

fn not_legal(op: Op) -> mtlc_ir::Diagnostic {
    let ty = op.operand(0).ty();
    op.unsupported(format!("`{}` on `{ty}` is not supported in a kernel", op.name()))
}

fn on_booleans(name: &str) -> Option<Direct> {
    Some(Direct::Core(match name {
        "arith.andi" => Opcode::LogicalAnd,
        "arith.ori" => Opcode::LogicalOr,
        "arith.xori" => Opcode::LogicalNotEqual,
        _ => return None,
    }))
}

fn on_integers(name: &str) -> Option<Direct> {
    use Direct::{Core, Library};
    Some(match name {
        "arith.addi" => Core(Opcode::IAdd),
        "arith.subi" => Core(Opcode::ISub),
        "arith.muli" => Core(Opcode::IMul),
        "arith.divsi" => Core(Opcode::SDiv),
        "arith.divui" => Core(Opcode::UDiv),
        "arith.remui" => Core(Opcode::UMod),
        "arith.andi" => Core(Opcode::BitwiseAnd),
        "arith.ori" => Core(Opcode::BitwiseOr),
        "arith.xori" => Core(Opcode::BitwiseXor),
        "arith.shli" => Core(Opcode::ShiftLeftLogical),
        "arith.shrsi" => Core(Opcode::ShiftRightArithmetic),
        "arith.shrui" => Core(Opcode::ShiftRightLogical),
        "arith.sitofp" => Core(Opcode::ConvertSToF),
        "arith.uitofp" => Core(Opcode::ConvertUToF),
        "arith.minsi" => Library(Glsl::SMin),
        "arith.maxsi" => Library(Glsl::SMax),
        "arith.minui" => Library(Glsl::UMin),
        "arith.maxui" => Library(Glsl::UMax),
        _ => return None,
    })
}

/// None of these gets `NoContraction`: SPIRV-Cross would call unoptimized functions for them, in
/// which `-0.0 * 1.0` loses its sign. The MSL forbids contraction with a pragma.
fn on_floats(name: &str) -> Option<Direct> {
    use Direct::{Core, Library};
    Some(match name {
        "arith.addf" => Core(Opcode::FAdd),
        "arith.subf" => Core(Opcode::FSub),
        "arith.mulf" => Core(Opcode::FMul),
        "arith.divf" => Core(Opcode::FDiv),
        "arith.negf" => Core(Opcode::FNegate),
        "arith.extf" | "arith.truncf" => Core(Opcode::FConvert),
        "arith.fptosi" => Core(Opcode::ConvertFToS),
        "arith.fptoui" => Core(Opcode::ConvertFToU),
        "arith.minnumf" => Library(Glsl::NMin),
        "arith.maxnumf" => Library(Glsl::NMax),
        "math.fma" => Library(Glsl::Fma),
        "math.absf" => Library(Glsl::FAbs),
        "math.floor" => Library(Glsl::Floor),
        "math.ceil" => Library(Glsl::Ceil),
        "math.trunc" => Library(Glsl::Trunc),
        "math.roundeven" => Library(Glsl::RoundEven),
        "math.sqrt" => Library(Glsl::Sqrt),
        "math.rsqrt" => Library(Glsl::InverseSqrt),
        "math.exp" => Library(Glsl::Exp),
        "math.exp2" => Library(Glsl::Exp2),
        "math.log" => Library(Glsl::Log),
        "math.log2" => Library(Glsl::Log2),
        "math.sin" => Library(Glsl::Sin),
        "math.cos" => Library(Glsl::Cos),
        "math.tan" => Library(Glsl::Tan),
        "math.asin" => Library(Glsl::Asin),
        "math.acos" => Library(Glsl::Acos),
        "math.atan" => Library(Glsl::Atan),
        "math.atan2" => Library(Glsl::Atan2),
        "math.powf" => Library(Glsl::Pow),
        _ => return None,
    })
}
