//! A lowered kernel as the statements of a language like C: with `break`, `continue`, `return`,
//! `for` clauses, and variables that are assigned many times.
//!
//! | Step | Leaves |
//! |---|---|
//! | `build`, `ahead` | A tree in which a `yield` that decides the tests after it is a jump |
//! | `clauses` | The test at the top of a loop, and the step of its counter |
//! | `prune` | Only what the kernel needs, so none of the flags that stood for jumps |
//! | `variables` | A variable for each value that control flow merges, shared where it can be |

mod ahead;
mod build;
mod clauses;
mod prune;
mod tree;
mod variables;

use mtlc_ir::{Op, Result};

pub(crate) use self::{
    tree::{Aliases, Choice, Formula, Jump, Loop, Node, Sequence, Source, Target},
    variables::Variables,
};

pub(crate) struct Flow {
    pub body: Sequence,
    pub aliases: Aliases,
    pub variables: Variables,
}

impl Flow {
    pub fn of(kernel: Op) -> Result<Self> {
        let (mut body, aliases) = build::build(kernel)?;
        prune::prune(&mut body, &aliases);
        let variables = variables::assign(&body, &aliases);
        Ok(Self { body, aliases, variables })
    }
}
