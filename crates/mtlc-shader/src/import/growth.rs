//! Refuses a module whose types, constants or calls nest too deeply, or multiply as they nest.
//!
//! The validator and SPIRV-Cross walk each of these as a tree, so this reads words that nothing has
//! checked yet.

use std::collections::HashMap;

use mtlc_spirv::{Error, load::instructions};
use rspirv::spirv::{Op, Word};

const MAX_TYPE_DEPTH: u64 = 255;
const MAX_TYPE_PARTS: u64 = 1_000_000;
const MAX_CONSTANT_PARTS: u64 = 4_000_000;
const MAX_CALL_DEPTH: u64 = 1_000;
const MAX_INLINED_INSTRUCTIONS: u64 = 4_000_000;

/// A type, constant or function, written out in full.
#[derive(Clone, Copy, Default)]
struct Tree {
    depth: u64,
    size: u64,
}

#[derive(Default)]
struct Function {
    instructions: u64,
    callees: Vec<Word>,
}

/// What is malformed is left to the validator.
pub(super) fn check(words: &[u32]) -> Result<(), Error> {
    let mut trees: HashMap<Word, Tree> = HashMap::new();
    let (mut functions, mut current) = (HashMap::<Word, Function>::new(), None);
    for (op, operands) in instructions(words) {
        let of = |parts: &[Word]| {
            let trees = parts.iter().map(|part| trees.get(part).copied());
            join(0, trees.map(|tree| tree.unwrap_or(Tree { depth: 0, size: 1 })))
        };
        match (op, operands) {
            (Some(Op::TypeStruct), [id, members @ ..]) => {
                trees.insert(*id, check_type(of(members))?);
            }
            (Some(Op::TypeArray | Op::TypeRuntimeArray), [id, element, ..]) => {
                trees.insert(*id, check_type(of(&[*element]))?);
            }
            (Some(Op::ConstantComposite | Op::SpecConstantComposite), [_, id, parts @ ..]) => {
                let tree = of(parts);
                Error::check_limit("scalars in one constant", tree.size, MAX_CONSTANT_PARTS)?;
                trees.insert(*id, tree);
            }
            (Some(Op::Function), [_, id, ..]) => current = Some(*id),
            (Some(Op::Line | Op::NoLine), _) => {}
            _ => {
                let Some(id) = current else { continue };
                let function = functions.entry(id).or_default();
                function.instructions += 1;
                function.callees.extend(operands.get(2).filter(|_| op == Some(Op::FunctionCall)));
            }
        }
    }
    let mut ids: Vec<Word> = functions.keys().copied().collect();
    ids.sort_unstable();
    let mut inlined = HashMap::new();
    ids.into_iter().try_for_each(|id| inline(id, 0, &functions, &mut inlined).map(drop))
}

fn join(own_size: u64, parts: impl IntoIterator<Item = Tree>) -> Tree {
    parts.into_iter().fold(Tree { depth: 1, size: own_size }, |whole, part| Tree {
        depth: whole.depth.max(part.depth + 1),
        size: whole.size + part.size,
    })
}

fn check_type(tree: Tree) -> Result<Tree, Error> {
    Error::check_limit("structs and arrays inside each other", tree.depth, MAX_TYPE_DEPTH)?;
    Error::check_limit("members at any depth of one struct", tree.size, MAX_TYPE_PARTS)?;
    Ok(Tree { size: tree.size.max(1), ..tree })
}

/// The function `id`, which is reached through `callers` others.
fn inline(
    id: Word,
    callers: u64,
    functions: &HashMap<Word, Function>,
    inlined: &mut HashMap<Word, Tree>,
) -> Result<Tree, Error> {
    let check_depth = |calls| Error::check_limit("calls in a chain", calls, MAX_CALL_DEPTH);
    let (None, Some(function)) = (inlined.get(&id), functions.get(&id)) else {
        return Ok(inlined.get(&id).copied().unwrap_or_default());
    };
    check_depth(callers)?;
    // This ends a recursion, which the validator refuses.
    inlined.insert(id, Tree::default());
    let callees = function.callees.iter().map(|&id| inline(id, callers + 1, functions, inlined));
    let tree = join(function.instructions, callees.collect::<Result<Vec<_>, _>>()?);
    check_depth(tree.depth - 1)?;
    let what = "instructions with all calls inlined";
    Error::check_limit(what, tree.size, MAX_INLINED_INSTRUCTIONS)?;
    inlined.insert(id, tree);
    Ok(tree)
}
