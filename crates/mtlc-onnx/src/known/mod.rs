//! The elements of small tensors that are made of constants and sizes.
//!
//! No operator has code for folding. Each writes its ordinary IR, and this module interprets that IR
//! on [`Number`]s. What it cannot follow is simply not known, and is computed at run time.

mod arithmetic;
mod on_host;
mod tensors;

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use mtlc_ir::{Attribute, Block, Builder, Op, Type, Value};

use crate::size::Size;

/// The most elements of a known tensor, and the most iterations of an op that makes one.
pub const MOST_ELEMENTS: i64 = 1024;
/// The most ops that one question follows back.
const DEEPEST: usize = 64;

/// An element. An integer is sign-extended whatever its type, except that a `bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(Size),
    Float(f64),
    /// A float that the host computes from sizes.
    Computed(Value),
}

impl Number {
    pub fn int(self) -> Option<Size> {
        if let Self::Int(size) = self { Some(size) } else { None }
    }

    pub fn float(self) -> Option<f64> {
        if let Self::Float(number) = self { Some(number) } else { None }
    }

    /// As a scalar of type `ty`.
    pub fn value(self, at: Builder, ty: Type) -> Value {
        match self {
            Self::Float(number) => at.float(ty, number),
            Self::Computed(value) => value,
            Self::Int(truth) if ty.integer_width() == Some(1) => truth.condition(at),
            Self::Int(size) => match size.fixed() {
                Some(number) => at.int(ty, number),
                None => at.cast("arith.index_cast", size.value(at), ty),
            },
        }
    }

    fn of(constant: Attribute) -> Option<Self> {
        let int = constant.as_int().map(|number| Self::Int(number.into()));
        int.or_else(|| constant.as_float().map(Self::Float))
    }
}

/// In row-major order. A scalar has one.
pub type Elements = Rc<[Number]>;

#[derive(Default)]
struct Memory {
    answers: HashMap<Value, Option<Elements>>,
    /// The generics that were interpreted to their end, and so cannot fail at run time.
    interpreted: Vec<Op>,
}

thread_local! {
    /// No op is erased while this is in use, so no address stands for two values.
    static MEMORY: RefCell<Memory> = RefCell::default();
}

/// The elements of a tensor or scalar on the host, if they are known.
pub fn elements(value: Value) -> Option<Elements> {
    Interpreter::new(0, None).outer(value)
}

/// Likewise, and has the host compute at `at` the floats that come from sizes, as in
/// `floor(height * 1.5)`. `at` is the end of a block of the host.
pub fn computed_elements(at: Builder, value: Value) -> Option<Elements> {
    Interpreter::new(0, Some(at)).outer(value)
}

/// Notes that `value` holds `elements`.
pub fn remember(value: Value, elements: Elements) {
    MEMORY.with_borrow_mut(|memory| memory.answers.insert(value, Some(elements)));
}

/// Forgets all values, and gives the generics that were interpreted, each after those that it uses.
pub fn forget() -> Vec<Op> {
    MEMORY.take().interpreted
}

/// One iteration of the body of an op, or one op of the host.
struct Interpreter {
    depth: usize,
    host: Option<Builder>,
    counters: Vec<i64>,
    locals: HashMap<Value, Number>,
}

impl Interpreter {
    fn new(depth: usize, host: Option<Builder>) -> Self {
        Self { depth, host, counters: Vec::new(), locals: HashMap::new() }
    }

    /// The elements of a value of the host.
    fn outer(&self, value: Value) -> Option<Elements> {
        if let Some(answer) = MEMORY.with_borrow(|memory| memory.answers.get(&value).cloned()) {
            return answer;
        }
        let ty = value.ty();
        if let Some(size) = ty.is_index().then(|| Size::meaning(value)).flatten() {
            return Some([Number::Int(size)].into());
        }
        let is_small = ty.element_count().is_some_and(|count| count <= MOST_ELEMENTS);
        let op = value.defining_op().filter(|_| is_small && self.depth < DEEPEST)?;
        // An answer is kept, so it may not use values of a block inside that of `op`.
        let host = self.host.filter(|at| at.block() == op.block());
        let mut inner = Self::new(self.depth + 1, host);
        let results = if ty.is_tensor() {
            tensors::interpret(&mut inner, op)
        } else {
            inner.step(op).map(|numbers| numbers.into_iter().map(|it| vec![it]).collect())
        };
        MEMORY.with_borrow_mut(|memory| {
            memory.interpreted.extend((results.is_some() && op.is("linalg.generic")).then_some(op));
            let mut results = results.into_iter().flatten();
            for result in op.results() {
                memory.answers.insert(result, results.next().map(Elements::from));
            }
            memory.answers[&value].clone()
        })
    }

    fn scalar(&self, value: Value) -> Option<Number> {
        self.locals.get(&value).copied().or_else(|| self.outer(value)?.first().copied())
    }

    fn fixed(&self, value: Value) -> Option<i64> {
        self.scalar(value)?.int()?.fixed()
    }

    /// Runs a block whose arguments are among the locals, and gives what it yields.
    fn block(&mut self, block: Block) -> Option<Vec<Number>> {
        let end = block.terminator();
        for op in block.ops().into_iter().filter(|&op| op != end) {
            let results = self.step(op)?;
            self.locals.extend(op.results().into_iter().zip(results));
        }
        end.operands().into_iter().map(|value| self.scalar(value)).collect()
    }

    /// Runs an op whose results are scalars.
    fn step(&mut self, op: Op) -> Option<Vec<Number>> {
        let operands = op.operands();
        let result = match op.name() {
            "arith.constant" => Number::of(op.attr("value")?)?,
            "linalg.index" => Number::Int((*self.counters.get(op.int("dim")? as usize)?).into()),
            "cf.assert" => return (self.fixed(operands[0])? != 0).then(Vec::new),
            "scf.if" if op.results().iter().any(|result| result.ty().is_tensor()) => return None,
            "scf.if" => {
                let taken = op.region(usize::from(self.fixed(operands[0])? == 0)).entry();
                return taken.map_or(Some(Vec::new()), |block| self.block(block));
            }
            "tensor.extract" => {
                let elements = self.outer(operands[0])?;
                let indices: Option<Vec<_>> =
                    operands[1..].iter().map(|&it| self.fixed(it)).collect();
                elements[tensors::offset(&indices?, &tensors::shape(operands[0])?)?]
            }
            "tensor.dim" => {
                let axis = usize::try_from(self.fixed(operands[1])?).ok()?;
                Number::Int((*operands[0].ty().shape().get(axis)?)?.into())
            }
            _ if op.results().len() == 1 && matches!(op.dialect(), "arith" | "math") => {
                let numbers: Option<Vec<_>> = operands.iter().map(|&it| self.scalar(it)).collect();
                let numbers = numbers?;
                arithmetic::apply(op, &numbers)
                    .or_else(|| on_host::apply(self.host?, op, &numbers))?
            }
            _ => return None,
        };
        Some(vec![result])
    }
}
