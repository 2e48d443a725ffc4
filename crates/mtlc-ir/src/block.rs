//! Blocks and regions.

use std::{collections::HashSet, iter::successors};

use crate::{Location, Op, Type, Value, ffi::checked};

handle! {
    /// A list of ops.
    Block(MlirBlock)
}

handle! {
    /// A list of blocks inside an op.
    Region(MlirRegion)
}

impl Block {
    /// The op that holds this block.
    pub fn parent(self) -> Option<Op> {
        Op::nullable(call!(mlirBlockGetParentOperation(self.0)))
    }

    /// The region that holds this block.
    pub fn region(self) -> Region {
        Region(call!(mlirBlockGetParentRegion(self.0)))
    }

    /// The ops, as a snapshot that stays valid while they are rewritten one by one.
    pub fn ops(self) -> Vec<Op> {
        successors(self.first_op(), |op| op.next()).collect()
    }

    /// The first op.
    pub fn first_op(self) -> Option<Op> {
        Op::nullable(call!(mlirBlockGetFirstOperation(self.0)))
    }

    /// The terminator, which the block must have.
    pub fn terminator(self) -> Op {
        Op::nullable(call!(mlirBlockGetTerminator(self.0))).expect("the block has a terminator")
    }

    /// The arguments.
    pub fn arguments(self) -> Vec<Value> {
        (0..call!(mlirBlockGetNumArguments(self.0)))
            .map(|index| Value(call!(mlirBlockGetArgument(self.0, index))))
            .collect()
    }

    /// One argument.
    pub fn argument(self, index: usize) -> Value {
        let index = checked(index, call!(mlirBlockGetNumArguments(self.0)));
        Value(call!(mlirBlockGetArgument(self.0, index)))
    }

    /// Appends an argument.
    pub fn add_argument(self, ty: Type, location: Location) -> Value {
        Value(call!(mlirBlockAddArgument(self.0, ty.0, location.0)))
    }

    /// Removes an argument that nothing uses.
    pub fn erase_argument(self, index: usize) {
        assert!(!self.argument(index).is_used(), "argument {index} is still used");
        call!(mlirBlockEraseArgument(self.0, index as u32));
    }

    /// Moves `op` here, from a block or from nowhere: before `before`, or else to the end.
    pub fn insert(self, op: Op, before: Option<Op>) {
        op.detach();
        match before {
            Some(before) => call!(mlirBlockInsertOwnedOperationBefore(self.0, before.0, op.0)),
            None => call!(mlirBlockAppendOwnedOperation(self.0, op.0)),
        }
    }

    /// The op in this block that defines the symbol `name`.
    pub fn symbol(self, name: &str) -> Option<Op> {
        successors(self.first_op(), |op| op.next()).find(|op| op.symbol_name() == Some(name))
    }
}

impl Region {
    /// The blocks.
    pub fn blocks(self) -> Vec<Block> {
        successors(self.entry(), |block| Block::nullable(call!(mlirBlockGetNextInRegion(block.0))))
            .collect()
    }

    /// The first block.
    pub fn entry(self) -> Option<Block> {
        Block::nullable(call!(mlirRegionGetFirstBlock(self.0)))
    }

    /// Appends an empty block.
    pub fn add_block(self, arguments: &[Type], location: Location) -> Block {
        let locations = vec![location; arguments.len()];
        let block = call!(mlirBlockCreate(
            arguments.len() as isize,
            Type::array(arguments),
            Location::array(&locations)
        ));
        call!(mlirRegionAppendOwnedBlock(self.0, block));
        Block(block)
    }

    /// Erases the blocks that no path from the first one reaches.
    pub fn erase_unreachable_blocks(self) {
        let mut pending = Vec::from_iter(self.entry());
        let mut reached: HashSet<Block> = pending.iter().copied().collect();
        while let Some(block) = pending.pop() {
            let successors = (0..call!(mlirBlockGetNumSuccessors(block.0)))
                .map(|index| Block(call!(mlirBlockGetSuccessor(block.0, index))));
            pending.extend(successors.filter(|&successor| reached.insert(successor)));
        }
        // Such blocks may use each other's values, so they must be destroyed together.
        let unreachable = call!(mlirRegionCreate());
        for block in self.blocks().into_iter().filter(|block| !reached.contains(block)) {
            call!(mlirBlockDetach(block.0));
            call!(mlirRegionAppendOwnedBlock(unreachable, block.0));
        }
        call!(mlirRegionDestroy(unreachable));
    }

    /// Replaces this region's blocks with those of `other`, which is left empty.
    pub fn take_blocks(self, other: Region) {
        call!(mlirRegionTakeBody(self.0, other.0));
    }
}
