//! Upstream's transformations and op interfaces.

use crate::{AffineMap, Attribute, Op, Result, diagnostic::catch, ffi};

/// Folds constants, erases dead ops and merges equal ones inside a function or module.
pub fn simplify(root: Op) {
    call!(mtlcSimplify(root.0));
}

/// Rewrites the affine ops inside `root` as arith, scf, memref and vector ops.
pub fn lower_affine(root: Op) -> Result {
    catch(|| call!(mtlcLowerAffine(root.0)).then_some(()))
}

/// False if `op` surely holds no TOSA. It does not look at the ops.
pub fn may_have_tosa(op: Op) -> bool {
    call!(mtlcContextHasLoadedTosa(op.context().0))
}

/// The binary form of a `spirv.module`, with or without `OpLine`s.
pub fn serialize_spirv(module: Op, lines: bool) -> Result<Vec<u32>> {
    const NEEDS: &str = "vce_triple";
    assert!(module.is("spirv.module"));
    // The serializer writes lines only for a module with this extension, though they need none.
    let needs = module.attr(NEEDS).filter(|_| lines);
    if let Some((head, extensions)) =
        needs.map(|it| it.to_string()).as_ref().and_then(|it| it.rsplit_once('['))
    {
        let comma = if extensions.starts_with(']') { "" } else { ", " };
        let extended = format!("{head}[SPV_KHR_non_semantic_info{comma}{extensions}");
        module.set_attr(NEEDS, module.context().parse_attr(&extended));
    }
    let words = catch(|| {
        let mut succeeded = false;
        let bytes = ffi::collect_bytes(|to, data| {
            succeeded = call!(mtlcSerializeSpirv(module.0, lines, to, data))
        });
        succeeded
            .then(|| bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect())
    });
    needs.into_iter().for_each(|needs| module.set_attr(NEEDS, needs));
    words
}

/// The indexing maps of a structured linalg op, named or generic.
pub fn indexing_maps(op: Op) -> Option<Vec<AffineMap>> {
    let maps = Attribute::nullable(call!(mlirLinalgGetIndexingMapsAttribute(op.0)))?;
    maps.as_array()?.into_iter().map(Attribute::as_affine_map).collect()
}
