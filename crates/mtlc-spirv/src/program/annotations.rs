//! Decorations and names.

use rspirv::{
    dr::Operand,
    spirv::{Decoration, Op, Word},
};

use super::{Program, instructions::statement};

impl Program {
    /// The operands of `target`'s `decoration`.
    pub fn decoration(&self, target: Word, decoration: Decoration) -> Option<&[Operand]> {
        let head = [Operand::IdRef(target), Operand::Decoration(decoration)];
        self.module.annotations.iter().find_map(|a| a.operands.strip_prefix(&head))
    }

    /// The number that `decoration` gives `target`.
    pub fn number(&self, target: Word, decoration: Decoration) -> Option<u32> {
        self.decoration(target, decoration)?.first().map(Operand::unwrap_literal_bit32)
    }

    /// The operands of `decoration` on a member of the struct `ty`.
    pub fn member_decoration(
        &self,
        ty: Word,
        member: u32,
        decoration: Decoration,
    ) -> Option<&[Operand]> {
        let head = [Operand::IdRef(ty), member.into(), decoration.into()];
        self.module.annotations.iter().find_map(|a| a.operands.strip_prefix(&head))
    }

    /// The number that `decoration` gives a member of the struct `ty`.
    pub fn member_number(&self, ty: Word, member: u32, decoration: Decoration) -> Option<u32> {
        self.member_decoration(ty, member, decoration)?.first().map(Operand::unwrap_literal_bit32)
    }

    /// Whether a member of the struct `ty` is one or more row-major matrices.
    pub fn is_row_major(&self, ty: Word, member: u32) -> bool {
        let has = |decoration| self.member_decoration(ty, member, decoration).is_some();
        has(Decoration::RowMajor) && has(Decoration::MatrixStride)
    }

    pub fn decorate(&mut self, target: Word, decoration: Decoration, number: Option<u32>) {
        let head = [Operand::IdRef(target), decoration.into()].into_iter();
        self.module.annotations.push(statement(Op::Decorate, head.chain(number.map(Into::into))));
    }

    /// Removes `decorations` from every id and member.
    pub fn remove_decorations(&mut self, decorations: &[Decoration]) {
        let is_listed =
            |o: &Operand| matches!(o, Operand::Decoration(d) if decorations.contains(d));
        self.module.annotations.retain(|annotation| !annotation.operands.iter().any(is_listed));
    }

    pub fn name(&self, target: Word) -> Option<&str> {
        self.module.debug_names.iter().find_map(|name| match name.operands.as_slice() {
            [Operand::IdRef(id), Operand::LiteralString(name)] if *id == target => Some(&**name),
            _ => None,
        })
    }

    pub fn set_name(&mut self, target: Word, name: &str) {
        self.module.debug_names.push(statement(Op::Name, [Operand::IdRef(target), name.into()]));
    }

    /// Places and names a member of the struct `ty`.
    pub fn describe_member(&mut self, ty: Word, member: u32, offset: u32, name: &str) {
        let head = || [Operand::IdRef(ty), member.into()].into_iter();
        let offset = [Decoration::Offset.into(), offset.into()];
        self.module.annotations.push(statement(Op::MemberDecorate, head().chain(offset)));
        self.module.debug_names.push(statement(Op::MemberName, head().chain([name.into()])));
    }
}
