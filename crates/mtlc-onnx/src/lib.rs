//! ONNX models to a function on tensors.
//!
//! Internal to mtlc. `file` decodes the model, `signature` makes its inputs and outputs, and `graph`
//! goes through its nodes. Each of the `operators` gets a `node`, and writes linalg by the methods of
//! `tensor`. Sizes are polynomials (`size`), and shape arithmetic is interpreted as it is written
//! (`known`), so neither reaches the device.

mod convert;
mod element;
mod file;
mod graph;
mod known;
mod node;
mod operators;
mod proto;
mod sequences;
mod settings;
mod signature;
mod size;
mod state;
mod tensor;

use std::path::PathBuf;

pub use bytes::Bytes;
use mtlc_ir::{Builder, Context, Diagnostic, Module, Op, Position, Result};

use self::{
    file::Storage,
    graph::{Catalog, Translator},
    node::Shared,
};
pub use self::{file::map, settings::Settings};

/// A model as IR.
pub struct Imported<'context> {
    /// Its large constants are views of the model's bytes and of `external`.
    pub module: Module<'context>,
    /// The files of external data.
    pub external: Vec<(PathBuf, Bytes)>,
}

/// A model that has been decoded.
pub struct Model {
    header: proto::Model,
    graph: proto::Graph,
}

impl Model {
    /// Decodes a model, without copying its weights.
    pub fn decode(bytes: &Bytes) -> Result<Self> {
        file::decode(bytes).map(|(header, graph)| Self { header, graph })
    }

    /// For each `--dim` and `--state` that names nothing in this model, its text and the error.
    pub fn unmatched_flags(&self, settings: &Settings<'_>) -> Vec<(String, Diagnostic)> {
        signature::unmatched(&signature::true_inputs(&self.graph), settings.dims, settings.state)
    }

    /// Translates the model. A place in it is a [`Position`] without a line, whose file is the
    /// model's name, a colon, and a part such as `node "a" (Add)`.
    pub fn import<'context>(
        &self,
        context: &'context Context,
        settings: &Settings<'_>,
    ) -> Result<Imported<'context>> {
        let whole = Position { file: settings.name.to_owned(), line: 0, column: 0 };
        let location = context.handle().location(Some(&whole));
        let module = context.module_for_tensors(location);
        let function =
            Builder::at_end(module.op().body(), location).function(settings.function, &[], &[]);

        let storage = Storage::new(settings.path, settings.follows_data_links);
        let (read, totals) = Default::default();
        let (catalog, shared) =
            (Catalog::new(&self.header), Shared { storage: &storage, read, totals });
        let (node_count, discarded) = Default::default();
        let translator = Translator {
            file: settings.name,
            catalog: &catalog,
            shared: &shared,
            node_count,
            discarded,
        };
        let translated =
            signature::translate(&translator, function, (&self.header, &self.graph), settings);
        size::forget();
        let interpreted = known::forget();
        translated.map_err(|error| catalog.report(&self.graph).unwrap_or(error))?;

        // Their assertions have held, and would keep them alive.
        interpreted.into_iter().flat_map(|op| op.find_all("cf.assert")).for_each(Op::erase);
        translator.discarded.into_inner().into_iter().for_each(Op::erase);
        module.op().verify()?;
        Ok(Imported { module, external: storage.into_files() })
    }
}
