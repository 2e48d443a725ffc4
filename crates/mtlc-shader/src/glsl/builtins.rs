//! The built-in functions, variables and type names that naga lacks or gets wrong.
//!
//! Each function that a shader uses is declared before it. Most have an empty body, and
//! `intrinsics` replaces their calls by one SPIR-V instruction.

use std::collections::BTreeSet;

use naga::{Binding, BuiltIn, Module};
use rspirv::spirv::{GlslStd450Op, GroupOperation, MemorySemantics, Op, Scope};

use super::{control::defined_functions, tokens::Token};

/// Starts the names that mtlc adds. GLSL reserves those with two underscores.
pub(super) const PREFIX: &str = "mtlc__";

/// Variables that go through naga under the name of one from another stage.
const BORROWED: [(&str, &str, BuiltIn, BuiltIn); 2] = [
    ("gl_SubgroupID", "gl_SampleID", BuiltIn::SampleIndex, BuiltIn::SubgroupId),
    ("gl_NumSubgroups", "gl_VertexIndex", BuiltIn::VertexIndex, BuiltIn::NumSubgroups),
];

const FLOAT: &[&str] = &["float"];
const MATRICES: &[&str] =
    &["mat2", "mat2x3", "mat2x4", "mat3x2", "mat3", "mat3x4", "mat4x2", "mat4x3", "mat4"];
const BITS: &[&str] = &["int", "uint", "bool"];
const NUMBERS: &[&str] = &["int", "uint", "float"];
const ALL: &[&str] = &["int", "uint", "float", "bool"];

/// The 64-bit product of `x` and `y`, as `high` and `low`, from products of 16 bits.
macro_rules! wide_product {
    ($signed:literal) => {
        concat!(
            "$U a = $U(x), b = $U(y), al = a & 65535u, ah = a >> $U(16), bl = b & 65535u, \
             bh = b >> $U(16), m = ah * bl + (al * bl >> $U(16)), n = al * bh + (m & 65535u); \
             low = $T(a * b); high = $T(ah * bh + (m >> $U(16)) + (n >> $U(16))",
            $signed,
            ");"
        )
    };
}

/// What a call becomes.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// A call, of a function with this body.
    Glsl(&'static str),
    /// The operation, then its forms for `uint` and `float` where they differ.
    Atomic(Op, Op, Option<Op>),
    /// A barrier or a fence, and the threads that it concerns.
    Barrier(Op, Scope, MemorySemantics),
    /// The forms for `int`, `uint`, `float` and `bool`.
    Subgroup([Op; 4], Option<GroupOperation>),
    Extended(GlslStd450Op),
}

/// A family of overloads.
pub(super) struct Builtin {
    /// `NAME` stands for the name, `$T` for each scalar and vector of `scalars`, and `$I` and `$U`
    /// for `int` and `uint` with as many lanes. A matrix has `$C` columns and `$R` rows.
    signature: &'static str,
    scalars: &'static [&'static str],
    pub(super) meaning: Meaning,
}

