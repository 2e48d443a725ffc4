//! Which nodes of a graph are needed, and in what order.

use std::collections::{HashMap, HashSet};

use crate::proto::{Graph, Node};

/// The places of the nodes that `outputs` need, each after those that it uses, and otherwise in the
/// file's order. Files are meant to be sorted, but some are not. The error is a node in a cycle.
pub fn needed<'a>(
    nodes: &'a [Node],
    outputs: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<usize>, usize> {
    let results = nodes
        .iter()
        .enumerate()
        .flat_map(|(place, node)| node.outputs.iter().map(move |name| (name.as_str(), place)));
    let producers: HashMap<&str, usize> = results.filter(|(name, _)| !name.is_empty()).collect();
    let sources = |node| {
        Vec::from_iter(uses(node).into_iter().filter_map(|name| producers.get(name).copied()))
    };
    let mut sources = Vec::from_iter(nodes.iter().map(sources));

    let mut is_needed = vec![false; nodes.len()];
    let mut pending =
        Vec::from_iter(outputs.into_iter().filter_map(|name| producers.get(name).copied()));
    while let Some(place) = pending.pop() {
        if !std::mem::replace(&mut is_needed[place], true) {
            pending.extend(&sources[place]);
        }
    }

    let (mut order, mut is_started, mut is_done) =
        (Vec::new(), vec![false; nodes.len()], vec![false; nodes.len()]);
    for first in (0..nodes.len()).filter(|&place| is_needed[place]) {
        let mut path = Vec::from_iter((!is_done[first]).then_some(first));
        while let Some(&place) = path.last() {
            is_started[place] = true;
            match sources[place].pop() {
                Some(source) if is_done[source] => {}
                Some(source) if is_started[source] => return Err(source),
                Some(source) => path.push(source),
                None => {
                    is_done[place] = true;
                    order.extend(path.pop());
                }
            }
        }
    }
    Ok(order)
}

/// The graphs in the attributes of `node`.
pub fn subgraphs(node: &Node) -> impl Iterator<Item = &Graph> {
    node.attributes.iter().filter_map(|attribute| attribute.graph.as_deref())
}

/// The inputs of `node`, and what its graphs take from around them.
fn uses(node: &Node) -> Vec<&str> {
    let mut names = Vec::from_iter(node.inputs.iter().map(String::as_str));
    for graph in subgraphs(node) {
        let given = graph
            .inputs
            .iter()
            .map(|input| &input.name)
            .chain(graph.initializers.iter().map(|it| &it.name));
        let own: HashSet<&str> = given
            .chain(graph.nodes.iter().flat_map(|node| &node.outputs))
            .map(String::as_str)
            .collect();
        let used = graph
            .nodes
            .iter()
            .flat_map(uses)
            .chain(graph.outputs.iter().map(|output| output.name.as_str()));
        names.extend(used.filter(|name| !own.contains(name)));
    }
    names
}
