//! The function that a model becomes: its arguments, its state and its results.

mod flags;
mod inputs;

use mtlc_ir::{
    Builder, Diagnostic, DiagnosticKind, Op, Result,
    conventions::{self, PARAMETER_NAMES, RESULT_NAMES, SOURCE_TYPES},
};

pub use self::flags::unmatched;
use self::inputs::{Input, Symbols};
use crate::{
    element::Element,
    graph::{Scope, Translator},
    node::Item,
    proto,
    settings::Settings,
    size::Size,
    tensor::Tensor,
};

/// The inputs of `graph` that are not constants. Old files list their weights as inputs too.
pub fn true_inputs(graph: &proto::Graph) -> Vec<&proto::Declaration> {
    let sparse = graph.sparse_initializers.iter().filter_map(|it| it.values.as_ref());
    let constants: std::collections::HashSet<&str> =
        graph.initializers.iter().chain(sparse).map(|it| it.name.as_str()).collect();
    graph.inputs.iter().filter(|input| !constants.contains(input.name.as_str())).collect()
}

/// Fills `function`, which is empty, with all of `graph`.
pub fn translate(
    translator: &Translator<'_>,
    function: Op,
    (model, graph): (&proto::Model, &proto::Graph),
    settings: &Settings<'_>,
) -> Result {
    let at = Builder::at_end(function.body(), function.location());
    let about =
        |kind: &str, name: &str| at.located(translator.location(at, &format!("{kind} {name:?}")));
    let mut inputs = Vec::new();
    for declared in true_inputs(graph) {
        let next = flags::kept_output(&declared.name, &graph.outputs, settings.state)?;
        inputs.push(Input::new(about("input", &declared.name), declared, settings, next)?);
    }
    let (state, arguments): (Vec<_>, Vec<_>) =
        inputs.iter().partition(|input| input.next.is_some());

    let mut symbols: Symbols<'_> = settings
        .dims
        .iter()
        .map(|(name, size)| (name.as_str(), Size::from(*size as i64)))
        .collect();
    let take = |input: &&Input<'_>| function.body().add_argument(input.ty(), input.at.location());
    let values = Vec::from_iter(arguments.iter().map(take));
    let mut tensors = Vec::from_iter(
        arguments.iter().zip(values).map(|(input, value)| input.argument(value, &mut symbols)),
    );
    let of_arguments = symbols.clone();
    let loaded = Vec::from_iter(state.iter().map(|input| input.load(&of_arguments, &mut symbols)));
    arguments.iter().zip(&mut tensors).for_each(|(input, tensor)| input.add_up(tensor, &symbols));

    let outermost = Scope::new(&model.opsets, &[]);
    let mut scope = outermost.inner(graph);
    let tensors = tensors.into_iter().chain(loaded.iter().map(|(seen, _)| seen.clone()));
    for (input, tensor) in arguments.iter().chain(&state).zip(tensors) {
        if input.name.is_empty() || !scope.define(input.name, Item::Tensor(tensor)) {
            return Err(error(
                input.at,
                DiagnosticKind::Invalid,
                "each input needs a name of its own",
            ));
        }
    }
    let outputs = translator.main_graph(at, &mut scope, graph)?.into_iter().zip(&graph.outputs);
    let outputs =
        outputs.map(|(item, declared)| output(about("output", &declared.name), item, declared));
    let outputs: Vec<Tensor> = outputs.collect::<Result<_>>()?;
    if outputs.is_empty() {
        return Err(error(at, DiagnosticKind::Invalid, "the graph has no outputs"));
    }

    for (input, (seen, value)) in state.iter().zip(&loaded) {
        input
            .next
            .map_or(Ok(()), |place| input.store(&outputs[place], (seen, *value), &of_arguments))?;
    }
    let is_returned = |&place: &usize| state.iter().all(|input| input.next != Some(place));
    let returned = Vec::from_iter((0..outputs.len()).filter(is_returned));
    let results = Vec::from_iter(returned.iter().map(|&place| outputs[place].value));
    at.op("func.return").operands(&results).build();
    conventions::update_signature(function, &Vec::from_iter(results.iter().map(|it| it.ty())));

    let elements = arguments
        .iter()
        .map(|input| input.element)
        .chain(returned.iter().map(|&place| outputs[place].element));
    set_strings(
        function,
        SOURCE_TYPES,
        elements.map(|element| element.source_type().unwrap_or_default()),
    );
    set_strings(function, PARAMETER_NAMES, arguments.iter().map(|input| input.name));
    set_strings(function, RESULT_NAMES, returned.iter().map(|&place| &graph.outputs[place].name));
    Ok(())
}

fn output(at: Builder, item: Item, declared: &proto::Declaration) -> Result<Tensor> {
    let Item::Tensor(tensor) = item else {
        return Err(error(
            at,
            DiagnosticKind::Unsupported,
            &format!("an output must be a tensor, and this is {item}"),
        ));
    };
    let stated = declared.tensor().and_then(|ty| Element::numbered(ty.element.into()).ok());
    match stated.filter(|&stated| stated != tensor.element) {
        Some(stated) => Err(error(
            at,
            DiagnosticKind::Invalid,
            &format!("the file says that it holds {stated}, but the graph gives {tensor}"),
        )),
        None => Ok(tensor),
    }
}

fn error(at: Builder, kind: DiagnosticKind, message: &str) -> Diagnostic {
    Diagnostic::new(kind, at.location().position(), message)
}

fn set_strings(function: Op, name: &str, strings: impl Iterator<Item = impl AsRef<str>>) {
    let context = function.context();
    let strings = Vec::from_iter(strings.map(|text| context.string_attr(text.as_ref())));
    function.set_attr(name, context.array_attr(&strings));
}