/// The function called `name`, if naga needs help with it.
pub(super) fn find(name: &str) -> Option<Builtin> {
    use Meaning::*;
    let (shared, buffers) = (MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::UNIFORM_MEMORY);
    let barrier = |op, scope, memory| ("void NAME()", &[][..], Barrier(op, scope, memory));
    let fence = |scope, memory| barrier(Op::MemoryBarrier, scope, memory);
    let atomic = |op, unsigned, float: Option<Op>| {
        let scalars = if float.is_some() { NUMBERS } else { &NUMBERS[..2] };
        ("$T NAME($T memory, $T value)", scalars, Atomic(op, unsigned, float))
    };
    let bitwise = |op| atomic(op, op, None);
    let (signature, scalars, meaning): (_, &[&str], _) = match name {
        // naga's own waits for the SIMD group alone.
        "barrier" => barrier(Op::ControlBarrier, Scope::Workgroup, shared | buffers),
        "subgroupBarrier" => barrier(Op::ControlBarrier, Scope::Subgroup, shared | buffers),
        "memoryBarrier" => fence(Scope::Device, shared | buffers),
        "groupMemoryBarrier" | "subgroupMemoryBarrier" => fence(Scope::Workgroup, shared | buffers),
        "memoryBarrierShared" | "subgroupMemoryBarrierShared" => fence(Scope::Workgroup, shared),
        "memoryBarrierBuffer" => fence(Scope::Device, buffers),
        "subgroupMemoryBarrierBuffer" => fence(Scope::Workgroup, buffers),
        "atomicAdd" => atomic(Op::AtomicIAdd, Op::AtomicIAdd, Some(Op::AtomicFAddEXT)),
        "atomicMin" => atomic(Op::AtomicSMin, Op::AtomicUMin, Some(Op::AtomicFMinEXT)),
        "atomicMax" => atomic(Op::AtomicSMax, Op::AtomicUMax, Some(Op::AtomicFMaxEXT)),
        "atomicExchange" => {
            atomic(Op::AtomicExchange, Op::AtomicExchange, Some(Op::AtomicExchange))
        }
        "atomicAnd" => bitwise(Op::AtomicAnd),
        "atomicOr" => bitwise(Op::AtomicOr),
        "atomicXor" => bitwise(Op::AtomicXor),
        "atomicCompSwap" => {
            let (_, scalars, meaning) = bitwise(Op::AtomicCompareExchange);
            ("$T NAME($T memory, $T expected, $T value)", scalars, meaning)
        }
        "modf" => ("$T NAME($T x, out $T whole)", FLOAT, Extended(GlslStd450Op::Modf)),
        "frexp" => ("$T NAME($T x, out $I exponent)", FLOAT, Extended(GlslStd450Op::Frexp)),
        "uaddCarry" => (
            "$T NAME($T x, $T y, out $T carry)",
            &["uint"],
            Glsl("$T sum = x + y; carry = (x & y | (x | y) & ~sum) >> $T(31); return sum;"),
        ),
        "usubBorrow" => (
            "$T NAME($T x, $T y, out $T borrow)",
            &["uint"],
            Glsl("$T rest = x - y; borrow = (~x & y | (~x | y) & rest) >> $T(31); return rest;"),
        ),
        "umulExtended" => {
            ("void NAME($T x, $T y, out $T high, out $T low)", &["uint"], Glsl(wide_product!("")))
        }
        "imulExtended" => (
            "void NAME($T x, $T y, out $T high, out $T low)",
            &["int"],
            Glsl(wide_product!(" - (a >> $U(31)) * b - (b >> $U(31)) * a")),
        ),
        "matrixCompMult" => (
            "$T NAME($T x, $T y)",
            MATRICES,
            Glsl("for (int i = 0; i < $C; i++) x[i] *= y[i]; return x;"),
        ),
        "bitCount" => ("$I NAME($T x)", &NUMBERS[..2], Glsl("return $I(bitCount(x));")),
        // naga's own has rows and columns swapped in its type.
        "outerProduct" => (
            "$T NAME(vec$R column, vec$C row)",
            MATRICES,
            Glsl("$T m; for (int i = 0; i < $C; i++) m[i] = column * row[i]; return m;"),
        ),
        _ => return subgroup_function(name.strip_prefix("subgroup")?),
    };
    Some(Builtin { signature, scalars, meaning })
}

/// Whether the built-in function `name`, if there is one, does more than compute its result.
pub(super) fn has_effect(name: &str) -> bool {
    find(name).is_some_and(|builtin| {
        !matches!(builtin.meaning, Meaning::Glsl(_)) || builtin.signature.contains("out ")
    })
}

