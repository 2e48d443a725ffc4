//! Reads and evaluates constant expressions in one go. Anything else gives `None`.

use std::{collections::HashMap, mem};

use naga::{BinaryOperator, Expression, Literal, Scalar, UnaryOperator};

use super::{
    arithmetic,
    constructors::{self, Constructor},
    functions, literals, packing,
    value::{Numbers, Shape, Type, Value},
};
use crate::wgsl::syntax::Tokens;

/// With how tightly each binds. Each comes before those that it starts with.
const OPERATORS: [(&str, u8, BinaryOperator); 18] = {
    use BinaryOperator::*;
    [
        ("||", 1, LogicalOr),
        ("&&", 1, LogicalAnd),
        ("|", 2, InclusiveOr),
        ("^", 2, ExclusiveOr),
        ("&", 2, And),
        ("<<", 4, ShiftLeft),
        (">>", 4, ShiftRight),
        ("==", 3, Equal),
        ("!=", 3, NotEqual),
        ("<=", 3, LessEqual),
        (">=", 3, GreaterEqual),
        ("<", 3, Less),
        (">", 3, Greater),
        ("+", 5, Add),
        ("-", 5, Subtract),
        ("*", 6, Multiply),
        ("/", 6, Divide),
        ("%", 6, Modulo),
    ]
};

#[derive(Clone)]
pub(super) enum Entity {
    Value(Value),
    Type(Type),
}

/// `None` is any other thing, such as a variable or a function.
pub(super) type Meaning = Option<Entity>;

enum Global<'a> {
    /// With its keyword, and the token after its name.
    Unread(&'a str, usize),
    Read(Meaning),
}

