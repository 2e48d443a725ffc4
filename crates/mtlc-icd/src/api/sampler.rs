//! Samplers.

use mtlc_format::image::{Addressing, Sampler as Bits};
use opencl_sys::*;

use crate::{
    context::Context,
    ffi::{In, Out, Result, ensure, produce, status},
    handle::{Handle, Object},
    info::{answer, reply},
    sampler::Sampler,
};

/// One of the three things that a sampler says.
struct Setting {
    name: cl_sampler_info,
    /// Each value with its bits, the default first.
    values: &'static [(u32, u32)],
}

const SETTINGS: [Setting; 3] = [
    Setting {
        name: CL_SAMPLER_NORMALIZED_COORDS,
        values: &[(CL_TRUE, Bits::NORMALIZED), (CL_FALSE, 0)],
    },
    Setting {
        name: CL_SAMPLER_ADDRESSING_MODE,
        values: &[
            (CL_ADDRESS_CLAMP, Addressing::Border as u32),
            (CL_ADDRESS_NONE, Addressing::None as u32),
            (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::Edge as u32),
            (CL_ADDRESS_REPEAT, Addressing::Repeat as u32),
            (CL_ADDRESS_MIRRORED_REPEAT, Addressing::Mirrored as u32),
        ],
    },
    Setting {
        name: CL_SAMPLER_FILTER_MODE,
        values: &[(CL_FILTER_NEAREST, Bits::NEAREST), (CL_FILTER_LINEAR, Bits::LINEAR)],
    },
];

impl Setting {
    fn bits(&self, value: Option<u64>) -> Result<u32> {
        let found =
            self.values.iter().find(|it| value.is_none_or(|value| value == u64::from(it.0)));
        found.map(|it| it.1).ok_or(CL_INVALID_VALUE)
    }

    fn value(&self, sampler: Bits) -> Option<u32> {
        let mask = self.values.iter().fold(0, |mask, it| mask | it.1);
        self.values.iter().find(|it| it.1 == sampler.0 & mask).map(|it| it.0)
    }
}

/// `values` are those of the [`SETTINGS`].
fn create(
    context: Handle<Context>,
    values: [Option<u64>; 3],
    properties: Vec<cl_sampler_properties>,
) -> Result<Handle<Sampler>> {
    let context = context.get()?;
    let bits = SETTINGS.iter().zip(values).map(|(setting, value)| setting.bits(value));
    let bits = Bits(bits.sum::<Result<u32>>()?);
    Ok(Object::new(Sampler { context, bits, properties }).hand_over())
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateSampler(
    context: Handle<Context>,
    is_normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    let values = [is_normalized.min(CL_TRUE), addressing, filter].map(|value| Some(value.into()));
    produce(code, || create(context, values, Vec::new()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: In<cl_sampler_properties>,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    produce(code, || {
        let (properties, mut values) = (properties.properties(), [None; 3]);
        for &[name, value] in properties.as_chunks().0 {
            let place = SETTINGS.iter().position(|setting| u64::from(setting.name) == name);
            let earlier = values[place.ok_or(CL_INVALID_VALUE)?].replace(value);
            ensure(earlier.is_none(), CL_INVALID_VALUE)?;
        }
        create(context, values, properties)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainSampler(sampler: Handle<Sampler>) -> cl_int {
    status(|| sampler.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseSampler(sampler: Handle<Sampler>) -> cl_int {
    status(|| sampler.release())
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetSamplerInfo(
    sampler: Handle<Sampler>,
    name: cl_sampler_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let sampler = sampler.get()?;
        match name {
            CL_SAMPLER_REFERENCE_COUNT => answer(sampler.references()),
            CL_SAMPLER_CONTEXT => answer(sampler.context.handle()),
            CL_SAMPLER_PROPERTIES => answer(&sampler.properties[..]),
            _ => {
                let setting = SETTINGS.iter().find(|setting| setting.name == name);
                answer(setting.and_then(|it| it.value(sampler.bits)).ok_or(CL_INVALID_VALUE)?)
            }
        }
    })
}
