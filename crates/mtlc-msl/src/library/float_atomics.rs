//! Float atomics that Metal lacks, as loops over `atomic_uint`.
//!
//! Metal has no float minimum or maximum, and has the others only in device memory from MSL 3.0.

use mtlc_format::target::{MathMode, MslVersion, Target};
use mtlc_spirv::program::Program;
use rspirv::{grammar::INSTRUCTION_TABLE, spirv::Op};

/// The operations: what SPIRV-Cross calls for each, whether Metal can have it, and its stand-in.
const OPERATIONS: [(&str, bool, &str); 6] = [
    ("atomic_fetch_and_explicit", false, "Min"),
    ("atomic_fetch_or_explicit", false, "Max"),
    ("atomic_fetch_add_explicit", true, "Add"),
    ("atomic_exchange_explicit", true, "Exchange"),
    ("atomic_load_explicit", true, "Load"),
    ("atomic_store_explicit", true, "Store"),
];

/// Disguises minimum and maximum, which SPIRV-Cross drops, as bitwise operations. It prints those
/// for any type, and no valid module has them on floats.
pub(super) fn mark(program: &mut Program) {
    for instruction in program.module.all_inst_iter_mut() {
        match instruction.class.opcode {
            Op::AtomicFMinEXT => instruction.class = INSTRUCTION_TABLE.get(Op::AtomicAnd),
            Op::AtomicFMaxEXT => instruction.class = INSTRUCTION_TABLE.get(Op::AtomicOr),
            _ => {}
        }
    }
}

/// Redirects the calls that the target lacks, and returns the helpers that they now need.
pub(super) fn expand(mut code: String, target: &Target) -> (String, Vec<String>) {
    let mut helpers = Vec::new();
    if !code.contains(" atomic_float*)") {
        return (code, helpers);
    }
    for (function, can_be_native, operation) in OPERATIONS {
        for space in ["device", "threadgroup"] {
            if can_be_native && space == "device" && target.msl_version >= MslVersion::V3_0 {
                continue;
            }
            for qualifier in ["", "volatile ", "coherent "] {
                let call = format!("{function}(({qualifier}{space} atomic_float*)");
                if code.contains(&call) {
                    let ours =
                        format!("spvAtomicFloat{operation}(({qualifier}{space} atomic_uint*)");
                    code = code.replace(&call, &ours);
                    helpers.push(helper(operation, target.math));
                }
            }
        }
    }
    (code, helpers)
}

fn helper(operation: &str, math: MathMode) -> String {
    let namespace = if math == MathMode::Strict { "precise::" } else { "" };
    let update = |value: &str| {
        format!(
            "uint old = atomic_load_explicit(object, memory_order_relaxed);\n    \
             while (!atomic_compare_exchange_weak_explicit(object, &old, as_type<uint>({value}), \
             memory_order_relaxed, memory_order_relaxed))\n    {{\n    }}\n    \
             return as_type<float>(old);"
        )
    };
    let body =
        match operation {
            "Min" => update(&format!("{namespace}fmin(as_type<float>(old), value)")),
            "Max" => update(&format!("{namespace}fmax(as_type<float>(old), value)")),
            "Add" => update("as_type<float>(old) + value"),
            "Exchange" => "return as_type<float>(atomic_exchange_explicit(object, \
                       as_type<uint>(value), memory_order_relaxed));"
                .to_owned(),
            "Load" => "return as_type<float>(atomic_load_explicit(object, memory_order_relaxed));"
                .to_owned(),
            _ => "atomic_store_explicit(object, as_type<uint>(value), memory_order_relaxed);"
                .to_owned(),
        };
    let result = if operation == "Store" { "void" } else { "float" };
    let value = if operation == "Load" { "" } else { "float value, " };
    format!(
        "template<typename Pointer>\ninline {result} spvAtomicFloat{operation}(Pointer object, \
         {value}memory_order)\n{{\n    {body}\n}}"
    )
}
