//! What a SPIR-V module needs of a GPU and of its caller.

use std::{ffi::CString, fmt};

use mtlc_spirv::program::{Program, id};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Capability, Decoration, Op, Word},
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
    /// The error says what is wrong with `program`.
    pub fn read(program: &Program) -> Result<Self, String> {
        let module = &program.module;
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
        let matrices = program.globals(Op::TypeCooperativeMatrixKHR);
        let matrices: Option<_> = matrices.map(|ty| matrix(program, ty)).collect();
        Ok(Self {
            version: module.header.as_ref().ok_or("it has no header")?.version(),
            entry_point: CString::new(name.as_str()).map_err(|error| error.to_string())?,
            capabilities: module.capabilities.iter().filter_map(capability).collect(),
            matrices: matrices.ok_or("the shape of a cooperative matrix is not constant")?,
            bindings: program.buffers().filter_map(|variable| binding(program, variable)).collect(),
        })
    }
}

fn binding(program: &Program, variable: Word) -> Option<Binding> {
    Some(Binding {
        set: program.number(variable, Decoration::DescriptorSet)?,
        number: program.number(variable, Decoration::Binding)?,
        is_uniform: program.is_uniform(variable),
    })
}

fn matrix(program: &Program, ty: &Instruction) -> Option<Matrix> {
    let number = |index| program.bits(id(ty, index)).map(|bits| bits as u32);
    let element = program.global(id(ty, 0))?;
    let component = match (element.class.opcode, element.operands.first()?) {
        (Op::TypeFloat, &Operand::LiteralBit32(width)) => Component::Float(width),
        (Op::TypeInt, &Operand::LiteralBit32(width)) => Component::Integer(width),
        _ => return None,
    };
    Some(Matrix { component, rows: number(2)?, columns: number(3)?, role: number(4)? })
}

#[cfg(test)]
mod tests {
    use rspirv::{
        binary::Assemble,
        dr,
        spirv::{CooperativeMatrixUse, ExecutionModel, Scope},
    };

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

        let program = Program::parse(&builder.module().assemble()).unwrap();
        let [matrix] = Shader::read(&program).unwrap().matrices[..] else { panic!() };
        assert_eq!((matrix.to_string(), matrix.role), ("16x8xf16".into(), role));
    }
}