fn subgroup_function(name: &str) -> Option<Builtin> {
    use Op::*;
    const SAME: &str = "$T NAME($T value)";
    const INDEXED: &str = "$T NAME($T value, uint lane)";
    let scans = [
        ("Inclusive", GroupOperation::InclusiveScan),
        ("Exclusive", GroupOperation::ExclusiveScan),
        ("", GroupOperation::Reduce),
    ];
    let (prefix, scan) = scans.into_iter().find(|(prefix, _)| name.contains(prefix))?;
    let one = |signature, scalars, op| (signature, scalars, [op; 4], None);
    let fold = |scalars, [int, uint, other]: [Op; 3]| {
        (SAME, scalars, [int, uint, other, other], Some(scan))
    };
    let (signature, scalars, ops, operation) = match name {
        "Elect" => one("bool NAME()", &[][..], GroupNonUniformElect),
        "All" => one("bool NAME(bool value)", &[], GroupNonUniformAll),
        "Any" => one("bool NAME(bool value)", &[], GroupNonUniformAny),
        "AllEqual" => one("bool NAME($T value)", ALL, GroupNonUniformAllEqual),
        "Ballot" => one("uvec4 NAME(bool value)", &[], GroupNonUniformBallot),
        "InverseBallot" => one("bool NAME(uvec4 bits)", &[], GroupNonUniformInverseBallot),
        "BallotBitExtract" => {
            one("bool NAME(uvec4 bits, uint lane)", &[], GroupNonUniformBallotBitExtract)
        }
        "BallotBitCount" | "BallotInclusiveBitCount" | "BallotExclusiveBitCount" => {
            ("uint NAME(uvec4 bits)", &[][..], [GroupNonUniformBallotBitCount; 4], Some(scan))
        }
        "BroadcastFirst" => one(SAME, ALL, GroupNonUniformBroadcastFirst),
        // SPIR-V 1.3 broadcasts from a constant lane only.
        "Broadcast" | "Shuffle" => one(INDEXED, ALL, GroupNonUniformShuffle),
        "ShuffleXor" => one(INDEXED, ALL, GroupNonUniformShuffleXor),
        "ShuffleUp" => one(INDEXED, ALL, GroupNonUniformShuffleUp),
        "ShuffleDown" => one(INDEXED, ALL, GroupNonUniformShuffleDown),
        _ => match name.strip_prefix(prefix)? {
            "Add" => fold(NUMBERS, [GroupNonUniformIAdd, GroupNonUniformIAdd, GroupNonUniformFAdd]),
            "Mul" => fold(NUMBERS, [GroupNonUniformIMul, GroupNonUniformIMul, GroupNonUniformFMul]),
            "Min" => fold(NUMBERS, [GroupNonUniformSMin, GroupNonUniformUMin, GroupNonUniformFMin]),
            "Max" => fold(NUMBERS, [GroupNonUniformSMax, GroupNonUniformUMax, GroupNonUniformFMax]),
            "And" => fold(
                BITS,
                [GroupNonUniformBitwiseAnd, GroupNonUniformBitwiseAnd, GroupNonUniformLogicalAnd],
            ),
            "Or" => fold(
                BITS,
                [GroupNonUniformBitwiseOr, GroupNonUniformBitwiseOr, GroupNonUniformLogicalOr],
            ),
            "Xor" => fold(
                BITS,
                [GroupNonUniformBitwiseXor, GroupNonUniformBitwiseXor, GroupNonUniformLogicalXor],
            ),
            _ => return None,
        },
    };
    Some(Builtin { signature, scalars, meaning: Meaning::Subgroup(ops, operation) })
}

impl Builtin {
    /// GLSL that defines each overload.
    fn definitions(&self, name: &str) -> String {
        let is_atomic = matches!(self.meaning, Meaning::Atomic(..));
        // naga finds `atomicAdd(a_uint, 1)` ambiguous, so the conversions are overloads.
        let signed = self.signature.replace("uint lane", "int lane");
        let mut signatures = BTreeSet::from([self.signature.to_owned(), signed]);
        if is_atomic && self.scalars == NUMBERS {
            signatures.extend(
                ["int", "uint"]
                    .map(|ty| self.signature.replace("$T value", &format!("{ty} value"))),
            );
        }
        let mut overloads = BTreeSet::new();
        for signature in signatures {
            let result = signature.split(' ').next().unwrap_or_default();
            let body = match self.meaning {
                Meaning::Glsl(body) => body.to_owned(),
                _ if result == "void" => String::new(),
                _ => format!("return {result}(0);"),
            };
            let text = format!("{} {{ {body} }}\n", signature.replace("NAME", name));
            for scalar in self.scalars.iter().chain(self.scalars.is_empty().then_some(&"int")) {
                let columns = scalar.strip_prefix("mat").map(|shape| &shape[..1]);
                for lanes in 1..=if is_atomic || columns.is_some() { 1 } else { 4 } {
                    let types = [("$T", *scalar), ("$I", "int"), ("$U", "uint")];
                    let rows = &scalar[scalar.len() - 1..];
                    let text = text.replace("$C", columns.unwrap_or_default()).replace("$R", rows);
                    let fill = |text: String, (key, ty)| text.replace(key, &vector(ty, lanes));
                    overloads.insert(types.into_iter().fold(text, fill));
                }
            }
        }
        overloads.into_iter().collect()
    }
}

