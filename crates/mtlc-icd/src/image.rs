//! The shape of an image, and which bytes a box of its texels has.

use mtlc_format::image::{Dimensions, Layout};
use opencl_sys::*;

use crate::{
    ffi::{Result, ensure},
    rectangle::Rectangle,
};

/// Each type of image, with its name in OpenCL C.
const TYPES: [(cl_mem_object_type, Dimensions, &str); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, Dimensions::D1, "image1d_t"),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, Dimensions::Buffer, "image1d_buffer_t"),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, Dimensions::D1Array, "image1d_array_t"),
    (CL_MEM_OBJECT_IMAGE2D, Dimensions::D2, "image2d_t"),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, Dimensions::D2Array, "image2d_array_t"),
    (CL_MEM_OBJECT_IMAGE3D, Dimensions::D3, "image3d_t"),
];

#[derive(Clone, Copy)]
pub struct Image {
    pub dimensions: Dimensions,
    /// On the device.
    pub layout: Layout,
    /// Those of the memory's view, as a [`Rectangle`] has them.
    pub view_pitches: [usize; 2],
}

pub fn dimensions(ty: cl_mem_object_type) -> Option<Dimensions> {
    TYPES.iter().find(|it| it.0 == ty).map(|it| it.1)
}

impl Image {
    /// Whether a kernel's parameter of this type takes it.
    pub fn is_a(&self, type_name: &str) -> bool {
        TYPES.iter().any(|it| (it.1, it.2) == (self.dimensions, type_name))
    }

    /// Whether OpenCL gives it a slice pitch.
    pub fn has_slices(&self) -> bool {
        matches!(self.dimensions, Dimensions::D1Array | Dimensions::D2Array | Dimensions::D3)
    }

    /// The row pitch and the slice pitch that the application is told.
    pub fn pitches(&self) -> [usize; 2] {
        let [row, slice] = self.view_pitches;
        match self.dimensions {
            Dimensions::D1Array => [row, row],
            _ => [row, if self.has_slices() { slice } else { 0 }],
        }
    }

    /// The bytes of a box of texels on the device, and in the memory's view.
    pub fn bytes(&self, origin: [usize; 3], region: [usize; 3]) -> Result<[Rectangle; 2]> {
        let Layout { size, row_pitch, slice_pitch, .. } = self.layout;
        let is_inside =
            |axis: usize| origin[axis].saturating_add(region[axis]) <= size[axis] as usize;
        ensure((0..3).all(is_inside), CL_INVALID_VALUE)?;
        let on_device =
            self.rectangle(origin, region, [row_pitch as usize, slice_pitch as usize])?;
        Ok([on_device, self.rectangle(origin, region, self.view_pitches)?])
    }

    /// The bytes of `region` in memory that has the row pitch and the slice pitch of an application.
    pub fn on_host(&self, region: [usize; 3], [row, slice]: [usize; 2]) -> Result<Rectangle> {
        let pitches = match self.dimensions {
            // Its layers are the rows of a rectangle.
            Dimensions::D1Array if slice != 0 => [slice, 0],
            _ => [row, if self.has_slices() { slice } else { 0 }],
        };
        ensure(row <= pitches[0], CL_INVALID_VALUE)?;
        self.rectangle([0; 3], region, pitches)
    }

    fn rectangle(
        &self,
        origin: [usize; 3],
        region: [usize; 3],
        pitches: [usize; 2],
    ) -> Result<Rectangle> {
        let in_bytes = |[x, y, z]: [usize; 3]| [x.saturating_mul(self.layout.format.size()), y, z];
        Rectangle::new(in_bytes(origin), in_bytes(region), pitches)
    }
}
