//! A SPIR-V module of one function under construction, with each type and constant declared once.

use std::collections::HashMap;

use rspirv::{
    binary::Assemble,
    dr::{Block, Function, Instruction, Module, ModuleHeader, Operand},
    spirv::{
        AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl,
        GlslStd450Op, MemoryModel, Op as Opcode, StorageClass, Word,
    },
};

/// The id of a SPIR-V value, type or block.
pub(super) type Id = Word;

#[derive(Default)]
pub(super) struct Writer {
    module: Module,
    next_id: Id,
    declared: HashMap<(Opcode, Option<Id>, Vec<Word>), Id>,
    /// They must come first in the function.
    local_variables: Vec<Instruction>,
    blocks: Vec<Block>,
    globals: Vec<(Id, StorageClass)>,
    needs_1_4: bool,
    imports: Vec<(&'static str, Id)>,
}

impl Writer {
    /// A module whose function has one empty block.
    pub fn new() -> Self {
        let mut writer = Self { next_id: 1, ..Self::default() };
        writer.require(Capability::Shader);
        let entry = writer.id();
        writer.begin_block(entry);
        writer
    }

    pub fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    /// No id so far is as large.
    pub fn next_id(&self) -> Id {
        self.next_id
    }

    /// Declares a capability, and the extension that brings it.
    pub fn require(&mut self, capability: Capability) {
        if self.has(capability) {
            return;
        }
        self.module.capabilities.push(statement(Opcode::Capability, vec![capability.into()]));
        let extension = match capability {
            Capability::StorageBuffer8BitAccess => "SPV_KHR_8bit_storage",
            Capability::VulkanMemoryModel => "SPV_KHR_vulkan_memory_model",
            Capability::CooperativeMatrixKHR => {
                self.require(Capability::VulkanMemoryModel);
                "SPV_KHR_cooperative_matrix"
            }
            Capability::AtomicFloat32AddEXT => "SPV_EXT_shader_atomic_float_add",
            _ => return,
        };
        self.module.extensions.push(statement(Opcode::Extension, vec![extension.into()]));
    }

    /// Makes the module one of SPIR-V 1.4, and not 1.3.
    pub fn require_1_4(&mut self) {
        self.needs_1_4 = true;
    }

    /// The id of GLSL.std.450.
    pub fn library(&mut self) -> Id {
        self.import("GLSL.std.450")
    }

    /// The id of a set of extended instructions.
    pub fn import(&mut self, name: &'static str) -> Id {
        if let Some(&(_, set)) = self.imports.iter().find(|(known, _)| *known == name) {
            return set;
        }
        let set = self.id();
        self.imports.push((name, set));
        set
    }

    /// The type or constant with these operands, and whether this call declared it.
    pub fn declare_once(
        &mut self,
        opcode: Opcode,
        ty: Option<Id>,
        operands: &[Word],
    ) -> (Id, bool) {
        let key = (opcode, ty, operands.to_vec());
        if let Some(&id) = self.declared.get(&key) {
            return (id, false);
        }
        let id = self.declare_distinct(opcode, ty, operands);
        self.declared.insert(key, id);
        (id, true)
    }

    /// The type or constant with these operands.
    pub fn declare(&mut self, opcode: Opcode, ty: Option<Id>, operands: &[Word]) -> Id {
        self.declare_once(opcode, ty, operands).0
    }

    /// A new declaration, even if an equal one exists.
    pub fn declare_distinct(&mut self, opcode: Opcode, ty: Option<Id>, operands: &[Word]) -> Id {
        let id = self.id();
        self.module.types_global_values.push(instruction(opcode, ty, Some(id), operands));
        id
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.declare(Opcode::TypePointer, None, &[class as Word, pointee])
    }

    pub fn variable(&mut self, class: StorageClass, pointee: Id, initializer: Option<Id>) -> Id {
        let ty = Some(self.pointer_type(class, pointee));
        let operands: Vec<Word> = [class as Word].into_iter().chain(initializer).collect();
        if class == StorageClass::Function {
            let id = self.id();
            self.local_variables.push(instruction(Opcode::Variable, ty, Some(id), &operands));
            return id;
        }
        let id = self.declare_distinct(Opcode::Variable, ty, &operands);
        self.globals.push((id, class));
        id
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, operands: &[Word]) {
        let operands = [&[target, decoration as Word], operands].concat();
        self.module.annotations.push(instruction(Opcode::Decorate, None, None, &operands));
    }

    /// Places and names a member of a struct.
    pub fn describe_member(&mut self, ty: Id, member: u32, offset: u32, name: &str) {
        let operands = [ty, member, Decoration::Offset as Word, offset];
        self.module.annotations.push(instruction(Opcode::MemberDecorate, None, None, &operands));
        let operands = vec![Operand::IdRef(ty), member.into(), name.into()];
        self.module.debug_names.push(statement(Opcode::MemberName, operands));
    }

