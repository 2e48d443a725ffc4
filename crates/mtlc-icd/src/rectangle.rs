//! Boxes of bytes in a buffer or on the host, and copies between them.

use mtlc_runtime::{Buffer, Error};
use opencl_sys::CL_INVALID_VALUE;

use crate::ffi::{Address, Result, ensure};

/// Slices of rows of bytes. No two rows overlap, and only a [line](Self::line) can be empty.
#[derive(Clone, Copy)]
pub struct Rectangle {
    /// The offset of the first byte.
    pub start: usize,
    /// The bytes in a row, the rows in a slice, and the slices.
    pub region: [usize; 3],
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
    /// The offset after the last byte.
    pub end: usize,
}

impl Rectangle {
    /// The first of `origin` and `region` counts bytes. A pitch of zero means no gaps.
    pub fn new(origin: [usize; 3], region: [usize; 3], pitches: [usize; 2]) -> Result<Self> {
        let pitch =
            |given, least| if given == 0 { Some(least) } else { (given >= least).then_some(given) };
        let make = || {
            let row = pitch(pitches[0], region[0])?;
            let slice = pitch(pitches[1], row.checked_mul(region[1])?)?;
            let offset = |[x, y, z]: [usize; 3]| {
                x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
            };
            let start = offset(origin)?;
            let end = start.checked_add(offset([region[0], region[1] - 1, region[2] - 1])?)?;
            Some(Self { start, region, pitches: [row, slice], end })
        };
        ensure(!region.contains(&0), CL_INVALID_VALUE)?;
        make().ok_or(CL_INVALID_VALUE)
    }

    /// `len` bytes in a row. Since OpenCL 2.1, a transfer may have none.
    pub fn line(start: usize, len: usize) -> Result<Self> {
        let end = start.checked_add(len).ok_or(CL_INVALID_VALUE)?;
        Ok(Self { start, region: [len, 1, 1], pitches: [len; 2], end })
    }

    /// The same bytes, counted from `bytes` earlier.
    pub fn moved(self, bytes: usize) -> Self {
        Self { start: self.start + bytes, end: self.end + bytes, ..self }
    }

    /// The offset of each row, in ascending order.
    pub fn rows(self) -> impl Iterator<Item = usize> {
        let ([_, rows, slices], [row, slice]) = (self.region, self.pitches);
        (0..slices).flat_map(move |z| (0..rows).map(move |y| self.start + y * row + z * slice))
    }

    /// Whether it shares a byte with `other`, which has the same region.
    pub fn overlaps(self, other: Self) -> bool {
        let (mut others, len) = (other.rows().peekable(), self.region[0]);
        self.rows().any(|start| {
            while others.next_if(|other| other + len <= start).is_some() {}
            others.peek().is_some_and(|&other| other < start + len)
        })
    }

    /// Whether it has no gaps.
    pub fn is_dense(self) -> bool {
        self.end - self.start == self.region.iter().product::<usize>()
    }

    /// The offsets of the runs of bytes in this and in `other`, and the length of each.
    fn runs(self, other: Self) -> (Vec<(usize, usize)>, usize) {
        match self.is_dense() && other.is_dense() {
            true => (vec![(self.start, other.start)], self.end - self.start),
            false => (self.rows().zip(other.rows()).collect(), self.region[0]),
        }
    }

    /// The runs in `buffer` and on the host, without those that are the same memory. An application
    /// may pass the pointer that mapping gave it.
    fn host_runs(self, buffer: &Buffer, host: (Address, Self)) -> (Vec<(usize, Address)>, usize) {
        let own =
            buffer.host_address().map(|start| Address::of(start.as_ptr())).unwrap_or_default();
        let (runs, len) = self.runs(host.1);
        let runs = runs.into_iter().map(|(offset, other)| (offset, host.0.plus(other)));
        (runs.filter(|&(offset, address)| own.plus(offset) != address).collect(), len)
    }

    /// Copies these bytes of `buffer` to the host.
    pub fn read(self, buffer: &Buffer, host: (Address, Self)) -> std::result::Result<(), Error> {
        let (runs, len) = self.host_runs(buffer, host);
        buffer.read_parts(runs.into_iter().map(|(at, to)| (at, to.bytes_mut(len))).collect())
    }

    /// Copies from the host to these bytes of `buffer`.
    pub fn write(self, buffer: &Buffer, host: (Address, Self)) -> std::result::Result<(), Error> {
        let (runs, len) = self.host_runs(buffer, host);
        buffer
            .write_parts(&Vec::from_iter(runs.into_iter().map(|(at, from)| (at, from.bytes(len)))))
    }

    /// Copies these bytes of `buffer` to another place on the device.
    pub fn copy(self, buffer: &Buffer, target: (&Buffer, Self)) -> std::result::Result<(), Error> {
        let (runs, len) = self.runs(target.1);
        target.0.copy_parts_from(buffer, &runs, len)
    }
}
