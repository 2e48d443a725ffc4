//! The attributes of the `native` dialect, as Rust values.

mod frame;

pub use frame::{
    ELEMENT_DEFAULT, ElementDefault, FRAME, FRAME_CHECKPOINT, FRAME_INPUTS, FieldKind, Frame,
    FrameCheckpoint, FrameField, FrameInputs, FrameSite,
};

/// `#native.partition`. Its `library_ordinal` is zero until the libraries are linked.
pub use mtlc_format::manifest::Partition;

use crate::{Attribute, ContextRef, Op, ffi::string_ref};

/// The attribute that pins a function to a partition, by the partition's id.
pub const PARTITION: &str = "native.partition";
/// The attribute of a module that holds its [`DesignPartitions`].
pub const DESIGN_PARTITIONS: &str = "native.design_partitions";

/// `#native.design_partitions`: all partitions of one input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DesignPartitions {
    pub design: String,
    pub partitions: Vec<Partition>,
}

fn to_attr(partition: &Partition, context: ContextRef) -> Attribute {
    let list = |names: &[String], make: &dyn Fn(&str) -> Attribute| {
        context.array_attr(&names.iter().map(|name| make(name)).collect::<Vec<_>>())
    };
    let strings = |names| list(names, &|name| context.string_attr(name));
    let symbols = |names| list(names, &|name| context.symbol_attr(&[name]));
    let parameters = [
        context.string_attr(&partition.id),
        strings(&partition.owners),
        symbols(&partition.members),
        symbols(&partition.imports),
        symbols(&partition.exports),
        strings(&partition.dependencies),
    ];
    make("partition", &parameters)
}

fn from_attr(attribute: Attribute) -> Option<Partition> {
    let [id, owners, members, imports, exports, dependencies] = parameters(attribute, "partition")?;
    let name = |element: Attribute| {
        element.as_str().or_else(|| element.as_symbol_path()?.pop()).map(str::to_owned)
    };
    let names = |list: Attribute| list.as_array()?.into_iter().map(name).collect::<Option<_>>();
    Some(Partition {
        library_ordinal: 0,
        id: name(id)?,
        owners: names(owners)?,
        members: names(members)?,
        imports: names(imports)?,
        exports: names(exports)?,
        dependencies: names(dependencies)?,
    })
}

impl DesignPartitions {
    /// The partitions that `module` records.
    pub fn of(module: Op) -> Option<Self> {
        let [design, partitions] =
            parameters(module.attr(DESIGN_PARTITIONS)?, "design_partitions")?;
        Some(Self {
            design: design.as_str()?.to_owned(),
            partitions: partitions.as_array()?.into_iter().map(from_attr).collect::<Option<_>>()?,
        })
    }

    /// Records these partitions on `module`.
    pub fn attach(&self, module: Op) {
        let context = module.context();
        let partitions: Vec<_> =
            self.partitions.iter().map(|partition| to_attr(partition, context)).collect();
        let parameters = [context.string_attr(&self.design), context.array_attr(&partitions)];
        module.set_attr(DESIGN_PARTITIONS, make("design_partitions", &parameters));
    }
}

/// The `native` attribute with this mnemonic. `parameters` are those of its definition, with an
/// `i64` for each number.
fn make(mnemonic: &str, parameters: &[Attribute]) -> Attribute {
    let made = call!(mtlcNativeAttrGet(string_ref(mnemonic), Attribute::array(parameters)));
    Attribute::nullable(made).expect("the dialect has the mnemonic")
}

/// The `N` parameters of `attribute`, if it is the `native` attribute with this mnemonic.
fn parameters<const N: usize>(attribute: Attribute, mnemonic: &str) -> Option<[Attribute; N]> {
    const MOST: usize = 6;
    let mut raw = [attribute.0; MOST];
    let count =
        call!(mtlcNativeAttrGetParameters(attribute.0, string_ref(mnemonic), raw.as_mut_ptr()));
    (count as usize == N).then(|| std::array::from_fn(|index| Attribute(raw[index])))
}
