//! Operations.

use std::{borrow::Cow, collections::HashSet, iter::successors};

use crate::{
    Attribute, Block, ContextRef, Diagnostic, DiagnosticKind, Location, Position, Region, Result,
    Type, Value, attribute, diagnostic,
    ffi::{self, checked, string_ref},
};

handle! {
    /// An MLIR operation.
    Op(MlirOperation)
}
printable!(Op, mlirOperationPrint);

/// Identity and place.
impl Op {
    /// The full name, such as `arith.addi`.
    pub fn name(self) -> &'static str {
        let name = ffi::bytes(call!(mlirIdentifierStr(mlirOperationGetName(self.0))));
        // SAFETY: ASCII is UTF-8. This test is the cheaper, and passes ask for names all the time.
        if name.is_ascii() { unsafe { str::from_utf8_unchecked(name) } } else { "<invalid>" }
    }

    /// Whether the op is called `name`.
    pub fn is(self, name: &str) -> bool {
        self.name() == name
    }

    /// The part of the name before the first dot.
    pub fn dialect(self) -> &'static str {
        self.name().split('.').next().unwrap_or_default()
    }

    /// The context that owns the op's types and attributes.
    pub fn context(self) -> ContextRef {
        ContextRef(call!(mlirOperationGetContext(self.0)))
    }

    /// Where the op came from.
    pub fn location(self) -> Location {
        Location(call!(mlirOperationGetLocation(self.0)))
    }

    /// Changes where the op came from.
    pub fn set_location(self, location: Location) {
        call!(mlirOperationSetLocation(self.0, location.0));
    }

    /// The place of this op in a file, or else of the nearest op around it that has one.
    pub fn position(self) -> Option<Position> {
        self.ancestors().find_map(|op| op.location().position())
    }

    /// The block that holds the op, which must be in one.
    pub fn block(self) -> Block {
        Block::nullable(call!(mlirOperationGetBlock(self.0))).expect("the op is in a block")
    }

    /// The op around this one.
    pub fn parent(self) -> Option<Op> {
        Self::nullable(call!(mlirOperationGetParentOperation(self.0)))
    }

    /// This op and those around it, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Op> {
        successors(Some(self), |op| op.parent())
    }

    /// Whether `other` is this op or inside it.
    pub fn contains(self, other: Op) -> bool {
        other.ancestors().any(|op| op == self)
    }

    /// The next op in the block.
    pub fn next(self) -> Option<Op> {
        Self::nullable(call!(mlirOperationGetNextInBlock(self.0)))
    }

    /// Whether the op neither reads nor writes memory, nor has any other effect.
    pub fn is_pure(self) -> bool {
        call!(mtlcOperationHasNoEffects(self.0))
    }

    /// Whether the op could be erased without changing what the program does.
    pub fn is_dead(self) -> bool {
        call!(mtlcOperationIsTriviallyDead(self.0))
    }
}

/// Operands, results and regions.
impl Op {
    /// The operands.
    pub fn operands(self) -> Vec<Value> {
        (0..call!(mlirOperationGetNumOperands(self.0)))
            .map(|index| Value(call!(mlirOperationGetOperand(self.0, index))))
            .collect()
    }

    /// One operand.
    #[track_caller]
    pub fn operand(self, index: usize) -> Value {
        let index = checked(index, call!(mlirOperationGetNumOperands(self.0)));
        Value(call!(mlirOperationGetOperand(self.0, index)))
    }

    /// The operands of an op that has `operandSegmentSizes`, by segment.
    pub fn operand_segments(self) -> Vec<Vec<Value>> {
        let sizes = self.attr("operandSegmentSizes").and_then(Attribute::as_ints);
        let mut operands = self.operands().into_iter();
        let sizes = sizes.expect("the op has operand segments").into_iter();
        sizes.map(|size| operands.by_ref().take(size as usize).collect()).collect()
    }

    /// Changes one operand.
    pub fn set_operand(self, index: usize, value: Value) {
        let index = checked(index, call!(mlirOperationGetNumOperands(self.0)));
        call!(mlirOperationSetOperand(self.0, index, value.0));
    }

    /// Changes all operands, and maybe their number.
    pub fn set_operands(self, values: &[Value]) {
        call!(mlirOperationSetOperands(self.0, values.len() as isize, Value::array(values)));
    }

