//! The work-items of a launch, and the size of its work-groups.

use mtlc_format::opencl_program::Kernel;
use mtlc_runtime::Properties;
use opencl_sys::*;

use crate::ffi::{Result, ensure};

/// The most work-items in a group that the platform chooses.
const USUAL: u32 = 256;
/// With fewer, part of a SIMD group idles.
const FEW: u32 = 32;

/// Along an unused axis, a size is 1 and the offset 0.
pub struct Range {
    pub dimensions: u32,
    pub offset: [u32; 3],
    pub size: [u32; 3],
    pub group: Option<[usize; 3]>,
}

impl Range {
    /// Each list has one number for each dimension.
    pub fn new(offset: Option<&[usize]>, size: &[usize], group: Option<&[usize]>) -> Result<Self> {
        let padded =
            |given: &[usize], rest| [0, 1, 2].map(|axis| *given.get(axis).unwrap_or(&rest));
        let dimensions = size.len() as u32;
        let (offset, size) = (padded(offset.unwrap_or_default(), 0), padded(size, 1));
        let fits = |number: usize| u32::try_from(number).is_ok();
        ensure(size.into_iter().all(fits), CL_INVALID_GLOBAL_WORK_SIZE)?;
        let mut ends =
            size.into_iter().zip(offset).map(|(size, offset)| size.saturating_add(offset));
        ensure(ends.all(fits), CL_INVALID_GLOBAL_OFFSET)?;
        let [offset, size] = [offset, size].map(|numbers| numbers.map(|number| number as u32));
        Ok(Self { dimensions, offset, size, group: group.map(|group| padded(group, 1)) })
    }

    /// The size to compile `kernel` for. `None` if its source says, or if any size will do.
    pub fn group_for(&self, kernel: &Kernel, device: &Properties) -> Result<Option<[u32; 3]>> {
        let required = kernel.required_size.map(|size| size.map(|size| size as usize));
        let Some(group) = self.group.or(required) else {
            return Ok(kernel.depends_on_group.then(|| choose(self.size, device)));
        };
        ensure(required.is_none_or(|required| required == group), CL_INVALID_WORK_GROUP_SIZE)?;
        let threads = group.into_iter().fold(1, usize::saturating_mul);
        let divides = (0..3).all(|axis| (self.size[axis] as usize).is_multiple_of(group[axis]));
        let is_valid = divides && (1..=device.threads as usize).contains(&threads);
        ensure(is_valid, CL_INVALID_WORK_GROUP_SIZE)?;
        let group = group.map(|size| size as u32);
        let fits = (0..3).all(|axis| group[axis] <= device.threads_along[axis]);
        ensure(fits, CL_INVALID_WORK_ITEM_SIZE).map(|()| required.is_none().then_some(group))
    }
}

/// A size that divides `grid`. Each size costs a compilation, so it is of powers of two if it can be.
fn choose(grid: [u32; 3], device: &Properties) -> [u32; 3] {
    let largest = |is_allowed: fn(u32) -> bool| {
        let mut room = USUAL.min(device.threads);
        [0, 1, 2].map(|axis| {
            let sizes = 1..=room.min(device.threads_along[axis]);
            let size =
                sizes.rev().find(|&size| is_allowed(size) && grid[axis].is_multiple_of(size));
            size.inspect(|size| room /= size).unwrap_or(1)
        })
    };
    let round = largest(u32::is_power_of_two);
    if round.iter().product::<u32>() >= FEW { round } else { largest(|_| true) }
}
