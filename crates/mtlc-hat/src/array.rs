//! The arrays that host functions take and give. A scalar is an array of rank 0.

use mtlc_format::{element::ElementType, source_type::SourceType};

use crate::names::Names;

/// One argument or result. In C it is a pointer, followed by each of its [`Size::Named`].
#[derive(Clone)]
pub struct Array {
    pub name: String,
    /// Its type as the source has it.
    pub description: String,
    pub element: Element,
    pub sizes: Vec<Size>,
    pub usage: Usage,
}

#[derive(Clone)]
pub enum Size {
    Fixed(u64),
    /// The parameter of this name holds it.
    Named(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Input,
    InputOutput,
    Output,
}

#[derive(Clone, Copy)]
pub enum Element {
    Plain(ElementType),
    Unsigned(ElementType),
    /// Bytes of structs, or of a type that is not known.
    Raw,
}

impl Array {
    /// Names it and its dynamic sizes in `scope`.
    pub fn new(
        scope: &mut Names,
        name: &str,
        element: Element,
        shape: &[Option<u64>],
        usage: Usage,
    ) -> Self {
        let name = scope.add(name);
        let mut description = String::new();
        let mut sizes = Vec::new();
        for (axis, size) in shape.iter().enumerate() {
            description += &size.map_or("?x".into(), |size| format!("{size}x"));
            let named = || Size::Named(scope.add(&format!("{name}_size{axis}")));
            sizes.push(size.map_or_else(named, Size::Fixed));
        }
        description += &element.name();
        Self { name, description, element, sizes, usage }
    }

    /// The shape, if it is static.
    pub fn shape(&self) -> Option<Vec<u64>> {
        let fixed = |size: &Size| if let Size::Fixed(size) = size { Some(*size) } else { None };
        self.sizes.iter().map(fixed).collect()
    }

    /// Each dynamic dimension, and the parameter that holds its size.
    pub fn named_sizes(&self) -> impl Iterator<Item = (usize, &str)> {
        self.sizes.iter().enumerate().filter_map(|(axis, size)| match size {
            Size::Named(name) => Some((axis, name.as_str())),
            Size::Fixed(_) => None,
        })
    }

    /// Whether it is a result that the function allocates, as HAT has it for a dynamic shape.
    pub fn is_allocated(&self) -> bool {
        self.usage == Usage::Output && self.shape().is_none()
    }

    /// Its parameters, as C declares them.
    pub fn declarations(&self) -> Vec<String> {
        let constant = if self.usage == Usage::Input { "const " } else { "" };
        let [pointer, size] = if self.is_allocated() { ["**", "*"] } else { ["*", ""] };
        let sizes = self.named_sizes().map(|(_, name)| format!("int64_t {size}{name}"));
        let array = format!("{constant}{} {pointer}{}", self.element.in_c(), self.name);
        [array].into_iter().chain(sizes).collect()
    }
}

impl Element {
    pub fn new(ty: Option<ElementType>, source_type: Option<SourceType>) -> Self {
        let is_unsigned = matches!(source_type, Some(SourceType::Unsigned(_)));
        ty.map_or(Self::Raw, if is_unsigned { Self::Unsigned } else { Self::Plain })
    }

    /// As in a value's type, and in lower case as in the runtime's header.
    pub fn name(self) -> String {
        match self {
            Self::Plain(ty) => ty.name().to_owned(),
            Self::Unsigned(_) | Self::Raw => self.ty().name().replace('i', "u"),
        }
    }

    /// The type that stores it.
    pub fn ty(self) -> ElementType {
        match self {
            Self::Plain(ty) | Self::Unsigned(ty) => ty,
            Self::Raw => ElementType::I8,
        }
    }

    /// One of the names that hatlib maps to a NumPy type. It knows `bfloat16_t` too, but then loads
    /// no function of the package unless a further Python package is installed.
    pub fn in_hat(self) -> String {
        let sign = if matches!(self, Self::Plain(_)) { "" } else { "u" };
        match self.ty() {
            ElementType::I1 => "bool".into(),
            ElementType::F16 => "float16_t".into(),
            ElementType::BF16 => "uint16_t".into(),
            ElementType::F32 => "float".into(),
            ElementType::F64 => "double".into(),
            integer => format!("{sign}int{}_t", integer.size() * 8),
        }
    }

    /// `void` where C has no one type, so that a pointer to any may be passed.
    fn in_c(self) -> String {
        match self {
            Self::Raw | Self::Plain(ElementType::F16 | ElementType::BF16) => "void".into(),
            _ => self.in_hat(),
        }
    }
}
