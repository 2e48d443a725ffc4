//! A window that slides over all axes but the first two.

use mtlc_ir::{AffineExpr, AffineOperator, Builder, Result, Value};

use crate::{
    node::Node,
    operators::networks::formulas::{Int, counter, index, loop_with},
    size::Size,
    tensor::{Mapped, Tensor},
};

/// How a window slides along one axis.
#[derive(Clone, Copy)]
pub struct Slide {
    /// The length of the image.
    pub size: Size,
    pub kernel: Size,
    pub stride: i64,
    pub dilation: i64,
    /// Before and after the image.
    pub padding: [Size; 2],
    /// The places of the window.
    pub count: Size,
}

impl Slide {
    /// From the first element of the window to its last.
    pub fn span(self) -> Size {
        (self.kernel - 1) * self.dilation + 1
    }

    /// From the first element of the first window to the last of the last.
    pub fn reach(self) -> Size {
        (self.count - 1) * self.stride + self.span()
    }

    pub fn padded_size(self) -> Size {
        self.size + self.padding[0] + self.padding[1]
    }

    /// Where in the image the element `tap` of the window at `place` lies.
    pub fn source(self, place: Int, tap: Int) -> Int {
        place * self.stride + tap * self.dilation - index(place.at, self.padding[0])
    }

    /// Has `total` padding, of which the odd element goes after the image if `is_upper`.
    pub fn spread_padding(&mut self, total: Size, is_upper: bool) {
        let half = total.floor_div(2);
        self.padding = if is_upper { [half, total - half] } else { [total - half, half] };
    }
}

pub struct Window {
    pub slides: Vec<Slide>,
    /// `NOTSET`, `VALID`, `SAME_UPPER` or `SAME_LOWER`.
    pub auto_pad: &'static str,
}

impl Window {
    /// The node's attributes alone. All sizes and counts are zero.
    pub fn stated(node: &Node<'_>, kernel: &[Size]) -> Result<Self> {
        let rank = kernel.len();
        let (strides, dilations) =
            (list(node, "strides", rank, 1)?, list(node, "dilations", rank, 1)?);
        let pads = list(node, "pads", 2 * rank, 0)?;
        let auto_pad = match node.string("auto_pad")? {
            Some("") => "NOTSET",
            _ => node.case("auto_pad", &["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])?,
        };
        let side = |place: usize| Size::from(if auto_pad == "NOTSET" { pads[place] } else { 0 });
        let slide = |axis: usize| {
            node.at_most(1, kernel[axis], "the kernel is empty")?;
            Ok(Slide {
                size: Size::ZERO,
                kernel: kernel[axis],
                stride: strides[axis],
                dilation: dilations[axis],
                padding: [side(axis), side(rank + axis)],
                count: Size::ZERO,
            })
        };
        Ok(Self { slides: (0..rank).map(slide).collect::<Result<_>>()?, auto_pad })
    }

    /// The node's window over an image of `sizes`.
    pub fn new(node: &Node<'_>, sizes: &[Size], kernel: &[Size]) -> Result<Self> {
        let problem =
            || format!("the image has {} axes, and the kernel {}", sizes.len(), kernel.len());
        node.check(sizes.len() == kernel.len(), problem)?;
        let (mut window, rounds_up) = (Self::stated(node, kernel)?, node.flag("ceil_mode", false)?);
        for (slide, &size) in window.slides.iter_mut().zip(sizes) {
            slide.size = size;
            if window.auto_pad.starts_with("SAME") {
                slide.count = size.ceil_div(slide.stride);
                slide
                    .spread_padding((slide.reach() - size).max(0), window.auto_pad == "SAME_UPPER");
                continue;
            }
            let room = slide.padded_size() - slide.span();
            slide.count = if rounds_up {
                // No window starts in the padding behind the image.
                (room.ceil_div(slide.stride) + 1)
                    .min((size + slide.padding[0]).ceil_div(slide.stride))
            } else {
                room.floor_div(slide.stride) + 1
            };
            node.at_most(1, slide.count, "the window is larger than the padded input")?;
        }
        Ok(window)
    }

    /// One number of each slide.
    pub fn each(&self, number: impl Fn(&Slide) -> Size) -> Vec<Size> {
        self.slides.iter().map(number).collect()
    }

    /// `image` with `filler` around it, as an operand. Its first axes have the indices `outer`. The
    /// loops from `places` on move the window, and those from `taps` on move inside it.
    pub fn over(
        &self,
        at: Builder,
        image: &Tensor,
        filler: impl FnOnce(Builder) -> Value,
        mut outer: Vec<AffineExpr>,
        [places, taps]: [usize; 2],
    ) -> Mapped {
        let mut padding = vec![[Size::ZERO; 2]; outer.len()];
        for (axis, slide) in self.slides.iter().enumerate() {
            let [before, after] = slide.padding;
            let fits =
                slide.count == (slide.padded_size() - slide.span()).floor_div(slide.stride) + 1;
            padding.push([
                before,
                if fits { after } else { after.max(slide.reach() - before - slide.size) },
            ]);
            let start = loop_with(places + axis, AffineOperator::Mul, slide.stride);
            outer.push(match slide.kernel == 1 && fits {
                true => start,
                false => start.binary(
                    AffineOperator::Add,
                    loop_with(taps + axis, AffineOperator::Mul, slide.dilation),
                ),
            });
        }
        (image.padded(at, &padding, filler).value, outer)
    }

    /// The place in the image along each axis, in a body with the loops of [`over`](Self::over).
    pub fn sources(&self, at: Builder, [places, taps]: [usize; 2]) -> Vec<Int> {
        let source = |(axis, slide): (usize, &Slide)| {
            slide.source(counter(at, places + axis), counter(at, taps + axis))
        };
        self.slides.iter().enumerate().map(source).collect()
    }
}

/// An attribute with `count` numbers. Each is at least `least`, which is also its default.
pub fn list(node: &Node<'_>, name: &str, count: usize, least: i64) -> Result<Vec<i64>> {
    let given = node.ints(name)?.filter(|numbers| !numbers.is_empty());
    let numbers = given.unwrap_or(vec![least; count]);
    let suits =
        numbers.len() == count && numbers.iter().all(|number| (least..1 << 30).contains(number));
    let problem = || {
        format!(
            "attribute `{name}` must have {count} numbers from {least} to 2^30, but is {numbers:?}"
        )
    };
    node.check(suits, problem)?;
    Ok(numbers)
}

/// The attribute `kernel_shape`, for an image of `rank` axes.
pub fn kernel_shape(node: &Node<'_>, rank: usize) -> Result<Vec<Size>> {
    node.required("kernel_shape", Node::ints)?;
    Ok(list(node, "kernel_shape", rank, 1)?.into_iter().map(Size::from).collect())
}
