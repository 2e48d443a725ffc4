//! Names that are harmless in MSL, whatever the module called its parts.
//!
//! SPIRV-Cross prints `OpName` nearly as it is, keywords included. Here every name gets its id as a
//! suffix, which makes it unique and no keyword, and which tells the library that it is the kernel's.

use std::{collections::HashSet, mem};

use mtlc_spirv::program::{Program, id};
use rspirv::{
    dr::Operand,
    spirv::{Decoration, Op, StorageClass},
};

use crate::names::{is_reserved, to_ascii};

const MAX_HINT_LENGTH: usize = 40;

pub(super) fn mend(program: &mut Program) {
    let entry_function = id(&program.module.entry_points[0], 1);
    let mut named = HashSet::from([entry_function]);
    for mut name in mem::take(&mut program.module.debug_names) {
        let target = id(&name, 0);
        let (suffix, is_wanted) = match name.operands[1] {
            Operand::LiteralBit32(member) => (member, true),
            _ => (target, program.decoration(target, Decoration::BuiltIn).is_none()),
        };
        let Some(Operand::LiteralString(text)) = name.operands.last_mut() else { continue };
        let Some(harmless) = harmless_name(text, suffix).filter(|_| is_wanted) else { continue };
        *text = harmless;
        if name.class.opcode == Op::MemberName || named.insert(target) {
            program.module.debug_names.push(name);
        }
    }

    // SPIRV-Cross would invent names of other forms for these.
    let mut defaults = Vec::new();
    for global in &program.module.types_global_values {
        let hint = match (global.class.opcode, global.operands.first()) {
            (Op::TypeStruct, _) => "Struct",
            (Op::Variable, Some(Operand::StorageClass(class))) => match class {
                StorageClass::StorageBuffer | StorageClass::Uniform => "buffer",
                StorageClass::PushConstant => "constants",
                _ => continue,
            },
            _ => continue,
        };
        defaults.extend(global.result_id.filter(|it| !named.contains(it)).map(|it| (it, hint)));
    }
    for (target, hint) in defaults {
        program.set_name(target, &format!("{hint}_{target}"));
    }
}

/// `HINT_SUFFIX`, or nothing if `name` gives no usable hint.
fn harmless_name(name: &str, suffix: u32) -> Option<String> {
    // glslang appends a function's signature in parentheses.
    let name = name.split('(').next()?;
    let ascii: String = to_ascii(name).take(MAX_HINT_LENGTH).collect();
    let mut words: Vec<&str> = ascii.split('_').filter(|word| !word.is_empty()).collect();
    words.pop_if(|last| *last == suffix.to_string());
    let name = format!("{}_{suffix}", words.join("_"));
    let is_usable = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && !name.starts_with("gl_")
        && !name.starts_with("spv")
        && !is_reserved(&name);
    is_usable.then_some(name)
}
