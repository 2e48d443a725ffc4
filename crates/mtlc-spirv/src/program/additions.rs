//! Adding types, constants, variables and code to a module.

use rspirv::{
    dr::{Instruction, Operand},
    spirv::{BuiltIn, Capability, Decoration, Op, StorageClass, Word},
};

use super::{
    Program,
    instructions::{copy_as, id, statement},
    numeric::{Kind, Numeric, scalar_constant},
};

impl Program {
    /// Declares a capability, and the extension that brings it.
    pub fn require(&mut self, capability: Capability, extension: Option<&str>) {
        let add = |list: &mut Vec<Instruction>, new| {
            list.extend(Some(new).filter(|it| !list.contains(it)))
        };
        add(&mut self.module.capabilities, statement(Op::Capability, [capability.into()]));
        if let Some(extension) = extension {
            add(&mut self.module.extensions, statement(Op::Extension, [extension.into()]));
        }
    }

    /// Finds or imports a set of extended instructions.
    pub fn import(&mut self, set: &str) -> Word {
        let mut imports = self.module.ext_inst_imports.iter();
        let found = imports.find(|import| import.operands[0].unwrap_literal_string() == set);
        found.and_then(|import| import.result_id).unwrap_or_else(|| {
            let id = self.new_id(None);
            let import = Instruction::new(Op::ExtInstImport, None, Some(id), vec![set.into()]);
            self.module.ext_inst_imports.push(import);
            id
        })
    }

    /// The name of a file, for an `OpLine`.
    pub fn add_string(&mut self, text: &str) -> Word {
        let id = self.new_id(None);
        let string = Instruction::new(Op::String, None, Some(id), vec![text.into()]);
        self.module.debug_string_source.push(string);
        id
    }

    /// An unused id, for a value of type `ty` or for a type.
    pub fn new_id(&mut self, ty: Option<Word>) -> Word {
        let header = self.module.header.as_mut().expect("a parsed module has a header");
        let id = header.bound;
        header.bound += 1;
        self.types.extend(ty.map(|ty| (id, ty)));
        id
    }

    /// Finds or adds a type or constant.
    pub fn intern(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let key = (op, ty, operands);
        let is_it = |global: &&Instruction| {
            global.class.opcode == op && global.result_type == ty && global.operands == key.2
        };
        let known = self.interned.get(&key).and_then(|&known| self.global(known)).filter(is_it);
        let search = || self.module.types_global_values.iter().find(is_it);
        let found = if op == Op::Constant { known } else { known.or_else(search) };
        let found = found.and_then(|global| global.result_id);
        let found = found.unwrap_or_else(|| self.add_global(op, ty, key.2.clone()));
        self.interned.insert(key, found);
        found
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.intern(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub fn add_variable(&mut self, class: StorageClass, pointee: Word) -> Word {
        let ty = self.pointer_type(class, pointee);
        self.add_global(Op::Variable, Some(ty), vec![class.into()])
    }

    /// Finds the variable that is `builtin`, or declares one of so many unsigned words.
    pub fn input(&mut self, builtin: BuiltIn, lanes: u32) -> Word {
        let declared = self.builtins(builtin).next();
        declared.unwrap_or_else(|| {
            let ty = self.type_id(Numeric::U32.with_lanes(lanes));
            let variable = self.add_variable(StorageClass::Input, ty);
            let operands = [Operand::IdRef(variable), Decoration::BuiltIn.into(), builtin.into()];
            self.module.annotations.push(statement(Op::Decorate, operands));
            variable
        })
    }

    /// Gives `instruction` a new result, and returns the copy of that which defines the old one.
    pub fn copy_result(&mut self, instruction: &mut Instruction) -> Instruction {
        let new = self.new_id(instruction.result_type);
        Instruction { result_id: instruction.result_id.replace(new), ..copy_as(instruction, new) }
    }

    /// A variable of each thread, with a name that is unique in the MSL.
    pub fn add_private(&mut self, ty: Numeric, hint: &str) -> Word {
        let ty = self.type_id(ty);
        let variable = self.add_variable(StorageClass::Private, ty);
        self.set_name(variable, &format!("{hint}_{variable}"));
        self.add_to_interface(variable);
        variable
    }

    /// Lists `variable` in the only entry point. SPIRV-Cross overlooks one that should be there.
    pub fn add_to_interface(&mut self, variable: Word) {
        let interface = &mut self.module.entry_points[0].operands;
        if !interface.contains(&Operand::IdRef(variable)) {
            interface.push(Operand::IdRef(variable));
        }
    }

    /// Lists a variable that is no input, which SPIR-V wants from 1.4 on and forbids before.
    pub fn list_if_needed(&mut self, variable: Word) {
        if self.module.header.as_ref().is_some_and(|header| header.version() >= (1, 4)) {
            self.add_to_interface(variable);
        }
    }

    /// Makes `code` the first that the only entry point runs.
    pub fn prepend(&mut self, code: Vec<Instruction>) {
        let entry = Some(id(&self.module.entry_points[0], 1));
        let function = self.module.functions.iter_mut().find(|each| each.def_id() == entry);
        let first = &mut function.expect("an entry point is a function").blocks[0].instructions;
        let start = first.iter().take_while(|each| each.class.opcode == Op::Variable).count();
        first.splice(start..start, code);
    }

    pub fn add_global(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.new_id(ty);
        self.globals.insert(id, self.module.types_global_values.len());
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    pub fn type_id(&mut self, ty: Numeric) -> Word {
        let (op, operands) = match ty.kind {
            _ if ty.lanes > 1 => {
                let element = self.type_id(ty.with_lanes(1));
                (Op::TypeVector, vec![Operand::IdRef(element), ty.lanes.into()])
            }
            Kind::Bool => (Op::TypeBool, Vec::new()),
            Kind::Unsigned => (Op::TypeInt, vec![ty.width.into(), 0u32.into()]),
            Kind::Signed => (Op::TypeInt, vec![ty.width.into(), 1u32.into()]),
            Kind::Float => (Op::TypeFloat, vec![ty.width.into()]),
        };
        self.intern(op, None, operands)
    }

    /// A constant with `bits` in every lane.
    pub fn constant(&mut self, ty: Numeric, bits: u64) -> Word {
        let (op, operands) = if ty.lanes > 1 {
            let lane = self.constant(ty.with_lanes(1), bits);
            (Op::ConstantComposite, vec![Operand::IdRef(lane); ty.lanes as usize])
        } else {
            scalar_constant(ty, bits)
        };
        let ty = self.type_id(ty);
        self.intern(op, Some(ty), operands)
    }
}