    /// Gives `target` the name that it will have in MSL.
    pub fn name(&mut self, target: Id, name: &str) {
        let operands = vec![Operand::IdRef(target), name.into()];
        self.module.debug_names.push(statement(Opcode::Name, operands));
    }

    /// Gives the instructions that follow this line, in a file without a name.
    pub fn line(&mut self, line: u32) {
        if self.module.debug_string_source.is_empty() {
            let file = Instruction::new(Opcode::String, None, Some(self.id()), vec!["".into()]);
            self.module.debug_string_source.push(file);
        }
        let file = self.module.debug_string_source[0].result_id.expect("a string has an id");
        self.statement(Opcode::Line, &[file, line, 0]);
    }

    /// Starts the block `label`. The one before it must have its terminator.
    pub fn begin_block(&mut self, label: Id) {
        let label = Some(instruction(Opcode::Label, None, Some(label), &[]));
        self.blocks.push(Block { label, instructions: Vec::new() });
    }

    /// Appends an instruction that has a result.
    pub fn value(&mut self, opcode: Opcode, ty: Id, operands: &[Word]) -> Id {
        let id = self.id();
        self.append(instruction(opcode, Some(ty), Some(id), operands));
        id
    }

    /// Appends an instruction that has no result.
    pub fn statement(&mut self, opcode: Opcode, operands: &[Word]) {
        self.append(instruction(opcode, None, None, operands));
    }

    /// Calls a function of GLSL.std.450.
    pub fn call(&mut self, function: GlslStd450Op, ty: Id, arguments: &[Id]) -> Id {
        let set = self.library();
        self.value(Opcode::ExtInst, ty, &[&[set, function as Word], arguments].concat())
    }

    /// A copy of `value` that is computed here and nowhere else.
    ///
    /// SPIRV-Cross prints a value's expression at its use when it sees no reason not to. That moves
    /// a load into a loop that overwrites it, and a SIMD-group function into one arm of a `?:`,
    /// where only some lanes run it. It gives an `OpCopyObject` a variable of its own.
    pub fn pin(&mut self, ty: Id, value: Id) -> Id {
        self.value(Opcode::CopyObject, ty, &[value])
    }

    /// Makes the function the entry point `main`, and gives the module's words.
    pub fn finish(mut self, threadgroup_size: [u32; 3]) -> Vec<Word> {
        let void = self.declare(Opcode::TypeVoid, None, &[]);
        let signature = self.declare(Opcode::TypeFunction, None, &[void]);
        let main = self.id();
        let is_vulkan = self.has(Capability::VulkanMemoryModel);
        let Self { mut module, mut blocks, local_variables, .. } = self;
        blocks[0].instructions.splice(..0, local_variables);
        module.functions.push(Function {
            def: Some(instruction(
                Opcode::Function,
                Some(void),
                Some(main),
                &[FunctionControl::NONE.bits(), signature],
            )),
            end: Some(instruction(Opcode::FunctionEnd, None, None, &[])),
            parameters: Vec::new(),
            blocks,
        });

        for (name, set) in self.imports {
            let import =
                Instruction::new(Opcode::ExtInstImport, None, Some(set), vec![name.into()]);
            module.ext_inst_imports.push(import);
        }
        let model = if is_vulkan { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
        let model = [AddressingModel::Logical as Word, model as Word];
        module.memory_model = Some(instruction(Opcode::MemoryModel, None, None, &model));
        let mut entry = vec![ExecutionModel::GLCompute.into(), Operand::IdRef(main), "main".into()];
        let listed = self.globals.iter().filter(|it| self.needs_1_4 || it.1 == StorageClass::Input);
        entry.extend(listed.map(|&(variable, _)| Operand::IdRef(variable)));
        module.entry_points.push(statement(Opcode::EntryPoint, entry));
        let size = [&[main, ExecutionMode::LocalSize as Word][..], &threadgroup_size].concat();
        module.execution_modes.push(instruction(Opcode::ExecutionMode, None, None, &size));
        let mut header = ModuleHeader::new(self.next_id);
        header.set_version(1, if self.needs_1_4 { 4 } else { 3 });
        module.header = Some(header);
        module.assemble()
    }

    fn has(&self, capability: Capability) -> bool {
        self.module.capabilities.iter().any(|known| known.operands == [capability.into()])
    }

    fn append(&mut self, instruction: Instruction) {
        self.blocks.last_mut().expect("`new` begins a block").instructions.push(instruction);
    }
}

/// Ids, enumerants and literals all assemble to their word, so operands need no kinds.
fn instruction(opcode: Opcode, ty: Option<Id>, id: Option<Id>, operands: &[Word]) -> Instruction {
    Instruction::new(opcode, ty, id, operands.iter().copied().map(Operand::LiteralBit32).collect())
}

fn statement(opcode: Opcode, operands: Vec<Operand>) -> Instruction {
    Instruction::new(opcode, None, None, operands)
}
