//! The C functions of `cpp/`: the `native` dialect, and what MLIR's C API does not reach.
//!
//! Internal to mtlc. Only `mtlc-ir` calls these; each is described at its definition.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_void};

use mlir_sys::{
    MlirAttribute, MlirContext, MlirDialectRegistry, MlirLocation, MlirOperation,
    MlirStringCallback, MlirStringRef, MlirType,
};

/// Runs the pass that was registered with `index`, and says whether it succeeded.
pub type RunPass =
    extern "C" fn(index: isize, module: MlirOperation, options: MlirStringRef) -> bool;

/// Gives the text to parse in place of `source`, or else `source` itself.
pub type PrepareText = extern "C" fn(source: MlirStringRef) -> MlirStringRef;

unsafe extern "C" {
    // Dialects.cpp
    pub fn mtlcRegisterDialects(registry: MlirDialectRegistry);

    // Native.cpp
    pub fn mtlcNativeAttrGetParameters(
        attribute: MlirAttribute,
        mnemonic: MlirStringRef,
        parameters: *mut MlirAttribute,
    ) -> isize;
    pub fn mtlcNativeAttrGet(
        mnemonic: MlirStringRef,
        parameters: *const MlirAttribute,
    ) -> MlirAttribute;

    // Core.cpp
    pub fn mtlcParse(
        context: MlirContext,
        name: MlirStringRef,
        source: MlirStringRef,
    ) -> MlirOperation;
    pub fn mtlcContextOmitOpsFromDiagnostics(context: MlirContext);
    pub fn mtlcContextHasLoadedTosa(context: MlirContext) -> bool;
    pub fn mtlcOperationHasNoEffects(op: MlirOperation) -> bool;
    pub fn mtlcOperationIsTriviallyDead(op: MlirOperation) -> bool;
    pub fn mtlcSimplify(root: MlirOperation);
    pub fn mtlcElementsAttrGetRawData(attribute: MlirAttribute, data: *mut MlirStringRef) -> bool;
    pub fn mtlcScalarAttrGetBits(attribute: MlirAttribute, bits: *mut u64) -> bool;
    pub fn mtlcScalarAttrFromBits(ty: MlirType, bits: u64) -> MlirAttribute;
    pub fn mtlcDenseElementsAttrGetElement(attribute: MlirAttribute, index: isize)
    -> MlirAttribute;

    // Growth.cpp
    pub fn mtlcFindOvergrownOp(root: MlirOperation, depth: usize, parts: usize) -> MlirOperation;

    // Upstream.cpp
    pub fn mtlcLowerAffine(root: MlirOperation) -> bool;
    pub fn mtlcSerializeSpirv(
        module: MlirOperation,
        lines: bool,
        receive: MlirStringCallback,
        data: *mut c_void,
    ) -> bool;

    // Opt.cpp
    pub fn mtlcRegisterPass(
        flag: MlirStringRef,
        summary: MlirStringRef,
        index: isize,
        run: RunPass,
    );
    pub fn mtlcOptMain(argc: c_int, argv: *mut *mut c_char, prepare: PrepareText) -> c_int;
    pub fn mtlcEmitDiagnostic(location: MlirLocation, message: MlirStringRef, is_error: bool);
}
