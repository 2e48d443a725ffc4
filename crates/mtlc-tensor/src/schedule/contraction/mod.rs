//! Matrix products and convolutions: in [`tiled`] form, or [`streamed`] if one side is thin.
//!
//! Where the result gives too few threadgroups, the depth is split into parts, and a second kernel
//! sums them.

mod cost;
mod defaults;
mod norm;
mod pairs;
mod product;
mod shape;
mod siblings;
mod streamed;
mod sum_of_parts;
mod tiled;
mod variants;

use std::rc::Rc;

use mtlc_format::target::Target;
use mtlc_ir::{Result, Type};

use self::{
    cost::{Method, Sizes},
    defaults::Defaults,
    product::Product,
};
pub use self::{shape::has_matrices, siblings::Siblings};
use super::{Dispatch, Knobs, Schedule, Variant, Writer};
use crate::analysis::{Analysis, Index};

#[derive(Clone)]
pub struct Contraction {
    product: Rc<Product>,
    target: Target,
    method: Method,
    parts: i64,
    /// Whether this is the kernel that sums the parts.
    is_sum: bool,
    /// Whether parameters were stated, which then hold for all sizes and devices.
    is_pinned: bool,
}

impl Contraction {
    /// The schedule, if the dispatch is one contraction and what follows from each of its elements.
    pub fn new(
        dispatch: &Dispatch,
        analysis: &mut Analysis,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Option<Self>> {
        let Some(product) = Product::of(dispatch, analysis) else { return Ok(None) };
        let defaults = Defaults::new(&product, target, dispatch);
        let sizes = Sizes::typical(&product.extents(analysis));
        let (method, parts) = defaults.choose(sizes, knobs)?;
        let is_pinned = knobs.has_stated();
        Ok(Some(Self {
            product: product.into(),
            target: *target,
            method,
            parts,
            is_sum: parts > 1,
            is_pinned,
        }))
    }
}

impl Schedule for Contraction {
    fn name(&self) -> &'static str {
        match self.method {
            _ if self.is_sum => "contraction_sum",
            Method::Streamed(_) if self.parts > 1 => "partial_matrix_vector",
            Method::Streamed(_) => "matrix_vector",
            Method::Tiled(_) if self.parts > 1 => "partial_contraction",
            Method::Tiled(_) if self.product.root.has_window() => "convolution",
            Method::Tiled(_) => "contraction",
        }
    }

    fn threads(&self) -> i64 {
        match self.method {
            _ if self.is_sum => sum_of_parts::THREADS,
            Method::Tiled(shape) => shape.threads(),
            Method::Streamed(shape) => shape.threads,
        }
    }

    fn threadgroups(&self, _: &Dispatch, analysis: &mut Analysis) -> Index {
        match self.is_sum {
            true => sum_of_parts::threadgroups(&self.product, analysis),
            false => self.product.grid(analysis, self.method.tile(), self.parts).iter().product(),
        }
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let (product, parts) = (&*self.product, self.parts);
        match &self.method {
            _ if self.is_sum => sum_of_parts::write(product, parts, dispatch, writer),
            Method::Tiled(shape) => tiled::write(product, shape, parts, dispatch, writer),
            Method::Streamed(shape) => streamed::write(product, shape, parts, dispatch, writer),
        }
    }

    fn uses_matrices(&self) -> bool {
        !self.is_sum && matches!(self.method, Method::Tiled(shape) if shape.uses_matrices)
    }

    fn variants(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Vec<Variant> {
        if self.is_pinned {
            return Vec::new();
        }
        let defaults = Defaults::new(&self.product, &self.target, dispatch);
        variants::list(&defaults, &self.product.extents(analysis))
    }

    fn earlier_stages(&self) -> Vec<Box<dyn Schedule>> {
        let first = self.is_sum.then(|| Box::new(Self { is_sum: false, ..self.clone() }) as _);
        first.into_iter().collect()
    }

    fn scratch(&self, _: &Dispatch, analysis: &mut Analysis) -> Vec<(Type, Index)> {
        let count = self.product.extents(analysis).results() * self.parts;
        Vec::from_iter((self.parts > 1 && !self.is_sum).then_some((self.product.wide, count)))
    }
}
