//! Reads the top level of a unit.

use std::collections::HashMap;

use super::{
    Block, Function, Global, Parameter, Space, Unit,
    tokens::{Cursor, Token},
    types::Types,
};

/// Fails with the line that cannot be read.
pub fn parse(text: &str) -> Result<Unit<'_>, &str> {
    let (mut unit, mut types) = (Unit::default(), Types::default());
    let mut rest = text;
    while !rest.is_empty() {
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        rest = after;
        let mut cursor = Cursor::new(line);
        match cursor.next() {
            Some(Token::Local(name)) => {
                cursor.nth(1);
                types.definitions.insert(name, cursor);
            }
            Some(Token::Meta(name)) => {
                unit.metadata.nodes.insert(name, cursor);
            }
            Some(Token::Global(name)) => {
                unit.globals.extend(global(&types, cursor).map(|global| (name, global)));
            }
            Some(Token::Word("define")) => {
                let (body, after) = rest.split_once("\n}").ok_or(line)?;
                unit.functions.push(function(&types, cursor, body).ok_or(line)?);
                rest = after;
            }
            _ => {}
        }
    }
    Ok(unit)
}

fn global<'a>(types: &Types<'a>, mut cursor: Cursor<'a>) -> Option<Global<'a>> {
    while !matches!(cursor.peek()?, Token::Word("addrspace" | "constant" | "global")) {
        cursor.next();
    }
    let space = Space::parse(&mut cursor)?;
    let ty = types.parse_after_flags(&mut cursor)?;
    Some(Global { space, contents: types.value(&mut cursor, ty.clone()), ty })
}

fn function<'a>(types: &Types<'a>, mut cursor: Cursor<'a>, body: &'a str) -> Option<Function<'a>> {
    let is_kernel = cursor.clone().any(|token| token == Token::Word("spir_kernel"));
    let result = types.parse_after_flags(&mut cursor)?;
    let Token::Global(name) = cursor.next()? else { return None };
    cursor.mark('(')?;
    let parameters = cursor.list(')', |cursor| {
        let ty = types.parse(cursor)?;
        let by_value = types.attributes(cursor)?.by_value;
        Some(Parameter { name: cursor.local()?, ty, by_value })
    })?;
    let mut attachments = HashMap::new();
    while let Some(token) = cursor.next() {
        if let Token::Meta(kind) = token
            && let Some(Token::Meta(node)) = cursor.next()
        {
            attachments.insert(kind, node);
        }
    }
    let blocks = blocks(types, body)?;
    Some(Function { name, is_kernel, result, parameters, blocks, attachments })
}

/// clang keeps the names of values, so every block has a label.
fn blocks<'a>(types: &Types<'a>, mut rest: &'a str) -> Option<Vec<Block<'a>>> {
    let mut blocks: Vec<Block<'a>> = Vec::new();
    while !rest.is_empty() {
        // A switch has a line for each case.
        let start = if rest.starts_with("  switch ") { rest.find("\n  ]")? + 1 } else { 0 };
        let end = rest[start..].find('\n').map_or(rest.len(), |end| start + end + 1);
        let text;
        (text, rest) = rest.split_at(end);
        match Cursor::new(text).next() {
            // A comment, or a debug record.
            None | Some(Token::Mark(_)) => {}
            Some(Token::Word(label) | Token::Text(label)) if !text.starts_with(' ') => {
                blocks.push(Block { label, instructions: Vec::new() });
            }
            Some(_) => blocks.last_mut()?.instructions.push(types.instruction(text)),
        }
    }
    Some(blocks)
}
