//! Follows a scalar back through maps and reshapes, so that a pattern need not care how an exporter
//! spread its arithmetic over ops.

use std::{collections::HashSet, rc::Rc};

use mtlc_ir::{Op, Value, shaped::before_reshapes};

use super::{Analysis, Atom, Form, Generic, Index, Viewpoint};

/// The most values that one search looks at.
const MOST_STEPS: usize = 2048;

/// A scalar in one iteration of a generic.
#[derive(Clone)]
pub struct Site {
    pub generic: Rc<Generic>,
    pub loops: Vec<Index>,
    pub value: Value,
    /// Whether a condition in a body decides if it is computed.
    pub is_guarded: bool,
    /// The reads that lead here from where the search began, each with its generic.
    path: Vec<(Rc<Generic>, Value)>,
}

/// An element of a tensor that is no reshape.
#[derive(Clone, PartialEq)]
pub struct Element {
    pub tensor: Value,
    pub indices: Vec<Index>,
}

/// Everything behind a scalar, up to the tensors that are not maps.
#[derive(Default)]
pub struct Leaves {
    pub reads: Vec<(Site, Element)>,
    /// The loop counters that are used as numbers.
    pub counters: Vec<Index>,
    /// The maps on the way.
    pub maps: Vec<Op>,
}

impl Site {
    pub fn new(generic: &Rc<Generic>, loops: Vec<Index>, value: Value) -> Self {
        Self { generic: generic.clone(), loops, value, is_guarded: false, path: Vec::new() }
    }

    /// Another value of the same iteration.
    pub fn beside(&self, value: Value) -> Self {
        Self { value, ..self.clone() }
    }

    /// The op of the body that computes the value.
    pub fn op(&self) -> Option<Op> {
        self.value.defining_op().filter(|_| self.value.is_defined_inside(self.generic.op))
    }

    /// The operands of the op that computes the value, if that has one of `names`.
    pub fn operands<const N: usize>(&self, names: &[&str]) -> Option<[Self; N]> {
        let op = self.op().filter(|op| names.contains(&op.name()))?;
        let operands: [Value; N] = op.operands().try_into().ok()?;
        Some(operands.map(|operand| self.beside(operand)))
    }

    /// The generics on the way here, this one included.
    pub fn way(&self) -> impl Iterator<Item = Op> {
        self.path.iter().map(|(generic, _)| generic.op).chain([self.generic.op])
    }
}

impl Analysis {
    /// The element that the value at `site` is, if it is read from a tensor.
    pub fn element_read(&mut self, site: &Site) -> Option<Element> {
        self.read(&site.generic, &site.loops, site.value)
    }

    /// The place at which the value at `site` is computed, or read from a tensor that is no map.
    pub fn origin(&mut self, site: &Site) -> Site {
        let mut site = site.clone();
        while let Some(earlier) = self.step_back(&site) {
            site = earlier;
        }
        match site.generic.operand_of(site.value).map(|operand| site.generic.operands[operand]) {
            Some(scalar) if !scalar.ty().is_tensor() => site.beside(scalar),
            _ => site,
        }
    }

    /// Where `site` would be, had its search begun in the iteration `loops`.
    pub fn retrace(&mut self, site: &Site, mut loops: Vec<Index>) -> Site {
        let next = site.path.iter().map(|(generic, _)| generic).chain([&site.generic]).skip(1);
        for ((generic, value), next) in site.path.iter().zip(next) {
            let element = self.read(generic, &loops, *value).expect("a path is made of reads");
            loops = Self::loops_at(next, element.tensor.number(), &element.indices);
        }
        Site { loops, ..site.clone() }
    }

    /// What the value at `site` is computed from, unless that is too much to follow.
    pub fn leaves(&mut self, site: &Site) -> Option<Leaves> {
        let (mut leaves, mut seen) = (Leaves::default(), HashSet::new());
        let mut pending = vec![site.clone()];
        while let Some(site) = pending.pop() {
            if !seen.insert((site.value, site.loops.clone())) {
                continue;
            }
            if seen.len() > MOST_STEPS {
                return None;
            }
            let mut inputs = Vec::new();
            if let Some(element) = self.element_read(&site) {
                for &index in site.op().map(Op::operands).iter().flatten().skip(1) {
                    Self::opaque_parts(index, site.generic.op, &mut inputs);
                }
                match self.step_back(&site) {
                    Some(earlier) => {
                        leaves.maps.push(earlier.generic.op);
                        pending.push(earlier);
                    }
                    None => leaves.reads.push((site.clone(), element)),
                }
            } else if let Some(op) = site.op() {
                let counter = Generic::loop_of(site.value).map(|dim| site.loops[dim].clone());
                leaves.counters.extend(counter);
                let ends = op.blocks().into_iter().map(|block| block.terminator());
                inputs.extend(ends.chain([op]).flat_map(Op::operands));
            }
            pending.extend(inputs.into_iter().map(|input| site.beside(input)));
        }
        Some(leaves)
    }

    /// Whether a value with these `leaves` may change with `atom`.
    pub fn changes_with(&self, leaves: &Leaves, atom: &Index) -> bool {
        let indices = leaves.reads.iter().flat_map(|(_, element)| &element.indices);
        self.any_depends_on(indices.chain(&leaves.counters), atom)
    }

    /// Whether one of `indices` mentions an atom of `position`.
    pub fn any_depends_on<'a>(
        &self,
        indices: impl IntoIterator<Item = &'a Index>,
        position: &Index,
    ) -> bool {
        let atoms: Vec<Atom> = position.atoms().collect();
        let is_wanted = |atom, _: &_| atoms.contains(&atom);
        indices.into_iter().any(|index| self.algebra.mentions(index, &is_wanted))
    }

    /// What a map yields for the element that is read at `site`.
    fn step_back(&mut self, site: &Site) -> Option<Site> {
        let Element { tensor, indices } = self.element_read(site)?;
        let generic = self.generic(tensor.defining_op()?).filter(|it| it.form == Form::Map)?;
        let is_nested = site.op().is_some_and(|read| read.parent() != Some(site.generic.op));
        Some(Site {
            loops: Self::loops_at(&generic, tensor.number(), &indices),
            value: generic.yielded()[tensor.number()],
            generic,
            is_guarded: site.is_guarded || is_nested,
            path: [&site.path[..], &[(site.generic.clone(), site.value)]].concat(),
        })
    }

    fn read(&mut self, generic: &Generic, loops: &[Index], value: Value) -> Option<Element> {
        let (tensor, mut indices) = match generic.operand_of(value) {
            Some(operand) => (
                Some(generic.operands[operand]).filter(|it| it.ty().is_tensor())?,
                self.apply_map(&generic.maps[operand], loops),
            ),
            None => {
                let extract = value.defined_by("tensor.extract");
                let operands = extract.filter(|_| value.is_defined_inside(generic.op))?.operands();
                let from = Viewpoint { inside: Some((generic.op, loops)), computed: &[] };
                let indices = operands[1..].iter().map(|&index| self.polynomial(index, from));
                (operands[0], indices.collect())
            }
        };
        let source = before_reshapes(tensor);
        if source != tensor {
            let (from, to) = (self.shape(tensor), self.shape(source));
            indices = self.algebra.reindex(&indices, &from, &to);
        }
        Some(Element { tensor: source, indices })
    }
}
