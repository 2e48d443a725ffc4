//! Affine maps, with their expressions as plain Rust values.

use crate::{Attribute, ContextRef};

handle! {
    /// An MLIR affine map.
    AffineMap(MlirAffineMap)
}
printable!(AffineMap, mlirAffineMapPrint);

/// One result of an affine map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AffineExpr {
    Dim(usize),
    Symbol(usize),
    Constant(i64),
    Binary(AffineOperator, Box<AffineExpr>, Box<AffineExpr>),
}

/// The operators of affine expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AffineOperator {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

impl AffineExpr {
    /// `self op other`.
    pub fn binary(self, op: AffineOperator, other: Self) -> Self {
        Self::Binary(op, Box::new(self), Box::new(other))
    }

    /// The dimension, if the expression is nothing else.
    pub fn as_dim(&self) -> Option<usize> {
        if let Self::Dim(dim) = *self { Some(dim) } else { None }
    }

    /// Whether the expression mentions dimension `dim`.
    pub fn uses_dim(&self, dim: usize) -> bool {
        match self {
            Self::Binary(_, lhs, rhs) => lhs.uses_dim(dim) || rhs.uses_dim(dim),
            _ => self.as_dim() == Some(dim),
        }
    }

    fn read(raw: mlir_sys::MlirAffineExpr) -> Self {
        if call!(mlirAffineExprIsADim(raw)) {
            return Self::Dim(call!(mlirAffineDimExprGetPosition(raw)) as usize);
        } else if call!(mlirAffineExprIsASymbol(raw)) {
            return Self::Symbol(call!(mlirAffineSymbolExprGetPosition(raw)) as usize);
        } else if call!(mlirAffineExprIsAConstant(raw)) {
            return Self::Constant(call!(mlirAffineConstantExprGetValue(raw)));
        }
        let op = if call!(mlirAffineExprIsAAdd(raw)) {
            AffineOperator::Add
        } else if call!(mlirAffineExprIsAMul(raw)) {
            AffineOperator::Mul
        } else if call!(mlirAffineExprIsAMod(raw)) {
            AffineOperator::Mod
        } else if call!(mlirAffineExprIsAFloorDiv(raw)) {
            AffineOperator::FloorDiv
        } else {
            AffineOperator::CeilDiv
        };
        Self::read(call!(mlirAffineBinaryOpExprGetLHS(raw)))
            .binary(op, Self::read(call!(mlirAffineBinaryOpExprGetRHS(raw))))
    }

    fn write(&self, context: ContextRef) -> mlir_sys::MlirAffineExpr {
        match *self {
            Self::Dim(dim) => call!(mlirAffineDimExprGet(context.0, dim as isize)),
            Self::Symbol(symbol) => call!(mlirAffineSymbolExprGet(context.0, symbol as isize)),
            Self::Constant(value) => call!(mlirAffineConstantExprGet(context.0, value)),
            Self::Binary(op, ref lhs, ref rhs) => {
                let (lhs, rhs) = (lhs.write(context), rhs.write(context));
                match op {
                    AffineOperator::Add => add(lhs, rhs),
                    AffineOperator::Mul => call!(mlirAffineMulExprGet(lhs, rhs)),
                    AffineOperator::Mod => call!(mlirAffineModExprGet(lhs, rhs)),
                    AffineOperator::FloorDiv => call!(mlirAffineFloorDivExprGet(lhs, rhs)),
                    AffineOperator::CeilDiv => call!(mlirAffineCeilDivExprGet(lhs, rhs)),
                }
            }
        }
    }
}

/// Adds a sum's terms one by one, since MLIR may misread the whole; see `text/quotients.rs`.
fn add(lhs: mlir_sys::MlirAffineExpr, rhs: mlir_sys::MlirAffineExpr) -> mlir_sys::MlirAffineExpr {
    if !call!(mlirAffineExprIsAAdd(rhs)) {
        return call!(mlirAffineAddExprGet(lhs, rhs));
    }
    add(
        add(lhs, call!(mlirAffineBinaryOpExprGetLHS(rhs))),
        call!(mlirAffineBinaryOpExprGetRHS(rhs)),
    )
}

impl ContextRef {
    /// The map from `dims` dimensions and `symbols` symbols to `results`.
    pub fn affine_map(self, dims: usize, symbols: usize, results: &[AffineExpr]) -> AffineMap {
        let mut results: Vec<_> = results.iter().map(|result| result.write(self)).collect();
        AffineMap(call!(mlirAffineMapGet(
            self.0,
            dims as isize,
            symbols as isize,
            results.len() as isize,
            results.as_mut_ptr()
        )))
    }
}

impl AffineMap {
    /// This map as an attribute.
    pub fn attr(self) -> Attribute {
        Attribute(call!(mlirAffineMapAttrGet(self.0)))
    }

    /// The number of dimensions.
    pub fn dim_count(self) -> usize {
        call!(mlirAffineMapGetNumDims(self.0)) as usize
    }

    /// The results.
    pub fn results(self) -> Vec<AffineExpr> {
        (0..call!(mlirAffineMapGetNumResults(self.0)))
            .map(|index| AffineExpr::read(call!(mlirAffineMapGetResult(self.0, index))))
            .collect()
    }
}
