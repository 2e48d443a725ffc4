//! SSA values and their uses.

use crate::{Attribute, Block, Location, Op, Type};

handle! {
    /// The result of an op or the argument of a block.
    Value(MlirValue)
}
printable!(Value, mlirValuePrint);

impl Value {
    /// The value's type.
    pub fn ty(self) -> Type {
        Type(call!(mlirValueGetType(self.0)))
    }

    /// Changes the value's type in place.
    pub fn set_type(self, ty: Type) {
        call!(mlirValueSetType(self.0, ty.0));
    }

    /// Where the value is defined.
    pub fn location(self) -> Location {
        Location(call!(mlirValueGetLocation(self.0)))
    }

    /// Sets where a block's argument is defined.
    pub fn set_location(self, location: Location) {
        assert!(self.defining_op().is_none(), "a result has the location of its op");
        call!(mlirBlockArgumentSetLocation(self.0, location.0));
    }

    /// The op whose result this is.
    pub fn defining_op(self) -> Option<Op> {
        call!(mlirValueIsAOpResult(self.0)).then(|| Op(call!(mlirOpResultGetOwner(self.0))))
    }

    /// The op whose result this is, if it is called `name`.
    pub fn defined_by(self, name: &str) -> Option<Op> {
        self.defining_op().filter(|op| op.is(name))
    }

    /// The block that holds the definition.
    pub fn block(self) -> Block {
        match self.defining_op() {
            Some(op) => op.block(),
            None => Block(call!(mlirBlockArgumentGetOwner(self.0))),
        }
    }

    /// The value's position among its op's results or its block's arguments.
    pub fn number(self) -> usize {
        if call!(mlirValueIsAOpResult(self.0)) {
            call!(mlirOpResultGetResultNumber(self.0)) as usize
        } else {
            call!(mlirBlockArgumentGetArgNumber(self.0)) as usize
        }
    }

    /// Whether the definition is somewhere in the regions of `op`.
    pub fn is_defined_inside(self, op: Op) -> bool {
        self.block().parent().is_some_and(|parent| op.contains(parent))
    }

    /// The value of an `arith.constant`.
    pub fn constant(self) -> Option<Attribute> {
        self.defined_by("arith.constant")?.attr("value")
    }

    /// The value of an integer or index `arith.constant`.
    pub fn constant_int(self) -> Option<i64> {
        self.constant()?.as_int()
    }

    /// Each op that uses the value, with the operand's position.
    pub fn uses(self) -> Vec<(Op, usize)> {
        self.each_use().collect()
    }

    /// Like [`Self::uses`], for a search that may stop early. No use may change meanwhile.
    pub fn each_use(self) -> impl Iterator<Item = (Op, usize)> {
        let mut next = call!(mlirValueGetFirstUse(self.0));
        std::iter::from_fn(move || {
            let operand = Some(next).filter(|operand| !operand.ptr.is_null())?;
            next = call!(mlirOpOperandGetNextUse(operand));
            let position = call!(mlirOpOperandGetOperandNumber(operand)) as usize;
            Some((Op(call!(mlirOpOperandGetOwner(operand))), position))
        })
    }

    /// Whether any op uses the value.
    pub fn is_used(self) -> bool {
        !call!(mlirValueGetFirstUse(self.0)).ptr.is_null()
    }

    /// Makes every user take `other` instead.
    pub fn replace_with(self, other: Value) {
        if self != other {
            call!(mlirValueReplaceAllUsesOfWith(self.0, other.0));
        }
    }

    /// Makes the users in the regions of `scope` take `other` instead.
    pub fn replace_inside(self, scope: Op, other: Value) {
        for (user, position) in self.uses() {
            if user != scope && scope.contains(user) {
                user.set_operand(position, other);
            }
        }
    }
}
