//! Operands, and the objects of globals.

use mtlc_ir::{DiagnosticKind, Result};

use super::{Inliner, Lanes, function::Locals};
use crate::raise::{
    flat::{self, Definition, Storage, Table},
    llvm::{self, Operand, Operation, Space, Type, Value},
};

/// More than any table that a kernel can hold.
const MAX_TABLE_BYTES: u64 = 1 << 24;

impl<'a> Inliner<'a> {
    pub(super) fn operands(
        &mut self,
        locals: &Locals<'a>,
        operands: &'a [Operand<'a>],
    ) -> Result<Vec<Lanes>> {
        operands.iter().map(|operand| self.operand(locals, operand)).collect()
    }

    pub(super) fn operand(
        &mut self,
        locals: &Locals<'a>,
        operand: &'a Operand<'a>,
    ) -> Result<Lanes> {
        let (ty, lanes) = self.lanes_of(&operand.ty)?;
        let lane = match &operand.value {
            Value::Local(name) => return Ok(locals[name].clone()),
            Value::Aggregate(parts) => return Ok(self.operands(locals, parts)?.concat()),
            Value::Expression(operation) => return self.operation(locals, operation),
            Value::Global(name) => {
                let object = self.global(name)?;
                let address = self.body.address(object);
                self.pointees.insert(address, self.unit.globals[name].ty.clone());
                address
            }
            Value::Bits(bits) => self.body.constant(ty, *bits),
            Value::Halves(halves) => return Ok(halves.map(|it| self.body.constant(ty, it)).into()),
            Value::Zero => self.body.constant(ty, 0),
            Value::Undefined | Value::Bytes(_) => self.body.define(ty, Definition::Undefined),
            Value::Splat(lane) => self.operand(locals, lane)?[0],
        };
        Ok(vec![lane; lanes])
    }

    /// The object of a global, which all functions of the kernel share.
    fn global(&mut self, symbol: &'a str) -> Result<usize> {
        if let Some(&object) = self.globals.get(symbol) {
            return Ok(object);
        }
        // One that is declared in a function is called `function.name`, maybe with a number.
        let name = symbol.rsplit('.').find(|part| part.parse::<u32>().is_err()).unwrap_or(symbol);
        let global = self.unit.globals.get(symbol);
        let Some((global, contents)) = global.and_then(|it| Some((it, it.contents.as_ref()?)))
        else {
            return Err(self.undefined(name));
        };
        let name = llvm::unescape_text(name);
        let (object, size) = (self.body.objects.len(), global.ty.size());
        self.add_object(&name, global.space, size, Storage::Variable);
        self.globals.insert(symbol, object);
        if global.space == Space::Local {
            return Ok(object);
        }
        if size > MAX_TABLE_BYTES {
            let message = format!("`{name}` has {size} bytes, too many for a constant in a kernel");
            return Err(self
                .error(DiagnosticKind::Limit, message)
                .help("pass it as a `__constant` pointer argument"));
        }
        let mut table = Table { bytes: vec![0; size as usize], targets: Vec::new() };
        self.fill(&mut table, 0, contents)?;
        self.body.objects[object].storage = Storage::Table(table);
        Ok(object)
    }

    fn fill(&mut self, table: &mut Table, start: u64, contents: &'a Operand<'a>) -> Result {
        let offset = |index| start + contents.ty.part(index).map_or(0, |(offset, _)| offset);
        let bytes = match &contents.value {
            Value::Zero | Value::Undefined => return Ok(()),
            Value::Aggregate(parts) => {
                let mut parts = (0..).zip(parts);
                return parts.try_for_each(|(index, part)| self.fill(table, offset(index), part));
            }
            Value::Splat(lane) => {
                let mut lanes = 0..self.lanes_of(&contents.ty)?.1 as u64;
                return lanes.try_for_each(|index| self.fill(table, offset(index), lane));
            }
            Value::Bytes(bytes) => bytes.clone(),
            Value::Halves(halves) => halves.map(u64::to_le_bytes).concat(),
            _ => {
                let bytes = self.evaluate(table, contents)?.to_le_bytes();
                bytes.into_iter().take(contents.ty.size() as usize).collect()
            }
        };
        table.bytes[start as usize..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    /// The bits of a number or a pointer in a table.
    fn evaluate(&mut self, table: &mut Table, constant: &'a Operand<'a>) -> Result<u64> {
        let operation = match &constant.value {
            Value::Bits(bits) => return Ok(*bits),
            Value::Global(name) => {
                let object = self.global(name)?;
                table.targets.push(object);
                return Ok(flat::start_of(object));
            }
            Value::Expression(operation) => &**operation,
            _ => return Ok(0),
        };
        match operation {
            Operation::Cast(_, value, _) => self.evaluate(table, value),
            Operation::Element(ty, operands) => {
                let mut address = self.evaluate(table, &operands[0])?;
                let mut ty = Type::Array(ty.clone().into(), 0);
                for index in &operands[1..] {
                    let part = ty.part(self.evaluate(table, index)?);
                    let (offset, part) = part.ok_or_else(|| self.foreign("getelementptr"))?;
                    (address, ty) = (address.wrapping_add(offset), part);
                }
                Ok(address)
            }
            _ => Err(self.foreign("arithmetic on addresses in a constant")),
        }
    }
}
