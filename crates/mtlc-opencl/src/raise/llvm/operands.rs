//! Reads operands, constants among them.

use super::{
    Operand, Scalar, Type, Value,
    tokens::{Cursor, Token, unescape},
    types::Types,
};

/// What the attributes of a parameter or argument say.
#[derive(Default)]
pub struct Attributes {
    pub by_value: Option<Type>,
    pub alignment: Option<u64>,
}

/// The opcodes of constant expressions.
const EXPRESSIONS: [&str; 10] = [
    "getelementptr",
    "ptrtoint",
    "inttoptr",
    "addrspacecast",
    "bitcast",
    "trunc",
    "add",
    "sub",
    "mul",
    "xor",
];

/// The other words with which a value can start.
const VALUES: [&str; 8] =
    ["true", "false", "null", "zeroinitializer", "undef", "poison", "splat", "c"];

impl<'a> Types<'a> {
    /// A type and a value.
    pub fn operand(&self, cursor: &mut Cursor<'a>) -> Option<Operand<'a>> {
        let ty = self.parse_after_flags(cursor)?;
        self.value(cursor, ty)
    }

    /// Reads on until a value is next.
    pub fn attributes(&self, cursor: &mut Cursor<'a>) -> Option<Attributes> {
        let mut attributes = Attributes::default();
        while let Some(Token::Word(word)) = cursor.peek()
            && word.starts_with(char::is_alphabetic)
            && !EXPRESSIONS.contains(&word)
            && !VALUES.contains(&word)
        {
            cursor.next();
            if word == "align" {
                attributes.alignment = cursor.number();
            } else if word == "byval" {
                cursor.mark('(')?;
                attributes.by_value = self.parse(cursor);
                cursor.mark(')')?;
            } else {
                cursor.skip_parentheses();
            }
        }
        Some(attributes)
    }

    /// A value whose type is known.
    pub fn value(&self, cursor: &mut Cursor<'a>, ty: Type) -> Option<Operand<'a>> {
        let parts = |cursor: &mut Cursor<'a>, close| {
            cursor.list(close, |cursor| self.operand(cursor)).map(Value::Aggregate)
        };
        let value = match cursor.next()? {
            Token::Local(name) => Value::Local(name),
            Token::Global(name) => Value::Global(name),
            Token::Word("true") => Value::Bits(1),
            Token::Word("false" | "null" | "zeroinitializer") => Value::Zero,
            Token::Word("undef" | "poison") => Value::Undefined,
            Token::Word("c") => {
                let Token::Text(text) = cursor.next()? else { return None };
                Value::Bytes(unescape(text))
            }
            Token::Word("splat") => {
                cursor.mark('(')?;
                Value::Splat(cursor.list(')', |cursor| self.operand(cursor))?.pop()?.into())
            }
            Token::Word(opcode) if EXPRESSIONS.contains(&opcode) => {
                while !cursor.eat(Token::Mark('(')) {
                    cursor.word()?;
                }
                let operation = self.expression(cursor, opcode)?;
                cursor.mark(')')?;
                Value::Expression(operation.into())
            }
            Token::Word(number) if ty == Type::LongLong => {
                let bits = number.parse::<i128>().ok()?;
                Value::Halves([bits as u64, (bits >> 64) as u64])
            }
            Token::Word(number) => Value::Bits(bits(number, ty.lanes()?.0)?),
            Token::Mark('[') => parts(cursor, ']')?,
            Token::Mark('{') => parts(cursor, '}')?,
            Token::Mark('<') if cursor.eat(Token::Mark('{')) => {
                let packed = parts(cursor, '}');
                cursor.mark('>').and(packed)?
            }
            Token::Mark('<') => parts(cursor, '>')?,
            _ => return None,
        };
        Some(Operand { ty, value })
    }
}

fn bits(number: &str, ty: Scalar) -> Option<u64> {
    let hexadecimal = |prefix| u64::from_str_radix(number.strip_prefix(prefix)?, 16).ok();
    // A `float` is printed as the `double` of the same value.
    let double = || hexadecimal("0x").or_else(|| number.parse().ok().map(f64::to_bits));
    match ty {
        Scalar::Half => hexadecimal("0xH"),
        Scalar::Double => double(),
        Scalar::Float => {
            let wide = double()?;
            // Converting a NaN could change its bits.
            let nan = wide >> 63 << 31 | 0x7f80_0000 | wide >> 29 & 0x7f_ffff;
            let value = f64::from_bits(wide);
            Some(if value.is_nan() { nan } else { (value as f32).to_bits().into() })
        }
        _ => Some(number.parse::<i128>().ok()? as u64 & u64::MAX >> (64 - ty.bits().min(64))),
    }
}