pub(super) struct Evaluator<'a> {
    globals: HashMap<&'a str, Global<'a>>,
    /// The local names. The innermost scope is the last.
    pub(super) scopes: Vec<HashMap<&'a str, Meaning>>,
    tokens: &'a Tokens<'a>,
    /// The next token.
    at: usize,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(tokens: &'a Tokens<'a>) -> Self {
        let declarations = tokens.declarations();
        let globals =
            declarations.iter().map(|it| (it.name, Global::Unread(it.keyword, it.after_name)));
        let mut evaluator = Self { globals: globals.collect(), scopes: Vec::new(), tokens, at: 0 };
        // In this order, a long chain of constants takes no deep recursion.
        for declaration in declarations {
            evaluator.look_up(declaration.name);
        }
        evaluator
    }

    /// The value of the constant whose name ends at the token `at`.
    pub(super) fn initializer(&mut self, at: usize) -> Option<Value> {
        self.at = at;
        let ty = if self.eat(":") { Some(self.ty()?) } else { None };
        self.expect("=")?;
        let value = self.expression()?;
        self.expect(";")?;
        ty.map_or(Some(value.clone()), |ty| value.convert(&ty))
    }

    /// If a call, name or number that naga must not see starts at the token `at`: its value and its end.
    pub(super) fn unfit_for_naga(&mut self, at: usize) -> Option<(Value, usize)> {
        self.at = at;
        let value = match self.look_up(self.peek()) {
            Some(Some(Entity::Value(parts @ Value::Parts(_)))) => {
                self.at += 1;
                // Otherwise it names a member or parameter.
                (self.peek() != ":").then_some(parts)?
            }
            // naga reads no hexadecimal `f16`.
            _ if self.peek().starts_with("0x") || self.peek().starts_with("0X") => {
                self.primary()
                    .filter(|it| it.ty() == Some(Type::Numbers(Shape::SCALAR, Scalar::F16)))?
            }
            _ => self.call().filter(|(_, is_unfit)| *is_unfit)?.0,
        };
        let is_parts = matches!(value, Value::Parts(_));
        let value = if is_parts && self.eat(".") { value.member(self.next())? } else { value };
        Some((value, self.at))
    }

    /// `None` if the shader does not declare `name`.
    fn look_up(&mut self, name: &'a str) -> Option<Meaning> {
        if let Some(meaning) = self.scopes.iter().rev().find_map(|scope| scope.get(name)) {
            return Some(meaning.clone());
        }
        let (keyword, at) = match *self.globals.get(name)? {
            Global::Read(ref meaning) => return Some(meaning.clone()),
            Global::Unread(keyword, at) => (keyword, at),
        };
        // This ends a cycle, which naga refuses.
        self.globals.insert(name, Global::Read(None));
        let back = mem::replace(&mut self.at, at);
        let meaning = match keyword {
            "const" => self.initializer(at).map(Entity::Value),
            "alias" => self.expect("=").and_then(|()| self.ty()).map(Entity::Type),
            "struct" => self.members().map(Entity::Type),
            _ => None,
        };
        self.at = back;
        self.globals.insert(name, Global::Read(meaning.clone()));
        Some(meaning)
    }

    fn members(&mut self) -> Option<Type> {
        let mut members = Vec::new();
        while !self.eat("}") {
            let colon = self.tokens.find(self.at, &[":"])?;
            self.at = colon + 1;
            members.push((self.tokens.word(colon - 1).to_owned(), self.ty()?));
            self.eat(",");
        }
        Some(Type::Struct(members.into()))
    }

    fn ty(&mut self) -> Option<Type> {
        match self.constructor()? {
            Constructor::Of(ty) => Some(ty),
            _ => None,
        }
    }

    fn constructor(&mut self) -> Option<Constructor> {
        let name = self.next();
        let constructor = match self.look_up(name) {
            Some(Some(Entity::Type(ty))) => Constructor::Of(ty),
            Some(_) => return None,
            None => constructors::predeclared(name)?,
        };
        if matches!(constructor, Constructor::Of(_)) || !self.eat("<") {
            return Some(constructor);
        }
        let ty = match (constructor, self.ty()?) {
            (Constructor::Numbers(shape), Type::Numbers(Shape::SCALAR, scalar)) => {
                Type::Numbers(shape, scalar)
            }
            (Constructor::Array, element) => {
                self.expect(",")?;
                Type::Array(element.into(), self.operation(0, true)?.count()?)
            }
            _ => return None,
        };
        self.close(">")?;
        Some(Constructor::Of(ty))
    }

    fn expression(&mut self) -> Option<Value> {
        self.operation(0, false)
    }

    /// Takes the operators that bind more tightly than `level`.
    fn operation(&mut self, level: u8, is_in_template: bool) -> Option<Value> {
        let mut left = self.unary()?;
        loop {
            let rest = &self.tokens.text[self.tokens.offset(self.at)..];
            let found = OPERATORS.iter().find(|(sign, ..)| rest.starts_with(sign));
            let Some(&(sign, binding, op)) = found.filter(|(sign, binding, _)| {
                *binding > level && !(is_in_template && sign.starts_with('>'))
            }) else {
                return Some(left);
            };
            self.at += sign.len();
            let operand = left.numbers()?.clone();
            if let (BinaryOperator::LogicalOr, [Literal::Bool(true)])
            | (BinaryOperator::LogicalAnd, [Literal::Bool(false)]) = (op, &operand.lanes[..])
            {
                self.skip_operands();
                return Some(left);
            }
            let right = self.operation(binding, is_in_template)?.numbers()?.clone();
            left = Value::Numbers(arithmetic::binary(op, [operand, right])?);
        }
    }

    /// Goes to the end of an expression whose rest is not evaluated, and so need have no value.
    fn skip_operands(&mut self) {
        let mut depth = 0;
        loop {
            match self.peek() {
                "" | ";" => return,
                ")" | "]" | "," if depth == 0 => return,
                ")" | "]" => depth -= 1,
                "(" | "[" => depth += 1,
                // Its template list has a comma.
                "array" if depth == 0 => {
                    self.constructor();
                    continue;
                }
                _ => {}
            }
            self.at += 1;
        }
    }

    fn unary(&mut self) -> Option<Value> {
        let op = match self.peek() {
            "-" => UnaryOperator::Negate,
            "!" => UnaryOperator::LogicalNot,
            "~" => UnaryOperator::BitwiseNot,
            _ => return self.postfix(),
        };
        self.at += 1;
        let operand = self.unary()?.numbers()?.clone();
        arithmetic::evaluate(&[operand], |it| Some(Expression::Unary { op, expr: it[0] }))
            .map(Value::Numbers)
    }

    fn postfix(&mut self) -> Option<Value> {
        let mut value = self.primary()?;
        loop {
            if self.eat(".") {
                value = value.member(self.next())?;
            } else if self.eat("[") {
                value = value.element(self.expression()?.count()?)?;
                self.expect("]")?;
            } else {
                return Some(value);
            }
        }
    }

    fn primary(&mut self) -> Option<Value> {
        let scalar = |lane| Some(Value::Numbers(Numbers::new(vec![lane])));
        let word = self.peek();
        if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            let start = self.tokens.offset(self.at);
            let (number, length) = literals::read(&self.tokens.text[start..])?;
            while self.tokens.offset(self.at) < start + length {
                self.at += 1;
            }
            scalar(number)
        } else if self.eat("true") || self.eat("false") {
            scalar(Literal::Bool(word == "true"))
        } else if self.eat("(") {
            let value = self.expression()?;
            self.expect(")").map(|()| value)
        } else if let Some(Some(Entity::Value(value))) = self.look_up(word) {
            self.at += 1;
            Some(value)
        } else {
            Some(self.call()?.0)
        }
    }

    /// Also says whether naga must not see the call.
    fn call(&mut self) -> Option<(Value, bool)> {
        let name = self.peek();
        if self.look_up(name).is_some() || constructors::predeclared(name).is_some() {
            let (constructor, arguments) = (self.constructor()?, self.arguments()?);
            let value = constructor.call(&arguments)?;
            let is_tree = value.numbers().is_some_and(|numbers| {
                numbers.shape.columns == 1 && (2..numbers.shape.rows).contains(&arguments.len())
            });
            return Some((value, is_tree));
        }
        self.at += 1;
        if name == "bitcast" {
            self.expect("<")?;
            let ty = self.ty()?;
            self.close(">")?;
            return Some((packing::bitcast(&ty, &self.arguments()?)?, true));
        }
        let function = functions::Function::named(name).filter(|_| self.peek() == "(")?;
        Some((function.call(&self.arguments()?)?, !function.is_in_naga()))
    }

    fn arguments(&mut self) -> Option<Vec<Value>> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(self.expression()?);
            if self.peek() != ")" {
                self.expect(",")?;
            }
        }
        Some(arguments)
    }

    /// Ends a list, which may have a last comma.
    fn close(&mut self, bracket: &str) -> Option<()> {
        self.eat(",");
        self.expect(bracket)
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        self.eat(word).then_some(())
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_next = self.peek() == word;
        self.at += usize::from(is_next);
        is_next
    }

    fn next(&mut self) -> &'a str {
        self.at += 1;
        self.tokens.word(self.at - 1)
    }

    fn peek(&self) -> &'a str {
        self.tokens.word(self.at)
    }
}
