//! Branches between blocks.

use crate::{Attribute, Block, Builder, OpState, Value};

impl Builder {
    /// A `cf.br`.
    pub fn jump(self, target: Block, arguments: &[Value]) {
        self.op("cf.br").operands(arguments).successors(&[target]).build();
    }

    /// A `cf.cond_br` to blocks without arguments.
    pub fn branch(self, condition: Value, then: Block, otherwise: Block) {
        let state = self.op("cf.cond_br").segments(&[&[condition], &[], &[]]);
        state.successors(&[then, otherwise]).build();
    }

    /// A `cf.switch` to blocks without arguments: the default, and then one for each case.
    pub fn switch(self, selector: Value, cases: &[u64], targets: &[Block]) {
        let values: Vec<Attribute> = cases.iter().map(|&it| selector.ty().bits_attr(it)).collect();
        self.op("cf.switch")
            .segments(&[&[selector], &[], &[]])
            .attr("case_values", selector.ty().vector(&[cases.len() as i64]).dense_attr(&values))
            .attr("case_operand_segments", self.context().i32_array_attr(&vec![0; cases.len()]))
            .successors(targets)
            .build();
    }
}

impl OpState {
    fn successors(mut self, blocks: &[Block]) -> Self {
        let count = blocks.len() as isize;
        call!(mlirOperationStateAddSuccessors(&mut self.raw, count, Block::array(blocks)));
        self
    }
}
