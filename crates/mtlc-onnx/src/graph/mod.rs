//! Translates graphs node by node, with their calls and control flow.

mod branches;
mod catalog;
mod loops;
mod order;
mod repeat;
mod scope;

use std::cell::{Cell, RefCell};

use mtlc_ir::{Builder, Diagnostic, DiagnosticKind, Location, Op, Position, Result};

use self::catalog::Way;
pub use self::{catalog::Catalog, scope::Scope};
use crate::{
    node::{Item, Node, Shared},
    proto,
    size::Size,
    tensor::Tensor,
};

/// How deep calls and graphs may nest. A function that calls itself ends here.
const DEEPEST: usize = 64;
/// The most nodes of a model, with its functions inlined and its loops over sequences unrolled.
const MOST_NODES: usize = 1 << 20;
const HIGHEST_RANK: usize = 32;

pub struct Translator<'a> {
    /// What messages call the model.
    pub file: &'a str,
    pub catalog: &'a Catalog<'a>,
    pub shared: &'a Shared<'a>,
    pub node_count: Cell<usize>,
    /// First tries at loops and graphs. They are erased at the end, since tables still hold their values.
    pub discarded: RefCell<Vec<Op>>,
}

impl Translator<'_> {
    /// The location of a part of the model, such as a node. It has no line.
    pub fn location(&self, at: Builder, part: &str) -> Location {
        let file = format!("{}: {part}", self.file);
        at.context().location(Some(&Position { file, line: 0, column: 0 }))
    }

    /// The outputs of the model's own graph, whose inputs are defined in `scope`. It is translated a
    /// second time if later nodes have shown how the sizes of earlier ones broadcast.
    pub fn main_graph<'s>(
        &self,
        at: Builder,
        scope: &mut Scope<'s>,
        graph: &'s proto::Graph,
    ) -> Result<Vec<Item>> {
        let before = at.block().ops().len();
        let outputs = self.graph(at, &mut scope.clone(), graph)?;
        if !Size::start_again() {
            return Ok(outputs);
        }
        let first_try = at.block().ops().split_off(before);
        let holder = at.op("scf.execute_region").regions(1).build();
        let inside = Builder::at_end(holder.region(0).add_block(&[], at.location()), at.location());
        first_try.into_iter().for_each(|op| inside.insert(op));
        self.discarded.borrow_mut().push(holder);
        self.shared.read.take();
        self.node_count.set(0);
        self.graph(at, scope, graph)
    }

    /// The outputs of `graph`, whose inputs are defined in `scope`.
    fn graph<'s>(
        &self,
        at: Builder,
        scope: &mut Scope<'s>,
        graph: &'s proto::Graph,
    ) -> Result<Vec<Item>> {
        let outputs = Vec::from_iter(graph.outputs.iter().map(|output| output.name.as_str()));
        self.body(at, scope, &graph.nodes, &outputs)
    }

    /// The outputs of the graph in an attribute of `node`, for `inputs`.
    fn subgraph(
        &self,
        at: Builder,
        (node, outer): (&Node<'_>, &Scope<'_>),
        attribute: &str,
        inputs: Vec<Item>,
    ) -> Result<Vec<Item>> {
        let graph = node.required(attribute, Node::graph)?;
        let mut scope = outer.inner(graph);
        let is_constant = |input: &proto::Declaration| scope.defines(&input.name);
        let fits =
            graph.inputs.get(inputs.len()..).is_some_and(|rest| rest.iter().all(is_constant));
        node.check(fits, || {
            format!(
                "`{attribute}` has {} inputs, and must have {}",
                graph.inputs.len(),
                inputs.len()
            )
        })?;
        for (input, item) in graph.inputs.iter().zip(inputs) {
            scope.define(&input.name, item);
        }
        self.graph(at, &mut scope, graph)
    }

    fn body<'s>(
        &self,
        at: Builder,
        scope: &mut Scope<'s>,
        nodes: &'s [proto::Node],
        outputs: &[&'s str],
    ) -> Result<Vec<Item>> {
        let order = order::needed(nodes, outputs.iter().copied()).map_err(|place| {
            invalid(at, format!("{} depends on its own result", catalog::name_of(&nodes[place])))
        })?;
        for place in order {
            self.node(at, scope, &nodes[place])?;
        }
        outputs.iter().map(|name| self.lookup(at, scope, name)).collect()
    }

    fn lookup<'s>(&self, at: Builder, scope: &mut Scope<'s>, name: &'s str) -> Result<Item> {
        let found = scope.get(at, self.shared.storage, name)?;
        found.ok_or_else(|| invalid(at, format!("no input, constant or node gives {name:?}")))
    }

    fn node<'s>(&self, at: Builder, scope: &mut Scope<'s>, source: &'s proto::Node) -> Result {
        let mut label =
            format!("{} ({})", catalog::name_of(source), source.operator.escape_debug());
        label.extend(scope.caller.map(|caller| format!(" in {caller}")));
        let at = at.located(self.location(at, &label));
        let items: Result<Vec<Item>> =
            source.inputs.iter().map(|name| self.lookup(at, scope, name)).collect();
        let node = Node {
            at,
            opset: self.catalog.opset(source, scope.opsets).unwrap_or(1),
            operator: &source.operator,
            items: items?,
            attributes: scope.attributes(source),
            outputs: &source.outputs,
            declarations: &scope.declarations,
            shared: self.shared,
        };
        self.node_count.set(self.node_count.get() + 1);
        if scope.depth > DEEPEST || self.node_count.get() > MOST_NODES {
            let message = format!(
                "functions and graphs nest over {DEEPEST} deep, or make over {MOST_NODES} nodes"
            );
            return Err(Diagnostic { kind: DiagnosticKind::Limit, ..node.invalid(message) });
        }
        let way = self.catalog.way(source, scope.opsets);
        let mut results = match way.ok_or_else(|| node.unsupported("mtlc lacks this operator"))? {
            Way::Tensors(translate) => translate(&node)?.into_iter().map(Item::Tensor).collect(),
            Way::Items(translate) => translate(&node)?,
            Way::Call(function) => self.call(&node, function, (scope, &label))?,
            Way::If => self.branch(&node, scope)?,
            Way::Loop => self.general_loop(&node, scope)?,
            Way::Scan => self.scan(&node, scope)?,
            Way::SequenceMap => self.map_sequence(&node, scope)?,
            Way::FlexAttention => {
                let apply = |name: &str, input| match &self.subgraph(
                    at,
                    (&node, scope),
                    name,
                    vec![Item::Tensor(input)],
                )?[..]
                {
                    [Item::Tensor(result)] => Ok(result.clone()),
                    _ => Err(node.invalid(format!("`{name}` must give one tensor"))),
                };
                vec![Item::Tensor(crate::operators::flexible_attention(&node, apply)?)]
            }
        };
        if let Some(lacking) = (results.len()..source.outputs.len()).find(|&it| node.wants(it)) {
            return Err(node.invalid(format!("the operator has no output {lacking}")));
        }
        results.truncate(source.outputs.len());
        for result in &mut results {
            if let Item::Tensor(tensor) = result {
                check_sizes(&node, tensor)?;
                *tensor = tensor.clone().folded(at);
            }
        }
        for (name, result) in source.outputs.iter().zip(results) {
            if !scope.define(name, result) {
                return Err(invalid(at, format!("{name:?} is defined twice")));
            }
        }
        Ok(())
    }

    /// Inlines a function of the model.
    fn call(
        &self,
        node: &Node<'_>,
        function: &proto::Function,
        (outer, label): (&Scope<'_>, &str),
    ) -> Result<Vec<Item>> {
        node.check(node.items.len() <= function.inputs.len(), || {
            format!("the function has only {} inputs", function.inputs.len())
        })?;
        let defaults = function.defaults.iter().map(|it| (it.name.as_str(), it));
        let arguments = Vec::from_iter(node.attributes.iter().copied().chain(defaults));
        let mut scope = Scope::new(&function.opsets, &function.declarations);
        (scope.arguments, scope.depth) = (&arguments, outer.depth + 1);
        scope.caller = outer.caller.or(Some(label));
        for (number, name) in function.inputs.iter().enumerate() {
            scope.define(name, node.items.get(number).cloned().unwrap_or(Item::Nothing));
        }
        let mut outputs = Vec::new();
        for (number, (name, given)) in function.outputs.iter().zip(node.outputs).enumerate() {
            scope
                .declarations
                .extend(node.declarations.get(given.as_str()).map(|&it| (name.as_str(), it)));
            outputs.push(if node.wants(number) { name.as_str() } else { "" });
        }
        self.body(node.at, &mut scope, &function.nodes, &outputs)
    }
}

fn invalid(at: Builder, message: String) -> Diagnostic {
    Diagnostic::new(DiagnosticKind::Invalid, at.location().position(), message)
}

fn check_sizes(node: &Node<'_>, result: &Tensor) -> Result {
    let times = |count: i64, size: &Size| count.checked_mul(size.fixed().unwrap_or(1).max(1));
    let is_possible = result.sizes.iter().all(|size| size.bounds()[1] >= 0)
        && result.sizes.iter().try_fold(1, times).is_some();
    node.check(is_possible, || format!("the result would be {result}"))?;
    if result.rank() > HIGHEST_RANK {
        let error = node.invalid(format!("the result has over {HIGHEST_RANK} axes"));
        return Err(Diagnostic { kind: DiagnosticKind::Limit, ..error });
    }
    Ok(())
}

/// The truth in a tensor of one `bool`. Unless it follows from sizes, the host reads it.
fn truth(node: &Node<'_>, at: Builder, item: Option<&Item>) -> Result<Size> {
    match item {
        Some(Item::Tensor(tensor)) if tensor.element == crate::element::Element::Bool => {
            node.placed(at).size_in(tensor)
        }
        _ => Err(node.invalid("the condition must be a tensor of one bool")),
    }
}