/// Overloads of `min`, `max` or `clamp` for calls such as `min(a_uint, 1)`, which naga finds
/// ambiguous.
fn mixed_signs(name: &str) -> String {
    let count = if name == "clamp" { 3 } else { 2 };
    let mut text = String::new();
    for lanes in 1..=4 {
        for signs in 1..(1 << count) - 1 {
            let scalar = |index: usize| if signs >> index & 1 == 1 { "int" } else { "uint" };
            if lanes > 1 && scalar(0) == "int" {
                continue;
            }
            let (ty, first) = (vector("uint", lanes), vector(scalar(0), lanes));
            let parameters: String = (1..count).map(|i| format!(", {} x{i}", scalar(i))).collect();
            let arguments: String = (1..count).map(|i| format!(", {ty}(x{i})")).collect();
            text += &format!(
                "{ty} {name}({first} x{parameters}) {{ return {name}({ty}(x){arguments}); }}\n"
            );
        }
    }
    text
}

/// The overloads of `mix` that naga lacks.
fn mix_of_bools() -> String {
    let overload = |lanes| {
        let (ty, number) = (vector("bool", lanes), vector("uint", lanes));
        format!(
            "{ty} mix({ty} x, {ty} y, {ty} a) {{ return {ty}(mix({number}(x), {number}(y), a)); }}\n"
        )
    };
    (1..=4).map(overload).collect()
}

fn vector(scalar: &str, lanes: u32) -> String {
    match (scalar, lanes) {
        (_, 1) => scalar.to_owned(),
        ("float", _) => format!("vec{lanes}"),
        _ => format!("{}vec{lanes}", &scalar[..1]),
    }
}

/// The usual name of a type such as `float32_t` or `u32vec2`.
fn usual_name(ty: &str) -> Option<String> {
    if let Some(scalar) = ty.strip_suffix("32_t").filter(|scalar| NUMBERS.contains(scalar)) {
        return Some(scalar.to_owned());
    }
    let (kind, lanes) = ty.split_once("32vec")?;
    let scalar = NUMBERS.iter().find(|scalar| scalar[..1] == *kind)?;
    Some(vector(scalar, lanes.parse().ok().filter(|lanes| (2..=4).contains(lanes))?))
}

/// Defines the functions that `tokens` call. Returns the variables for [`return_borrowed`].
pub(super) fn declare(tokens: &mut Vec<Token>) -> Vec<(BuiltIn, BuiltIn)> {
    let own = defined_functions(tokens);
    let (mut prelude, mut declared, mut borrowed) = (String::new(), BTreeSet::new(), Vec::new());
    for index in 0..tokens.len() {
        let is_called = tokens.get(index + 1).is_some_and(|next| *next == "(");
        let text = &mut tokens[index].text;
        if let Some(ty) = usual_name(text) {
            *text = ty;
        } else if let Some(&(_, name, from, to)) = BORROWED.iter().find(|entry| entry.0 == text) {
            name.clone_into(text);
            borrowed.push((from, to));
        } else if is_called
            && !own.contains_key(text)
            && let Some(builtin) = find(text)
        {
            text.insert_str(0, PREFIX);
            if declared.insert(text.clone()) {
                prelude += &builtin.definitions(text);
            }
        } else if is_called
            && !own.contains_key(text)
            && ["min", "max", "clamp", "mix"].contains(&&**text)
            && declared.insert(text.clone())
        {
            prelude += &if text == "mix" { mix_of_bools() } else { mixed_signs(text) };
        }
    }
    tokens.insert(0, Token { text: prelude, place: None });
    borrowed
}

/// Gives the variables that were borrowed their real meanings.
pub(super) fn return_borrowed(module: &mut Module, borrowed: &[(BuiltIn, BuiltIn)]) {
    for argument in module.entry_points.iter_mut().flat_map(|entry| &mut entry.function.arguments) {
        if let Some(Binding::BuiltIn(builtin)) = &mut argument.binding {
            *builtin = borrowed.iter().find(|(from, _)| from == builtin).map_or(*builtin, |b| b.1);
        }
    }
}
