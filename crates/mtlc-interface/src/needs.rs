//! What a kernel may need that the default version of MSL lacks.

use mtlc_format::target::MslVersion;
use mtlc_support::{Diagnostic, DiagnosticKind, Position};

/// A use of a [`Feature`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    pub feature: Feature,
    pub position: Option<Position>,
}

/// Something that only later versions of MSL have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Before, a fence is a barrier, which every thread must reach.
    Fence,
    /// Before, one threadgroup does not see what another writes.
    Coherence,
    Bfloat,
    Lambda,
    Logging,
}

impl Feature {
    /// The first version that has it.
    pub fn version(self) -> MslVersion {
        if self == Self::Bfloat { MslVersion::V3_1 } else { MslVersion::V3_2 }
    }

    /// What it is, and how to do without it.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Fence => (
                "a memory fence without a barrier",
                "use relaxed atomics, and a barrier if all threads reach the fence",
            ),
            Self::Coherence => (
                "a buffer that is coherent between threadgroups",
                "drop `coherent`, `volatile` and fences on the whole device if threadgroups share \
                 nothing but atomics",
            ),
            Self::Bfloat => ("`bfloat`", "choose other kernels with --kernel"),
            Self::Lambda => ("a lambda", "write a struct with an `operator()`"),
            Self::Logging => ("`os_log`", "leave it out"),
        }
    }
}

impl Need {
    /// The warning that the executable gets a later version for this.
    pub fn warning(&self) -> Diagnostic {
        let ((feature, way_out), version) = (self.feature.describe(), self.feature.version());
        let message = format!("{feature} needs MSL {version}, so the executable has that version");
        let (macos, ios) = if version == MslVersion::V3_1 { (14, 17) } else { (15, 18) };
        Diagnostic::new(DiagnosticKind::Warning, self.position.clone(), message).help(format!(
            "it loads from macOS {macos} and iOS {ios} on; pass --msl-version {version} to agree, or {way_out}"
        ))
    }

    /// The error where the options rule that version out.
    pub fn refusal(&self) -> Diagnostic {
        let ((feature, way_out), version) = (self.feature.describe(), self.feature.version());
        let message = format!("{feature} needs MSL {version}");
        Diagnostic::new(DiagnosticKind::Unsupported, self.position.clone(), message)
            .help(format!("pass --msl-version {version}, or {way_out}"))
    }
}
