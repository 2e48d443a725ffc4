//! What translates each node, and the report of the nodes that nothing does.

use std::collections::{BTreeMap, HashMap, HashSet};

use mtlc_ir::{Diagnostic, DiagnosticKind};

use super::order;
use crate::{operators, proto, sequences};

/// The newest opset of ONNX's own domain. A later one may change what an operator means.
pub const NEWEST_OPSET: i64 = 29;
/// The most nodes that the report names for one operator.
const MOST_NAMED: usize = 8;
/// The domains into which onnxruntime's last level of optimizations rewrites convolutions.
const PROCESSOR_LAYOUTS: [&str; 2] = ["com.microsoft.nchwc", "com.ms.internal.nhwc"];

pub enum Way<'a> {
    Tensors(operators::Translate),
    Items(sequences::Translate),
    Call(&'a proto::Function),
    If,
    Loop,
    Scan,
    SequenceMap,
    FlexAttention,
}

pub struct Catalog<'a> {
    functions: HashMap<[&'a str; 3], &'a proto::Function>,
    opsets: &'a [proto::Opset],
}

/// ONNX's own domain has two names.
fn plain(domain: &str) -> &str {
    if domain == "ai.onnx" { "" } else { domain }
}

fn full_name(node: &proto::Node) -> String {
    match plain(&node.domain) {
        "" => node.operator.clone(),
        domain => format!("{domain}.{}", node.operator),
    }
}

/// How messages name a node. One without a name goes by its first output.
pub fn name_of(node: &proto::Node) -> String {
    match node.outputs.iter().find(|name| !name.is_empty()).filter(|_| node.name.is_empty()) {
        Some(output) => format!("node of {output:?}"),
        None => format!("node {:?}", node.name),
    }
}

impl<'a> Catalog<'a> {
    pub fn new(model: &'a proto::Model) -> Self {
        let entry = |it: &'a proto::Function| ([plain(&it.domain), &it.name, &it.overload], it);
        Self { functions: model.functions.iter().map(entry).collect(), opsets: &model.opsets }
    }

    /// The version of the domain of `node`, in a graph or function that imports `opsets`.
    pub fn opset(&self, node: &proto::Node, opsets: &[proto::Opset]) -> Option<i64> {
        let among = |opsets: &[proto::Opset]| {
            let imports = opsets.iter().filter(|it| plain(&it.domain) == plain(&node.domain));
            imports.map(|opset| opset.version).max()
        };
        // onnxruntime's tools add its operators to a model without importing their domain.
        among(opsets)
            .or_else(|| among(self.opsets))
            .or((node.domain == "com.microsoft").then_some(1))
    }

    pub fn way(&self, node: &proto::Node, opsets: &[proto::Opset]) -> Option<Way<'a>> {
        if let Some(function) =
            self.functions.get(&[plain(&node.domain), &node.operator, &node.overload])
        {
            return Some(Way::Call(function));
        }
        let opset = self
            .opset(node, opsets)
            .filter(|&it| it <= NEWEST_OPSET || !plain(&node.domain).is_empty())?;
        Some(match full_name(node).as_str() {
            "If" => Way::If,
            "Loop" => Way::Loop,
            "Scan" => Way::Scan,
            "SequenceMap" => Way::SequenceMap,
            "ai.onnx.preview.FlexAttention" => Way::FlexAttention,
            name => match sequences::OPERATORS.iter().find(|entry| entry.0 == name) {
                Some(entry) => Way::Items(entry.1),
                None => Way::Tensors(operators::versions(name).iter().rfind(|it| it.1 <= opset)?.2),
            },
        })
    }

    /// The error that lists every needed node which mtlc cannot translate, if there is one.
    pub fn report(&self, graph: &'a proto::Graph) -> Option<Diagnostic> {
        let of_graph = |graph: &'a proto::Graph, opsets| {
            (&graph.nodes, Vec::from_iter(graph.outputs.iter().map(|it| it.name.as_str())), opsets)
        };
        let (mut pending, mut called) = (vec![of_graph(graph, self.opsets)], HashSet::new());
        let mut lacking: BTreeMap<_, Vec<&proto::Node>> = BTreeMap::new();
        while let Some((nodes, outputs, opsets)) = pending.pop() {
            for node in
                order::needed(nodes, outputs).unwrap_or_default().into_iter().map(|it| &nodes[it])
            {
                pending.extend(order::subgraphs(node).map(|graph| of_graph(graph, opsets)));
                match self.way(node, opsets) {
                    None => lacking
                        .entry((full_name(node), self.opset(node, opsets)))
                        .or_default()
                        .push(node),
                    Some(Way::Call(function)) if called.insert(std::ptr::from_ref(function)) => {
                        let outputs = function.outputs.iter().map(String::as_str).collect();
                        pending.push((&function.nodes, outputs, &function.opsets));
                    }
                    Some(_) => {}
                }
            }
        }
        let unsupported = |message| Diagnostic::new(DiagnosticKind::Unsupported, None, message);
        let is_own = |nodes: &[&proto::Node]| plain(&nodes[0].domain).is_empty();
        let mut own =
            lacking.iter().filter(|(_, nodes)| is_own(nodes)).filter_map(|(key, _)| key.1);
        if let Some(opset) = own.find(|&opset| opset > NEWEST_OPSET) {
            return Some(
                unsupported(format!(
                    "the model has opset {opset}, and the newest that mtlc knows is {NEWEST_OPSET}"
                ))
                .help(
                    "export it for an earlier opset, or convert it with `onnx.version_converter`",
                ),
            );
        }
        let names = Vec::from_iter(lacking.keys().map(|key| key.0.escape_debug().to_string()));
        let mut error = unsupported(match &names[..] {
            [] => return None,
            [name] => format!("mtlc lacks the operator {name}"),
            _ => format!("mtlc lacks {} operators: {}", names.len(), names.join(", ")),
        });
        for (((name, opset), nodes), shown) in lacking.iter().zip(&names) {
            let version = match (opset, operators::versions(name).first()) {
                (None, _) => "whose domain the model does not import".to_owned(),
                (Some(opset), None) => format!("opset {opset}"),
                (Some(opset), Some(first)) => {
                    format!("opset {opset} (mtlc has it from opset {})", first.1)
                }
            };
            let mut users = Vec::from_iter(nodes.iter().take(MOST_NAMED).map(|node| name_of(node)));
            users.extend(
                (nodes.len() > MOST_NAMED)
                    .then(|| format!("and {} more", nodes.len() - MOST_NAMED)),
            );
            error = error.note(None, format!("{shown}, {version}: {}", users.join(", ")));
        }
        if lacking.values().any(|nodes| PROCESSOR_LAYOUTS.contains(&nodes[0].domain.as_str())) {
            return Some(error.help("onnxruntime has laid this model out for one processor; compile the original, or one that it saved at `ORT_ENABLE_EXTENDED`"));
        }
        Some(error.help("export the model without them, or for another opset; docs/reference/onnx-operators.md lists what mtlc has"))
    }
}
