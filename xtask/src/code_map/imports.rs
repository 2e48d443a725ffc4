//! Finds modules of one crate that import each other.
//!
//! A module counts together with all that is in it. So a child may use its parent's own items, and
//! the parent its children's, but siblings must have an order.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::visit::{self, Visit};

/// From the top of the crate.
type ItemPath = Vec<String>;

/// The paths in one module's file, as they are written.
#[derive(Default)]
struct Mentions {
    paths: Vec<ItemPath>,
    /// The names that `use` gives.
    aliases: BTreeMap<String, ItemPath>,
}

impl Mentions {
    fn add_tree(&mut self, tree: &syn::UseTree, prefix: &[String]) {
        let joined = |last: &syn::Ident| [prefix, &[last.to_string()]].concat();
        let (name, path) = match tree {
            syn::UseTree::Path(step) => return self.add_tree(&step.tree, &joined(&step.ident)),
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_tree(tree, prefix));
            }
            syn::UseTree::Glob(_) => return self.paths.push(prefix.to_vec()),
            syn::UseTree::Name(name) => (&name.ident, joined(&name.ident)),
            syn::UseTree::Rename(name) => (&name.rename, joined(&name.ident)),
        };
        self.aliases.insert(name.to_string(), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&item.tree, &[]);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// Modules without a file are tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

#[derive(Default)]
struct Crate(BTreeMap<ItemPath, Mentions>);

impl Crate {
    fn read(&mut self, folder: &Path, parent: &[String]) {
        for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = file.file_stem().unwrap().to_string_lossy().into_owned();
            let is_parent = matches!(&*stem, "lib" | "main" | "mod");
            let module: ItemPath =
                parent.iter().cloned().chain((!is_parent).then_some(stem)).collect();
            if file.is_dir() {
                self.read(&file, &module);
            } else if file.extension().is_some_and(|extension| extension == "rs") {
                let parsed = syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap();
                self.0.entry(module).or_default().visit_file(&parsed);
            }
        }
    }

    /// The module that defines what `path` names in `from`. Another crate's item gives `from`.
    fn resolve(&self, from: &[String], path: &[String]) -> ItemPath {
        let mut at = from.to_vec();
        for (index, step) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(step)].concat();
            match step.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ => {
                    let alias = self.0[&at].aliases.get(step).filter(|_| index > 0);
                    return alias.map_or(at.clone(), |alias| self.resolve(&at, alias));
                }
            }
        }
        at
    }
}

/// Each largest group of siblings of which every one leads to every other.
pub fn cycles(source: &Path) -> BTreeSet<Vec<String>> {
    let mut modules = Crate::default();
    modules.read(source, &[]);
    let mut reach: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (from, mentions) in &modules.0 {
        for to in mentions.paths.iter().map(|path| modules.resolve(from, path)) {
            if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                reach.entry(from[..=fork].join("::")).or_default().insert(to[..=fork].join("::"));
            }
        }
    }
    for (via, _) in reach.clone() {
        let onward = reach[&via].clone();
        let leads_there = reach.values_mut().filter(|reached| reached.contains(&via));
        leads_there.for_each(|reached| reached.extend(onward.clone()));
    }
    let groups = reach.iter().map(|(module, reached)| {
        let leads_back = |other: &&String| reach.get(*other).is_some_and(|it| it.contains(module));
        reached.iter().filter(leads_back).cloned().collect::<Vec<_>>()
    });
    groups.filter(|group| !group.is_empty()).collect()
}

#[test]
fn a_cycle_is_found_through_children_and_re_exports() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("b")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod a; mod b; mod c; mod d; pub use c::C;"),
        ("a.rs", "use crate::{b::B, d};"),
        ("b/mod.rs", "mod inner; pub struct B;"),
        ("b/inner.rs", "use super::B; fn f(_: crate::C) {}"),
        ("c.rs", "pub struct C(super::a::A);"),
        ("d.rs", "mod tests { use crate::a; }"),
    ] {
        fs::write(folder.path().join(file), text).unwrap();
    }
    assert_eq!(Vec::from_iter(cycles(folder.path())), [["a", "b", "c"]]);
}
