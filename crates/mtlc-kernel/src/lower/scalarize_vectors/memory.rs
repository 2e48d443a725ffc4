//! Loads and stores of vectors, other than transfers.

use mtlc_ir::{Builder, Result, Type, Value};

use super::{
    Site,
    mask::Condition,
    shape::{self, lane_count, points},
};
use crate::lower::{
    bits,
    formula::{Int, Sign},
};

/// A memref, and the indices at which an access to it starts.
pub struct Place {
    pub memref: Value,
    pub start: Vec<Value>,
}

impl Place {
    /// The operand `base` of the op, and the indices that follow it.
    pub fn of(site: Site<'_>, base: usize) -> Result<Self> {
        let (op, memref) = (site.op, site.op.operand(base));
        if !memref.ty().is_memref() {
            let error = op.unsupported(format!("`{}` on a tensor is not supported", op.name()));
            return Err(error.help("use a memref"));
        }
        if let Some(cast) = memref.defined_by("vector.type_cast")
            && (cast.operand(0).ty().element().is_vector()
                || cast.operand(0).defined_by("vector.type_cast").is_some())
        {
            let error =
                cast.unsupported("`vector.type_cast` is supported only on a memref of scalars");
            return Err(error.help("cast the memref of scalars once"));
        }
        Ok(Self { memref, start: op.operands()[base + 1..][..memref.ty().rank()].to_vec() })
    }

    /// The type of the memref's elements.
    pub fn element(&self) -> Type {
        self.memref.ty().element()
    }

    /// Whether the op states an alignment by which its vector of `ty` can be moved in one access.
    fn is_aligned(&self, site: Site<'_>, ty: Type) -> bool {
        let size = |lanes| lanes * i64::from(bits::stored_width(ty.element()) / 8);
        self.element() == ty.element()
            && self.memref.ty().has_identity_layout()
            && matches!(ty.shape()[..], [Some(lanes @ (2 | 4))] if site.op.int("alignment") >= Some(size(lanes)))
    }

    /// The lanes of the element at `indices`.
    pub fn read(&self, at: Builder, indices: &[Value]) -> Vec<Value> {
        let load =
            |operands: &[Value]| at.value("memref.load", operands, operands[0].ty().element());
        if let Some(scalars) = self.behind_cast(at, indices) {
            return scalars.iter().map(|operands| load(operands)).collect();
        }
        at.split_lanes(load(&[&[self.memref], indices].concat()))
    }

    /// Stores the element that has these lanes at `indices`.
    pub fn write(&self, at: Builder, indices: &[Value], lanes: &[Value]) {
        let store = |value: Value, operands: &[Value]| {
            at.op("memref.store").operands(&[value]).operands(operands).build();
        };
        if let Some(scalars) = self.behind_cast(at, indices) {
            return lanes.iter().zip(scalars).for_each(|(&lane, operands)| store(lane, &operands));
        }
        store(at.join_lanes(lanes, self.element()), &[&[self.memref], indices].concat());
    }

    /// If the memref is a `vector.type_cast`: for each lane of an element, the source and its indices.
    fn behind_cast(&self, at: Builder, indices: &[Value]) -> Option<Vec<Vec<Value>>> {
        let source = self.memref.defined_by("vector.type_cast")?.operand(0);
        let operands = |point: Vec<usize>| {
            let inner = point.into_iter().map(|coordinate| at.index(coordinate as i64));
            [source].into_iter().chain(indices.iter().copied()).chain(inner).collect()
        };
        Some(points(&shape::of(self.element())).map(operands).collect())
    }

    /// The indices of each element under a vector of `shape` that lies along the last axes.
    fn block(&self, site: Site<'_>, shape: &[usize]) -> Result<Vec<Vec<Value>>> {
        if shape.iter().rev().skip(self.start.len()).any(|&size| size > 1) {
            return Err(site.op.invalid(format!(
                "the vector of `{}` has more axes than its memref",
                site.op.name()
            )));
        }
        let indices = |point: Vec<usize>| {
            let mut indices = self.start.clone();
            for (index, &offset) in indices.iter_mut().rev().zip(point.iter().rev()) {
                *index = site.at.add(*index, site.at.index(offset as i64));
            }
            indices
        };
        Ok(points(shape).map(indices).collect())
    }

