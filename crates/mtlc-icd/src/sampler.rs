//! Sampler objects.

use mtlc_format::image;
use opencl_sys::*;

use crate::{
    context::Context,
    handle::{Kind, Ref},
};

pub struct Sampler {
    pub context: Ref<Context>,
    pub bits: image::Sampler,
    pub properties: Vec<cl_sampler_properties>,
}

impl Kind for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;
}
