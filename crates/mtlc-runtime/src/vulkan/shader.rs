//! What a SPIR-V module needs of a GPU and of its caller.

use std::{collections::HashMap, ffi::CString, fmt};

use rspirv::{
    dr::{self, Instruction, Operand},
    spirv::{Capability, Decoration, Op, StorageClass, Word},
};

/// A module with one entry point.
pub struct Shader {
    pub version: (u8, u8),
    pub entry_point: CString,
    pub capabilities: Vec<Capability>,
    pub matrices: Vec<Matrix>,
    pub bindings: Vec<Binding>,
}

/// A buffer that a module declares.
pub struct Binding {
    pub set: u32,
    pub number: u32,
    /// Otherwise it is a storage buffer.
    pub is_uniform: bool,
}

/// The type of a cooperative matrix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Matrix {
    /// A `CooperativeMatrixUse`.
    pub role: u32,
    pub component: Component,
    pub rows: u32,
    pub columns: u32,
}

/// The type of a matrix's elements, with its width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Component {
    Float(u32),
    Integer(u32),
}

impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x", self.rows, self.columns)?;
        match self.component {
            Component::Float(width) => write!(f, "f{width}"),
            Component::Integer(width) => write!(f, "i{width}"),
        }
    }
}

impl Shader {
    /// The error says what is wrong with `module`.
    pub fn read(module: &dr::Module) -> Result<Self, String> {
        let [entry_point] = &module.entry_points[..] else {
            return Err(format!("it has {} entry points", module.entry_points.len()));
        };
        let Some(Operand::LiteralString(name)) = entry_point.operands.get(2) else {
            return Err("its entry point has no name".into());
        };
        let capability = |instruction: &Instruction| match instruction.operands[..] {
            [Operand::Capability(capability)] => Some(capability),
            _ => None,
        };
        let globals = Globals::of(module);
        let with = |opcode: Op| {
            module.types_global_values.iter().filter(move |global| global.class.opcode == opcode)
        };
        let matrices: Option<_> =
            with(Op::TypeCooperativeMatrixKHR).map(|ty| globals.matrix(ty)).collect();
        Ok(Self {
            version: module.header.as_ref().ok_or("it has no header")?.version(),
            entry_point: CString::new(name.as_str()).map_err(|error| error.to_string())?,
            capabilities: module.capabilities.iter().filter_map(capability).collect(),
            matrices: matrices.ok_or("the shape of a cooperative matrix is not constant")?,
            bindings: with(Op::Variable).filter_map(|variable| globals.binding(variable)).collect(),
        })
    }
}

/// The types, constants and variables of a module, and their decorations.
struct Globals<'a> {
    definitions: HashMap<Word, &'a Instruction>,
    decorations: HashMap<(Word, Decoration), &'a [Operand]>,
}

impl<'a> Globals<'a> {
    fn of(module: &'a dr::Module) -> Self {
        let definition = |global: &'a Instruction| Some((global.result_id?, global));
        let decoration = |annotation: &'a Instruction| match &annotation.operands[..] {
            [Operand::IdRef(id), Operand::Decoration(decoration), rest @ ..] => {
                Some(((*id, *decoration), rest))
            }
            _ => None,
        };
        Self {
            definitions: module.types_global_values.iter().filter_map(definition).collect(),
            decorations: module.annotations.iter().filter_map(decoration).collect(),
        }
    }

    fn binding(&self, variable: &Instruction) -> Option<Binding> {
        let number =
            |decoration| literal(self.decorations.get(&(variable.result_id?, decoration))?);
        let block = self.definitions.get(&variable.result_type?)?.operands.get(1)?.id_ref_any()?;
        Some(Binding {
            set: number(Decoration::DescriptorSet)?,
            number: number(Decoration::Binding)?,
            // Before SPIR-V 1.3, a storage buffer was `Uniform` too, with `BufferBlock`.
            is_uniform: variable.operands.first()? == &Operand::StorageClass(StorageClass::Uniform)
                && self.decorations.contains_key(&(block, Decoration::Block)),
        })
    }

    fn matrix(&self, ty: &Instruction) -> Option<Matrix> {
        let operand = |index: usize| self.definitions.get(&ty.operands.get(index)?.id_ref_any()?);
        let number = |index| literal(&operand(index)?.operands);
        let component = match operand(0)?.class.opcode {
            Op::TypeFloat => Component::Float(number(0)?),
            _ => Component::Integer(number(0)?),
        };
        Some(Matrix { component, rows: number(2)?, columns: number(3)?, role: number(4)? })
    }
}

fn literal(operands: &[Operand]) -> Option<u32> {
    match operands.first()? {
        Operand::LiteralBit32(number) => Some(*number),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rspirv::spirv::{CooperativeMatrixUse, ExecutionModel, Scope};

    use super::*;

    #[test]
    fn a_cooperative_matrix_has_its_shape_and_role() {
        let mut builder = dr::Builder::new();
        let (word, half) = (builder.type_int(32, 0), builder.type_float(16, None));
        let role = CooperativeMatrixUse::MatrixBKHR as u32;
        let [scope, rows, columns, role_id] = [Scope::Subgroup as u32, 16, 8, role]
            .map(|number| builder.constant_bit32(word, number));
        builder.type_cooperative_matrix_khr(half, scope, rows, columns, role_id);
        let function = builder.id();
        builder.entry_point(ExecutionModel::GLCompute, function, "k", []);

        let [matrix] = Shader::read(&builder.module()).unwrap().matrices[..] else { panic!() };
        assert_eq!((matrix.to_string(), matrix.role), ("16x8xf16".into(), role));
    }
}
