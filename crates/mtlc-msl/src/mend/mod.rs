//! Rewrites of valid SPIR-V that SPIRV-Cross would translate wrongly, or not at all.
//!
//! The result is for SPIRV-Cross alone: it lacks capabilities and is not validated again.

mod barriers;
mod clusters;
mod coherence;
mod continues;
mod cooperative_matrices;
mod divisions;
mod flatten;
mod floats;
mod helpers;
mod identifiers;
mod integers;
mod loops;
mod odd_layouts;
mod returns;
mod strides;
mod subgroups;
mod wide_groups;

use mtlc_format::target::{MathMode, Target};
use mtlc_interface::sharing::Sharing;
use mtlc_spirv::{Error, program::Program, rewriter};
use rspirv::spirv::Decoration;

pub(crate) use self::coherence::is_also_volatile;

/// A program that `is_lowered` comes from mtlc's own emitter.
pub(crate) fn mend(program: &mut Program, target: &Target, is_lowered: bool) -> Result<(), Error> {
    if !is_lowered {
        cooperative_matrices::mend(program);
    }
    helpers::mend(program);
    // Bindings may alias, whatever the module promised.
    program.remove_decorations(&[Decoration::Restrict]);
    if target.math == MathMode::Strict {
        // The pragma already forbids contraction. For this decoration SPIRV-Cross would call an
        // unoptimized `fma(a, b, 0)`, which also loses the sign of a zero product.
        program.remove_decorations(&[Decoration::NoContraction]);
    }
    let sharing = Sharing::of(program);
    if let Some(feature) = sharing.feature(program).filter(|it| it.version() > target.msl_version) {
        let advice = format!("{} needs MSL {}", feature.describe().0, feature.version());
        return Err(Error::unsupported(format!("code in MSL {}", target.msl_version), advice));
    }
    coherence::mend(program, &sharing.coherent);
    barriers::mend(program, target, sharing.communicate);
    divisions::mend(program, target.math);
    rewriter::rewrite(program, subgroups::mend);
    let mut refusal = None;
    rewriter::rewrite(program, |rewriter, instruction| {
        integers::mend(rewriter, instruction);
        floats::mend(rewriter, instruction, target.math);
        refusal = refusal.take().or(wide_groups::mend(rewriter, instruction).err());
    });
    refusal.map_or(Ok(()), Err)?;
    continues::join_before_meeting(program)?;
    flatten::mend(program);
    strides::mend(program);
    loops::mend(program);
    returns::mend(program);
    identifiers::mend(program);
    Ok(())
}