    /// The indices of each lane of a masked access, and whether that lane takes part. `mask` is the
    /// position of the mask among the operands.
    fn masked_lanes(&self, site: Site<'_>, mask: usize) -> Result<Vec<(Vec<Value>, Condition)>> {
        let Site { op, at, .. } = site;
        let flags = site.lanes(mask).into_iter().enumerate();
        let enabled: Vec<Condition> =
            flags.map(|(lane, flag)| site.enabled(lane).and(at, flag.into())).collect();
        let Some(last) = self.start.len().checked_sub(1) else {
            let error =
                op.unsupported(format!("`{}` is not supported on a memref of rank 0", op.name()));
            return Err(error.help("give the memref an axis of size 1"));
        };
        let shape = site.shape(mask);
        let mut lanes;
        if matches!(op.name(), "vector.gather" | "vector.scatter") {
            lanes = vec![self.start.clone(); enabled.len()];
            for (indices, value) in lanes.iter_mut().zip(site.lanes(mask - 1)) {
                let ty = value.ty();
                if ty.integer_width().is_some_and(|width| ty != at.context().integer(width)) {
                    let error = op
                        .unsupported(format!("`{}` is not supported with {ty} offsets", op.name()));
                    return Err(error.help("use `index` or a signless integer type"));
                }
                let offset = Int { at, value }.cast(Sign::Signed, at.context().index());
                indices[last] = at.add(indices[last], offset.value);
            }
        } else {
            lanes = self.block(site, &shape)?;
        }
        if matches!(op.name(), "vector.expandload" | "vector.compressstore") {
            // In each row, a lane comes after those before it that are enabled.
            for lane in (0..lanes.len()).filter(|lane| lane % shape[shape.len() - 1] != 0) {
                let previous = lanes[lane - 1][last];
                lanes[lane][last] =
                    enabled[lane - 1].select(at, at.add(previous, at.index(1)), previous);
            }
        }
        Ok(lanes.into_iter().zip(enabled).collect())
    }
}

/// `memref.load` and `vector.load`.
pub fn load(site: Site<'_>) -> Result<Vec<Value>> {
    let place = Place::of(site, 0)?;
    if place.is_aligned(site, site.result_type()) {
        let whole = site.at.like(site.op).operands(&site.op.operands()).value(site.result_type());
        return Ok(site.at.split_lanes(whole));
    }
    let shape =
        if place.element().is_vector() { Vec::new() } else { shape::of(site.result_type()) };
    Ok(place.block(site, &shape)?.iter().flat_map(|indices| place.read(site.at, indices)).collect())
}

/// `memref.store` and `vector.store`.
pub fn store(site: Site<'_>) -> Result<Vec<Value>> {
    let (place, lanes) = (Place::of(site, 1)?, site.lanes(0));
    let (ty, rest) = (site.op.operand(0).ty(), &site.op.operands()[1..]);
    if place.is_aligned(site, ty) {
        let whole = site.at.join_lanes(&lanes, ty);
        site.at.like(site.op).operands(&[whole]).operands(rest).build();
        return Ok(Vec::new());
    }
    let shape = if place.element().is_vector() { Vec::new() } else { site.shape(0) };
    for (indices, element) in
        place.block(site, &shape)?.iter().zip(lanes.chunks(lane_count(place.element())))
    {
        place.write(site.at, indices, element);
    }
    Ok(Vec::new())
}

/// `vector.maskedload`, `vector.gather` and `vector.expandload`.
pub fn masked_load(site: Site<'_>) -> Result<Vec<Value>> {
    let (place, last) = (Place::of(site, 0)?, site.op.operands().len() - 1);
    let lanes = place.masked_lanes(site, last - 1)?.into_iter().zip(site.lanes(last));
    let read = |((indices, enabled), otherwise): ((Vec<Value>, Condition), Value)| {
        enabled.read(site.at, &[otherwise], |at| place.read(at, &indices))
    };
    Ok(lanes.flat_map(read).collect())
}

/// `vector.maskedstore`, `vector.scatter` and `vector.compressstore`.
pub fn masked_store(site: Site<'_>) -> Result<Vec<Value>> {
    let (place, last) = (Place::of(site, 0)?, site.op.operands().len() - 1);
    for ((indices, enabled), lane) in
        place.masked_lanes(site, last - 1)?.into_iter().zip(site.lanes(last))
    {
        enabled.write(site.at, |at| place.write(at, &indices, &[lane]));
    }
    Ok(Vec::new())
}
