//! The steps that sub-group and work-group functions are made of. A sub-group is a SIMD group.

/// What a work-item asks about its group, or does together with it.
#[derive(Clone, Copy)]
pub enum Group {
    /// Its place in its sub-group.
    Lane,
    /// The place of its sub-group in the work-group.
    Id,
    /// The number of sub-groups.
    Count,
    /// The size of a full sub-group.
    Width,
    /// A `gpu.shuffle` in this mode, of a value by a word.
    Shuffle(&'static str),
    Reduce(Reduction),
    /// Of the sub-group. Its operand has the `CLK_*_MEM_FENCE` flags.
    Barrier,
}

#[derive(Clone, Copy)]
pub struct Reduction {
    /// A case of `#gpu<all_reduce_op>`.
    pub kind: &'static str,
    pub span: Span,
    /// The value of `mtlc.scan`, if it is a scan.
    pub scan: Option<&'static str>,
}

/// The work-items that take part.
#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    /// As many neighbours as the second operand says.
    Cluster,
    SubGroup,
    WorkGroup,
}

impl Group {
    /// Whether other work-items depend on it.
    pub fn is_joint(self) -> bool {
        matches!(self, Self::Shuffle(_) | Self::Reduce(_) | Self::Barrier)
    }
}
