//! What a host function takes from its module, as arguments that callers do not see.

use mtlc_format::source_type::SourceType;
use mtlc_ir::{
    Attribute, Builder, Op, Value,
    conventions::{GLOBALS, HOST, INITIALIZER, update_signature},
    native::PARTITION,
    symbols::Symbols,
};

/// One entry of [`GLOBALS`].
#[derive(Clone, Copy)]
pub struct Global {
    /// What the source calls the state. A constant has no name.
    pub state: Option<&'static str>,
    /// The function whose result at `position` is the first value.
    pub initializer: &'static str,
    pub position: usize,
    pub is_stored: bool,
    /// The axis of the source's type that is kept as the first.
    pub outermost: usize,
    pub source_type: Option<SourceType>,
}

impl Global {
    /// Those of `host`, in the order of its last arguments.
    pub fn all(host: Op) -> Vec<Self> {
        let read = |entry: Attribute| {
            Some(Self {
                state: entry.get("state").and_then(Attribute::as_str),
                initializer: entry.get("initializer")?.as_str()?,
                position: entry.get("position")?.as_int()?.try_into().ok()?,
                is_stored: entry.get("stored").is_some(),
                outermost: entry.get("outermost").and_then(Attribute::as_int).unwrap_or(0) as usize,
                source_type: entry.get("type").and_then(|it| SourceType::from_name(it.as_str()?)),
            })
        };
        let entries = host.attr(GLOBALS).and_then(Attribute::as_array).unwrap_or_default();
        entries.into_iter().filter_map(read).collect()
    }

    /// How many of the arguments and of the results of `host` are its globals.
    pub fn counts(host: Op) -> (usize, usize) {
        let all = Self::all(host);
        (all.len(), all.iter().filter(|global| global.is_stored).count())
    }

    /// Records `globals`, for which the body of `host` has just got arguments and results.
    pub fn declare(host: Op, globals: &[Self]) {
        let context = host.context();
        let write = |global: &Self| {
            let mut entries = vec![
                ("initializer", context.string_attr(global.initializer)),
                ("position", context.int_attr(global.position as i64)),
            ];
            entries.extend(global.state.map(|name| ("state", context.string_attr(name))));
            entries.extend(global.is_stored.then(|| ("stored", context.unit_attr())));
            let axis = Some(global.outermost as i64).filter(|&axis| axis > 0);
            entries.extend(axis.map(|axis| ("outermost", context.int_attr(axis))));
            let name = global.source_type.map(String::from);
            entries.extend(name.map(|name| ("type", context.string_attr(&name))));
            context.dictionary_attr(&entries)
        };
        let entries = Vec::from_iter(Self::all(host).iter().chain(globals).map(write));
        host.set_attr(GLOBALS, context.array_attr(&entries));
        retell_type(host);
    }
}

/// A function without arguments whose results become globals.
pub struct Initializer {
    pub function: Op,
    pub results: Vec<Value>,
}

impl Initializer {
    /// An empty one, named after `host` and its `purpose`.
    pub fn new(host: Op, purpose: &str, symbols: &mut Symbols) -> Self {
        let function = Builder::before(host).function(purpose, &[], &[]);
        symbols.define(function, &format!("{}.{purpose}", host.symbol()));
        for name in [HOST, INITIALIZER] {
            function.set_attr(name, host.context().unit_attr());
        }
        function.inherit(PARTITION, host);
        Self { function, results: Vec::new() }
    }

    pub fn builder(&self) -> Builder {
        Builder::at_end(self.function.body(), self.function.location())
    }

    /// Makes `value` the next result.
    pub fn give(&mut self, value: Value) -> Global {
        self.results.push(value);
        let (initializer, position) = (self.function.symbol(), self.results.len() - 1);
        Global {
            state: None,
            initializer,
            position,
            is_stored: false,
            outermost: 0,
            source_type: None,
        }
    }

    pub fn finish(self) {
        self.builder().op("func.return").operands(&self.results).build();
        retell_type(self.function);
    }
}

/// Makes the type of `function`, and its lists of attributes, agree with its body.
fn retell_type(function: Op) {
    let (context, body) = (function.context(), function.body());
    let results = Vec::from_iter(body.terminator().operands().into_iter().map(Value::ty));
    update_signature(function, &results);
    for (name, count) in [("arg_attrs", body.arguments().len()), ("res_attrs", results.len())] {
        if let Some(mut each) = function.attr(name).and_then(Attribute::as_array) {
            each.resize(count, context.dictionary_attr(&[]));
            function.set_attr(name, context.array_attr(&each));
        }
    }
}
