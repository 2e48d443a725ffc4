//! MLIR 22 simplifies affine expressions as it parses them, and makes `e mod q` of
//! `e + ((e floordiv q) * q - 1)`: it takes the `- 1` for a `* -1`. Other simplifications can lead
//! to that form, but each such expression has a `floordiv` in a bracketed sum, and names a variable
//! of the dividend before the bracket. There `a floordiv b` becomes `-(-(a) ceildiv b)`, which is
//! equal and which that rule does not match.
//!
//! Bytecode holds its expressions as MLIR prints them, which is simplified and without such brackets.

use std::collections::HashMap;

use super::tokens::{Token, tokens};

/// `source` with the quotients at risk rewritten, if it has any.
pub fn hide_misread(source: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(source, b"floordiv")?;
    let mut scanner = Scanner::default();
    tokens(source).for_each(|token| scanner.take(token));
    let mut edits = Vec::new();
    for Quotient { start, operator, end, .. } in scanner.at_risk {
        edits.push((start..start, " -(-("));
        edits.push((operator..operator + "floordiv".len(), ") ceildiv"));
        edits.push((end..end, ")"));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut text, mut copied) = (Vec::new(), 0);
    for (range, replacement) in &edits {
        text.extend([&source[copied..range.start], replacement.as_bytes()].concat());
        copied = range.end;
    }
    (!edits.is_empty()).then(|| [&text, &source[copied..]].concat())
}

/// Offsets in the text.
struct Quotient {
    start: usize,
    operator: usize,
    end: usize,
    /// Where the whole expression first names a variable of the dividend.
    first_named: Option<usize>,
}

/// What is known of the text since a bracket opened.
#[derive(Default)]
struct Bracket {
    start: usize,
    is_sum: bool,
    /// Where the current term starts.
    term: Option<usize>,
    has_operand: bool,
    /// The least [`Quotient::first_named`] of the current term, and of all the bracket.
    term_named: Option<usize>,
    named: Option<usize>,
    /// The quotient whose divisor has not ended.
    open: Option<Quotient>,
    /// Those here, and in inner brackets that are no sums.
    quotients: Vec<Quotient>,
}

#[derive(Default)]
struct Scanner<'a> {
    current: Bracket,
    outer: Vec<Bracket>,
    /// Where the expression first names each variable.
    names: HashMap<&'a [u8], usize>,
    at_risk: Vec<Quotient>,
}

impl<'a> Scanner<'a> {
    fn take(&mut self, token: Token<'a>) {
        let here = &mut self.current;
        match token.text {
            b"(" => {
                here.term.get_or_insert(token.start);
                let inner = Bracket { start: token.start, ..Bracket::default() };
                self.outer.push(std::mem::replace(here, inner));
            }
            b")" => self.close(token),
            b"+" | b"-" if here.has_operand => {
                here.end_operand();
                (here.is_sum, here.term, here.term_named) = (true, None, None);
            }
            b"-" => here.term = here.term.or(Some(token.start)),
            b"floordiv" if here.has_operand => {
                here.end_operand();
                let (start, operator) = (here.term.unwrap_or(token.start), token.start);
                here.open =
                    Some(Quotient { start, operator, end: 0, first_named: here.term_named });
            }
            b"*" | b"mod" | b"ceildiv" if here.has_operand => here.end_operand(),
            [b'0'..=b'9', ..] | [b'#', b'0'..=b'9', ..] => here.operand(token, None),
            name if token.is_word() || name[0] == b'%' => {
                here.operand(token, Some(*self.names.entry(name).or_insert(token.start)));
            }
            _ => {
                *here = Bracket { start: here.start, ..Bracket::default() };
                self.names = HashMap::new();
            }
        }
    }

    fn close(&mut self, token: Token) {
        self.current.end_operand();
        let inner = std::mem::replace(&mut self.current, self.outer.pop().unwrap_or_default());
        let here = &mut self.current;
        let mut quotients = inner.quotients;
        if inner.is_sum {
            let repeats =
                |quotient: &Quotient| quotient.first_named.is_some_and(|at| at < inner.start);
            self.at_risk.extend(quotients.drain(..).filter(repeats));
        }
        here.quotients.extend(quotients);
        here.operand(token, inner.named);
    }
}

impl Bracket {
    /// Notes an operand that ends with `token`.
    fn operand(&mut self, token: Token, named: Option<usize>) {
        self.term.get_or_insert(token.start);
        self.has_operand = true;
        for least in [&mut self.term_named, &mut self.named] {
            *least = least.iter().copied().chain(named).min();
        }
        self.open.iter_mut().for_each(|quotient| quotient.end = token.end());
    }

    /// Notes that the last operand has ended, which `symbol` or the `%r` of `%r#1` has not.
    fn end_operand(&mut self) {
        self.has_operand = false;
        self.quotients.extend(self.open.take());
    }
}
