//! The step that hands a matrix product to Metal Performance Shaders.

use mtlc_format::plan;

use super::Run;
use crate::{ElementType, Error, Value, backend::Product, log};

impl Run<'_> {
    /// Whether `product` has a size of zero, which MPS does not take.
    pub(super) fn is_empty(&self, product: &plan::Product) -> Result<bool, Error> {
        product.sizes.iter().try_fold(false, |found, size| Ok(found || self.size(size)? == 0))
    }

    pub(super) fn multiply(&self, step: &plan::Product) -> Result<(), Error> {
        let &plan::Product { left, right, result, element, ref sizes, transposed } = step;
        if !self.module.device().backend().has_mps() {
            return Err(self
                .damaged("it needs Metal Performance Shaders, and has no variant without".into()));
        }
        if !matches!(element, ElementType::F16 | ElementType::F32) || self.is_empty(step)? {
            return Err(self.damaged(format!("a product is empty, or of {element}")));
        }
        let [batches, rows, columns, depth] =
            sizes.each_ref().map(|size| self.size(size).map(|it| it as usize));
        let product = Product {
            element,
            batches: batches?,
            rows: rows?,
            columns: columns?,
            depth: depth?,
            transposed,
        };
        let operands = [self.buffer(left)?, self.buffer(right)?, self.buffer(result)?];
        for (storage, [rows, columns]) in operands.iter().zip(product.shapes()) {
            let count = Value::count(&[product.batches, rows, columns].map(|size| size as u64));
            storage.check(
                0,
                count.map_err(|error| self.stopped(error.to_string()))? * element.size(),
            )?;
        }
        log::trace(format_args!("multiplying with MPS: {product:?}"));
        self.session.multiply(product, operands, self.deadline)
    }
}
