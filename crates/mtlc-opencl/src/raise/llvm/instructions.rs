//! Reads instructions.

use super::{
    Access, Call, Instruction, Operand, Operation, Type, Value,
    tokens::{Cursor, Token},
    types::Types,
};

const CASTS: [&str; 13] = [
    "trunc",
    "zext",
    "sext",
    "fptrunc",
    "fpext",
    "fptoui",
    "fptosi",
    "uitofp",
    "sitofp",
    "ptrtoint",
    "inttoptr",
    "bitcast",
    "addrspacecast",
];

impl<'a> Types<'a> {
    /// One that cannot be read is an error only if a kernel that is compiled reaches it.
    pub fn instruction(&self, text: &'a str) -> Instruction<'a> {
        let mut cursor = Cursor::new(text);
        let result = cursor.clone().local();
        if result.is_some() {
            cursor.nth(1);
        }
        let opcode = cursor.word().unwrap_or_default();
        let operation = self.operation(&mut cursor, opcode).unwrap_or(Operation::Unknown(opcode));
        let node = |kind| text.rsplit_once(kind).and_then(|(_, node)| Cursor::new(node).word());
        let loop_hints = (opcode == "br").then(|| node("!llvm.loop !")).flatten();
        Instruction { result, operation, location: node("!dbg !"), loop_hints }
    }

    /// What follows an opcode that constant expressions have too.
    pub fn expression(&self, cursor: &mut Cursor<'a>, opcode: &'a str) -> Option<Operation<'a>> {
        if opcode == "getelementptr" {
            let ty = self.parse_after_flags(cursor)?;
            return Some(Operation::Element(ty, self.more_operands(cursor, Vec::new())?));
        }
        let first = self.operand(cursor)?;
        if CASTS.contains(&opcode) {
            cursor.word()?;
            return Some(Operation::Cast(opcode, first, self.parse(cursor)?));
        }
        Some(Operation::Plain(opcode, self.more_operands(cursor, vec![first])?))
    }

    fn operation(&self, cursor: &mut Cursor<'a>, opcode: &'a str) -> Option<Operation<'a>> {
        Some(match opcode {
            "alloca" => Operation::Alloca(self.parse(cursor)?),
            "load" | "store" if cursor.eat(Token::Word("atomic")) => return None,
            "load" => {
                let is_volatile = cursor.eat(Token::Word("volatile"));
                let ty = self.parse(cursor)?;
                let (pointer, alignment) = self.address(cursor)?;
                Operation::Load(ty, pointer, Access { alignment, is_volatile })
            }
            "store" => {
                let is_volatile = cursor.eat(Token::Word("volatile"));
                let value = self.operand(cursor)?;
                let (pointer, alignment) = self.address(cursor)?;
                Operation::Store(value, pointer, Access { alignment, is_volatile })
            }
            "icmp" | "fcmp" => {
                // The predicate is the last word before the type.
                let mut predicate = cursor.word()?;
                while self.parse(&mut cursor.clone()).is_none() {
                    predicate = cursor.word()?;
                }
                let (lhs, rhs) = self.pair(cursor)?;
                Operation::Compare(predicate, lhs, rhs)
            }
            "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr"
            | "and" | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => {
                let (lhs, rhs) = self.pair(cursor)?;
                Operation::Plain(opcode, vec![lhs, rhs])
            }
            "phi" => self.phi(cursor)?,
            "tail" | "notail" | "call" => Operation::Call(self.call(cursor)?),
            "br" | "switch" => self.branch(cursor, opcode)?,
            "ret" if cursor.eat(Token::Word("void")) => Operation::Return(None),
            "ret" => Operation::Return(Some(self.operand(cursor)?)),
            "unreachable" => Operation::Unreachable,
            _ => self.expression(cursor, opcode)?,
        })
    }

    /// Adds the operands that follow, each after a comma.
    fn more_operands(
        &self,
        cursor: &mut Cursor<'a>,
        mut operands: Vec<Operand<'a>>,
    ) -> Option<Vec<Operand<'a>>> {
        while cursor.eat(Token::Mark(',')) && !matches!(cursor.peek()?, Token::Meta(_)) {
            operands.push(self.operand(cursor)?);
        }
        Some(operands)
    }

    /// Two values after one type.
    fn pair(&self, cursor: &mut Cursor<'a>) -> Option<(Operand<'a>, Operand<'a>)> {
        let lhs = self.operand(cursor)?;
        cursor.mark(',')?;
        let rhs = self.value(cursor, lhs.ty.clone())?;
        Some((lhs, rhs))
    }

    /// `, ptr %p, align 4`.
    fn address(&self, cursor: &mut Cursor<'a>) -> Option<(Operand<'a>, u64)> {
        cursor.mark(',')?;
        let pointer = self.operand(cursor)?;
        cursor.nth(1)?;
        Some((pointer, cursor.number()?))
    }

    fn phi(&self, cursor: &mut Cursor<'a>) -> Option<Operation<'a>> {
        let (ty, mut incoming) = (self.parse_after_flags(cursor)?, Vec::new());
        while cursor.eat(Token::Mark('[')) {
            let value = self.value(cursor, ty.clone())?;
            cursor.mark(',')?;
            incoming.push((value, cursor.local()?));
            cursor.mark(']')?;
            cursor.eat(Token::Mark(','));
        }
        Some(Operation::Phi(ty, incoming))
    }

    fn call(&self, cursor: &mut Cursor<'a>) -> Option<Call<'a>> {
        let result: Type = self.parse_after_flags(cursor)?;
        // A variadic callee has its parameters spelled out.
        cursor.skip_parentheses();
        let Token::Global(callee) = cursor.next()? else { return None };
        cursor.mark('(')?;
        let mut alignment = u64::MAX;
        let arguments = cursor.list(')', |cursor| {
            let ty = self.parse(cursor)?;
            let stated = self.attributes(cursor)?.alignment;
            if ty.lanes()?.0.is_pointer() {
                alignment = alignment.min(stated.unwrap_or(1));
            }
            self.value(cursor, ty)
        })?;
        Some(Call { result, callee, arguments, alignment })
    }

    fn branch(&self, cursor: &mut Cursor<'a>, opcode: &str) -> Option<Operation<'a>> {
        let label = |cursor: &mut Cursor<'a>| {
            cursor.eat(Token::Mark(','));
            cursor.word()?;
            cursor.local()
        };
        let is_jump = cursor.peek()? == Token::Word("label");
        let selector = if is_jump { None } else { Some(self.operand(cursor)?) };
        let first = label(cursor)?;
        let (default, cases) = if is_jump {
            (first, Vec::new())
        } else if opcode == "br" {
            (label(cursor)?, vec![(1, first)])
        } else {
            cursor.mark('[')?;
            let case = |cursor: &mut Cursor<'a>| match self.operand(cursor)?.value {
                // A `switch` on a `long long` is refused later, at its line.
                Value::Bits(bits) | Value::Halves([bits, _]) => Some((bits, label(cursor)?)),
                Value::Zero => Some((0, label(cursor)?)),
                _ => None,
            };
            (first, cursor.list(']', case)?)
        };
        Some(Operation::Branch { selector, default, cases })
    }
}
