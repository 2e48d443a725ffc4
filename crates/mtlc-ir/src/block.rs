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
        Op::nullable(call!(mlirBlockGetTerminator(self.0)))
            // MLIR does not know that `tm_tensor.yield` is one.
            .or_else(|| self.ops().pop().filter(|op| op.is("tm_tensor.yield")))
            .expect("the block has a terminator")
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

    /// The blocks that the terminator may go to.
    pub fn successors(self) -> Vec<Block> {
        (0..call!(mlirBlockGetNumSuccessors(self.0)))
            .map(|index| Block(call!(mlirBlockGetSuccessor(self.0, index))))
            .collect()
    }

    /// Makes the terminator go to `target` in place of successor `index`.
    pub fn set_successor(self, index: usize, target: Block) {
        let index = checked(index, call!(mlirBlockGetNumSuccessors(self.0)));
        call!(mlirOperationSetSuccessor(self.terminator().0, index, target.0));
    }

    /// How many branches lead here.
    pub fn predecessor_count(self) -> usize {
        call!(mlirBlockGetNumPredecessors(self.0)) as usize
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
            pending.extend(block.successors().into_iter().filter(|&next| reached.insert(next)));
        }
        // Such blocks may use each other's values, so they must be destroyed together.
        let unreachable = Region(call!(mlirRegionCreate()));
        let blocks = self.blocks().into_iter();
        blocks.filter(|block| !reached.contains(block)).for_each(|block| unreachable.append(block));
        call!(mlirRegionDestroy(unreachable.0));
    }

    /// Moves `block` from its region to the end of this one.
    pub fn append(self, block: Block) {
        call!(mlirBlockDetach(block.0));
        call!(mlirRegionAppendOwnedBlock(self.0, block.0));
    }

    /// Replaces this region's blocks with those of `other`, which is left empty.
    pub fn take_blocks(self, other: Region) {
        call!(mlirRegionTakeBody(self.0, other.0));
    }
}