    /// The results.
    pub fn results(self) -> Vec<Value> {
        (0..call!(mlirOperationGetNumResults(self.0)))
            .map(|index| Value(call!(mlirOperationGetResult(self.0, index))))
            .collect()
    }

    /// One result.
    #[track_caller]
    pub fn result(self, index: usize) -> Value {
        let index = checked(index, call!(mlirOperationGetNumResults(self.0)));
        Value(call!(mlirOperationGetResult(self.0, index)))
    }

    /// The arguments of the op's blocks, and then its results.
    pub fn given_values(self) -> Vec<Value> {
        self.blocks().into_iter().flat_map(Block::arguments).chain(self.results()).collect()
    }

    /// The types of the results.
    pub fn result_types(self) -> Vec<Type> {
        self.results().into_iter().map(Value::ty).collect()
    }

    /// The regions.
    pub fn regions(self) -> Vec<Region> {
        (0..call!(mlirOperationGetNumRegions(self.0)))
            .map(|index| Region(call!(mlirOperationGetRegion(self.0, index))))
            .collect()
    }

    /// One region.
    #[track_caller]
    pub fn region(self, index: usize) -> Region {
        let index = checked(index, call!(mlirOperationGetNumRegions(self.0)));
        Region(call!(mlirOperationGetRegion(self.0, index)))
    }

    /// The first block of the first region, which must exist.
    #[track_caller]
    pub fn body(self) -> Block {
        self.region(0).entry().expect("the op has a body")
    }

    /// The blocks of all regions.
    pub fn blocks(self) -> Vec<Block> {
        self.regions().into_iter().flat_map(Region::blocks).collect()
    }

    /// All ops inside this one, each before those inside it. This is a snapshot: to erase ops that
    /// have regions, go through it backwards.
    pub fn descendants(self) -> Vec<Op> {
        fn collect(op: Op, into: &mut Vec<Op>) {
            for block in op.blocks() {
                for child in successors(block.first_op(), |op| op.next()) {
                    into.push(child);
                    collect(child, into);
                }
            }
        }
        let mut ops = Vec::new();
        collect(self, &mut ops);
        ops
    }

    /// Those of the [descendants](Self::descendants) that are called `name`.
    pub fn find_all(self, name: &str) -> Vec<Op> {
        self.descendants().into_iter().filter(|op| op.is(name)).collect()
    }

    /// The operands, and then the [captured values](Self::captured_values).
    pub fn used_values(self) -> impl Iterator<Item = Value> {
        self.operands().into_iter().chain(self.captured_values())
    }

    /// The values from outside that ops in the regions use, in order of first use.
    pub fn captured_values(self) -> Vec<Value> {
        let mut seen = HashSet::new();
        let used = self.descendants().into_iter().flat_map(Op::operands);
        used.filter(|&value| seen.insert(value) && !value.is_defined_inside(self)).collect()
    }
}

/// Attributes, inherent and discardable alike.
impl Op {
    /// The attribute called `name`.
    pub fn attr(self, name: &str) -> Option<Attribute> {
        Attribute::nullable(call!(mlirOperationGetAttributeByName(self.0, string_ref(name))))
    }

    /// The attribute called `name`, if it is an integer.
    pub fn int(self, name: &str) -> Option<i64> {
        self.attr(name)?.as_int()
    }

    /// The attribute called `name` as a list of integers, which is empty if there is no such.
    pub fn ints(self, name: &str) -> Vec<i64> {
        self.attr(name).and_then(Attribute::as_ints).unwrap_or_default()
    }

    /// Whether the op has the attribute `name`.
    pub fn has_attr(self, name: &str) -> bool {
        self.attr(name).is_some()
    }

    /// All attributes.
    pub fn attrs(self) -> Vec<(Cow<'static, str>, Attribute)> {
        (0..call!(mlirOperationGetNumAttributes(self.0)))
            .map(|index| attribute::unpack(call!(mlirOperationGetAttribute(self.0, index))))
            .collect()
    }

    /// Adds or changes an attribute.
    pub fn set_attr(self, name: &str, value: Attribute) {
        call!(mlirOperationSetAttributeByName(self.0, string_ref(name), value.0));
    }

