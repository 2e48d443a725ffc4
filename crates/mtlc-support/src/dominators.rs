//! Orders and dominators of a graph whose nodes are numbers, and whose entry is node 0.

/// The nodes that the entry reaches, each after those that dominate it.
pub fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut seen, mut order) = (vec![false; successors.len()], Vec::new());
    let mut path = vec![(0, successors[0].iter())];
    seen[0] = true;
    while let Some((node, untried)) = path.last_mut() {
        if let Some(&next) = untried.find(|&&next| !seen[next]) {
            seen[next] = true;
            path.push((next, successors[next].iter()));
        } else {
            order.push(*node);
            path.pop();
        }
    }
    order.reverse();
    order
}

/// The predecessors of each node, in order and each once.
pub fn reversed(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (node, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&target| predecessors[target].push(node));
    }
    predecessors.iter_mut().for_each(Vec::dedup);
    predecessors
}

/// The immediate dominator of each node that the entry reaches, by the method of Cooper, Harvey and
/// Kennedy. That of the entry is itself.
pub fn immediate(successors: &[Vec<usize>]) -> Vec<Option<usize>> {
    let (order, predecessors) = (reverse_postorder(successors), reversed(successors));
    let mut ranks = vec![0; successors.len()];
    order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
    let mut parents = vec![None; successors.len()];
    parents[0] = Some(0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &node in &order[1..] {
            let common = |mut a: usize, mut b: usize| {
                while a != b {
                    let later = if ranks[a] > ranks[b] { &mut a } else { &mut b };
                    *later = parents[*later].unwrap_or(0);
                }
                a
            };
            // From the last one on, a chain of predecessors is climbed only once.
            let mut known = predecessors[node].clone();
            known.retain(|&from| parents[from].is_some());
            known.sort_unstable_by_key(|&from| ranks[from]);
            let parent = known.into_iter().rev().reduce(common);
            has_changed |= std::mem::replace(&mut parents[node], parent) != parent;
        }
    }
    parents
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A node dominates those that the entry no longer reaches without it.
    #[test]
    fn dominators_are_those_of_the_definition() {
        const NODES: usize = 7;
        for seed in 0..500_usize {
            let target = |node: usize, edge: usize| (seed * (node + 3) / (edge + 1) + edge) % NODES;
            let edges = |node| (0..(seed + node) % 4).map(|edge| target(node, edge)).collect();
            let graph: Vec<Vec<usize>> = (0..NODES).map(edges).collect();
            let parents = immediate(&graph);
            for node in reverse_postorder(&graph).into_iter().skip(1) {
                for other in (0..NODES).filter(|&other| other != node) {
                    let mut cut = graph.clone();
                    cut[other].clear();
                    let mut above =
                        std::iter::successors(parents[node], |&up| parents[up]).take(NODES);
                    let dominates = !reverse_postorder(&cut).contains(&node);
                    assert_eq!(above.any(|up| up == other), dominates, "{graph:?}");
                }
            }
        }
    }
}
