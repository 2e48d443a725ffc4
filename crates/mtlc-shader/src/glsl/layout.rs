//! The layout of blocks. naga lacks `offset` and `scalar`, and does not align the structs of std140.

use std::collections::HashMap;

use mtlc_support::Result;
use naga::{ArraySize, Handle, MemoryDecorations, Module, Span, Type, TypeInner, UniqueArena};

use super::tokens::Token;
use crate::walk;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    Std140,
    Std430,
    Scalar,
}

/// What the qualifiers of a block say.
pub(super) struct Block {
    pub(super) name: Token,
    pub(super) packing: Packing,
    /// The members that have an explicit one.
    pub(super) offsets: HashMap<String, u32>,
    pub(super) memory: MemoryDecorations,
}

/// A type with offsets and strides.
struct LaidOut {
    ty: Handle<Type>,
    size: u32,
    /// The bytes at its end in which the scalar layout would put the next member.
    padding: u32,
    alignment: u32,
}

pub(super) fn apply(module: &mut Module, blocks: &HashMap<String, Block>) -> Result {
    unify(module);
    for (_, global) in module.global_variables.iter_mut() {
        let ty = &module.types[global.ty];
        if global.binding.is_some() && !matches!(ty.inner, TypeInner::Struct { .. }) {
            let name = global.name.as_deref().unwrap_or_default();
            let block = match ty.inner {
                TypeInner::Array { base, .. } => module.types[base].name.as_ref(),
                _ => None,
            };
            if let Some(block) = block.and_then(|name| blocks.get(name)) {
                let error = block.name.error(format!("unsupported array of buffers `{name}`"));
                return Err(error.help("give each buffer a binding of its own"));
            }
        }
        if let Some(block) = ty.name.as_ref().and_then(|name| blocks.get(name)) {
            global.ty = block.lay_out(&mut module.types, global.ty, &block.offsets)?.ty;
            global.memory_decorations = block.memory;
        }
    }
    Ok(())
}

/// Lays out every type as std430 does. naga uses std140 inside a struct and no rule elsewhere, so
/// that a member's type would differ from a variable's, and from the same member's in a buffer.
fn unify(module: &mut Module) {
    let name = Token { text: String::new(), place: None };
    let (offsets, memory) = (HashMap::new(), MemoryDecorations::empty());
    let plain = Block { name, packing: Packing::Std430, offsets, memory };
    let handles: Vec<_> = module.types.iter().map(|(handle, _)| handle).collect();
    let mut unified = HashMap::new();
    for handle in handles {
        let mut ty = module.types[handle].clone();
        let new = if let TypeInner::Pointer { base, .. } = &mut ty.inner {
            *base = unified[base];
            module.types.insert(ty, Span::UNDEFINED)
        } else {
            let laid_out = plain.lay_out(&mut module.types, handle, &plain.offsets);
            laid_out.map_or(handle, |laid_out| laid_out.ty)
        };
        unified.insert(handle, new);
    }
    walk::types(module, &|ty| *ty = unified[ty]);
}

impl Block {
    fn lay_out(
        &self,
        types: &mut UniqueArena<Type>,
        handle: Handle<Type>,
        offsets: &HashMap<String, u32>,
    ) -> Result<LaidOut> {
        let too_large = || self.name.error("the block is too large").help("use a runtime array");
        let least = if self.packing == Packing::Std140 { 16 } else { 1 };
        let vector_alignment = |lanes: u32, width: u8| match self.packing {
            Packing::Scalar => u32::from(width),
            _ => lanes.next_power_of_two() * u32::from(width),
        };
        let (mut ty, mut padding) = (types[handle].clone(), 0);
        let (size, alignment) = match &mut ty.inner {
            TypeInner::Scalar(scalar) => (scalar.width.into(), scalar.width.into()),
            TypeInner::Vector { size, scalar } => (
                *size as u32 * u32::from(scalar.width),
                vector_alignment(*size as u32, scalar.width),
            ),
            &mut TypeInner::Matrix { columns, rows, scalar } => {
                let alignment = vector_alignment(rows as u32, scalar.width).max(least);
                let stride = (rows as u32 * u32::from(scalar.width)).next_multiple_of(alignment);
                // That is the only stride that naga writes.
                if stride != (rows as u32).next_power_of_two() * u32::from(scalar.width) {
                    let message =
                        format!("unsupported matrix of {} rows in this layout", rows as u32);
                    return Err(self.name.error(message));
                }
                (stride * columns as u32, alignment)
            }
            TypeInner::Array { base, size, stride } => {
                let element = self.lay_out(types, *base, &HashMap::new())?;
                let alignment = element.alignment.max(least);
                (*base, *stride) = (element.ty, element.size.next_multiple_of(alignment));
                padding = element.padding;
                let count = if let ArraySize::Constant(count) = size { count.get() } else { 1 };
                (
                    stride
                        .checked_mul(count)
                        .filter(|&size| size < 1 << 31)
                        .ok_or_else(too_large)?,
                    alignment,
                )
            }
            TypeInner::Struct { members, span } => {
                let (mut end, mut alignment) = (0u32, 1);
                for member in members {
                    let part = self.lay_out(types, member.ty, &HashMap::new())?;
                    let name = member.name.as_deref().unwrap_or_default();
                    let next = end.next_multiple_of(part.alignment);
                    let offset = offsets.get(name).copied().unwrap_or(next);
                    if offset < next || !offset.is_multiple_of(part.alignment) {
                        let message = format!("the offset of `{name}` overlaps or is not aligned");
                        return Err(self.name.error(message));
                    }
                    // naga lets no member start there.
                    if self.packing == Packing::Scalar
                        && !offsets.contains_key(name)
                        && (end - padding).next_multiple_of(part.alignment) < end
                    {
                        let message = format!(
                            "unsupported layout: `{name}` starts in the padding of the struct before it"
                        );
                        return Err(self.name.error(message));
                    }
                    padding = part.padding;
                    (member.ty, member.offset) = (part.ty, offset);
                    end = offset
                        .checked_add(part.size)
                        .filter(|&end| end < 1 << 31)
                        .ok_or_else(too_large)?;
                    alignment = alignment.max(part.alignment);
                }
                // As naga has it, so that an unchanged struct stays the type that the shader named.
                *span = end.next_multiple_of(alignment);
                padding += *span - end;
                (end.next_multiple_of(alignment.max(least)), alignment.max(least))
            }
            _ => return Err(self.name.error("the block holds something other than numbers")),
        };
        Ok(LaidOut { ty: types.insert(ty, Span::UNDEFINED), size, padding, alignment })
    }
}
