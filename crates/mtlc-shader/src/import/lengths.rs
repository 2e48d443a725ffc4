//! The lengths of runtime arrays, which become hidden constants: the loader passes no buffer sizes.

use std::collections::HashMap;

use mtlc_format::manifest::TrailingArray;
use mtlc_spirv::{
    Error,
    constants::PushConstants,
    program::{Numeric, Program, copy_as, id},
    rewriter::{self, Rewriter},
};
use rspirv::spirv::{Op, Word};

use super::{bindings::Binding, contents};

/// Appends a word to the push constants, which have `first_word` so far, for each binding that has
/// a `length`. `OpArrayLength` then reads that.
pub(super) fn pass_as_constants(
    program: &mut Program,
    bindings: &[Binding],
    first_word: u32,
) -> Result<(), Error> {
    let measured = bindings.iter().filter_map(|b| Some((&b.variables, b.buffer.length?)));
    let count = measured.clone().count();
    if count == 0 && !program.code().any(|each| each.class.opcode == Op::ArrayLength) {
        return Ok(());
    }
    let constants = PushConstants::extend(program, first_word, &vec!["length".into(); count]);
    let mut lengths = HashMap::new();
    for (member, (variables, array)) in (0..).zip(measured) {
        lengths.extend(variables.iter().map(|&variable| (variable, (member, array))));
    }

    let mut outcome = Ok(());
    rewriter::replace(program, |body, instruction| {
        let value = match instruction.class.opcode {
            Op::ArrayLength => {
                let buffer = id(&instruction, 0);
                let own = contents::trailing_array(body.program, buffer);
                let (Some(&(member, passed)), Some(own)) = (lengths.get(&buffer), own) else {
                    let advice = "take it of the buffer's variable, or pass it as a constant";
                    outcome = Err(Error::unsupported("length of a buffer's pointer", advice));
                    return;
                };
                let count = constants.load(body, member);
                recount(body, count, passed, own)
            }
            _ => return body.keep(instruction),
        };
        body.keep(copy_as(&instruction, value));
    });
    outcome
}

/// The length of the array `own`, which shares a buffer with `count` elements of `passed`.
fn recount(body: &mut Rewriter, count: Word, passed: TrailingArray, own: TrailingArray) -> Word {
    if own == passed {
        return count;
    }
    // Counted in the largest unit that divides all four, so that large buffers do not overflow.
    let sizes = [passed.stride.get(), passed.offset, own.offset, own.stride.get()];
    let shift = sizes.iter().fold(0, |all, size| all | size).trailing_zeros();
    let [stride, offset, own_offset, own_stride] = sizes.map(|size| body.number(size >> shift));
    let size = body.emit(Op::IMul, Numeric::U32, &[count, stride]);
    let size = body.emit(Op::IAdd, Numeric::U32, &[size, offset]);
    let is_short = body.emit(Op::ULessThan, Numeric::BOOL, &[size, own_offset]);
    let size = body.emit(Op::Select, Numeric::U32, &[is_short, own_offset, size]);
    let rest = body.emit(Op::ISub, Numeric::U32, &[size, own_offset]);
    body.emit(Op::UDiv, Numeric::U32, &[rest, own_stride])
}