    /// Gives the op the attribute `name` of `other`, if that has it.
    pub fn inherit(self, name: &str, other: Op) {
        other.attr(name).into_iter().for_each(|value| self.set_attr(name, value));
    }

    /// Removes an attribute, if the op has it.
    pub fn remove_attr(self, name: &str) {
        call!(mlirOperationRemoveAttributeByName(self.0, string_ref(name)));
    }

    /// The types that a function takes and gives.
    pub fn signature(self) -> (Vec<Type>, Vec<Type>) {
        self.attr("function_type").and_then(|ty| ty.as_type()?.signature()).unwrap_or_default()
    }

    /// The [name](Self::symbol_name) of an op that is known to define a symbol.
    pub fn symbol(self) -> &'static str {
        self.symbol_name().unwrap_or_default()
    }

    /// The name of the symbol that the op defines.
    pub fn symbol_name(self) -> Option<&'static str> {
        self.attr("sym_name")?.as_str()
    }
}

/// Rewriting.
impl Op {
    /// Erases the op, whose results nothing may use.
    #[track_caller]
    pub fn erase(self) {
        assert!(!self.results().into_iter().any(Value::is_used), "`{}` is still used", self.name());
        call!(mlirOperationDestroy(self.0));
    }

    /// Gives the op's users `values` in place of its results, and erases it.
    #[track_caller]
    pub fn replace(self, values: &[Value]) {
        let results = self.results();
        assert_eq!(results.len(), values.len(), "the number of results of `{}`", self.name());
        for (result, &value) in results.into_iter().zip(values) {
            result.replace_with(value);
        }
        self.erase();
    }

    /// Erases every op inside this one that is dead, or becomes so.
    pub fn erase_dead_ops(self) {
        for op in self.descendants().into_iter().rev() {
            if op.is_dead() {
                op.erase();
            }
        }
    }

    pub(crate) fn detach(self) {
        if Block::nullable(call!(mlirOperationGetBlock(self.0))).is_some() {
            call!(mlirOperationRemoveFromParent(self.0));
        }
    }
}

/// Diagnostics.
impl Op {
    /// Runs MLIR's verifier.
    pub fn verify(self) -> Result {
        diagnostic::catch(|| call!(mlirOperationVerify(self.0)).then_some(()))
    }

    /// An op in this one with an attribute, type or location that, written out, is over `depth` deep
    /// or has over that many `parts`. Its own position may be too costly to find.
    pub fn find_overgrown(self, depth: usize, parts: usize) -> Option<Self> {
        Self::nullable(call!(mtlcFindOvergrownOp(self.0, depth, parts)))
    }

    /// An error in the input.
    pub fn invalid(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Invalid, self.position(), message)
    }

    /// A feature that Metal or mtlc lacks.
    pub fn unsupported(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Unsupported, self.position(), message)
    }

    /// A limit that the input exceeds.
    pub fn over_limit(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Limit, self.position(), message)
    }

    /// A bug in mtlc.
    pub fn internal(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Internal, self.position(), message)
    }

    /// A warning.
    pub fn warning(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Warning, self.position(), message)
    }

    /// The op as text that parses back to the same IR, with or without its locations.
    pub fn to_text(self, locations: bool) -> String {
        self.print(locations, false)
    }

    /// Text for comparing ops: without locations, and in generic form, where no op's own printer
    /// can leave anything out.
    pub fn to_generic_text(self) -> String {
        self.print(false, true)
    }

    fn print(self, locations: bool, is_generic: bool) -> String {
        let flags = call!(mlirOpPrintingFlagsCreate());
        if is_generic {
            call!(mlirOpPrintingFlagsPrintGenericOpForm(flags));
        }
        call!(mlirOpPrintingFlagsEnableDebugInfo(flags, locations, false));
        call!(mlirOpPrintingFlagsAssumeVerified(flags));
        if self.parent().is_some() {
            call!(mlirOpPrintingFlagsUseLocalScope(flags));
        }
        let text = ffi::collect_text(|to, data| {
            call!(mlirOperationPrintWithFlags(self.0, flags, to, data))
        });
        call!(mlirOpPrintingFlagsDestroy(flags));
        text
    }
}
