//! Holds the code to the map in docs/architecture.md.

mod imports;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
};

use crate::root;

/// The crate through which every other links MLIR.
const MLIR: &str = "mlir-sys";

/// The one exception: MLIR's ops, values, types and attributes are defined in terms of each other.
const HANDLES: &str = "mtlc-ir: affine attribute block context diagnostic location op types value";

/// What the map says of one crate.
#[derive(Debug, PartialEq)]
struct Row {
    /// The crates of the workspace that it uses, without `mtlc-`.
    uses: BTreeSet<String>,
    links_mlir: bool,
}

/// Reads rows such as ``| `mtlc-ir` | Its job | format, support | yes |``.
fn documented() -> BTreeMap<String, Row> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let row = |line: &str| {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let ["", name, _, uses, mlir @ ("yes" | "no"), ""] = cells[..] else { return None };
        let uses = uses.split(", ").filter(|name| !name.is_empty()).map(str::to_owned).collect();
        Some((name.trim_matches('`').to_owned(), Row { uses, links_mlir: mlir == "yes" }))
    };
    page.lines().filter_map(row).collect()
}

/// The folder of each crate that the product is made of.
fn folders() -> Vec<PathBuf> {
    let listed = ["crates", "dialects", "tools"].map(|it| fs::read_dir(root().join(it)).unwrap());
    let folders = listed.into_iter().flatten().map(|entry| entry.unwrap().path());
    folders.filter(|folder| folder.join("Cargo.toml").exists()).collect()
}

/// The dependencies of each crate, on any system. Those of its tests do not count.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let read = |folder: PathBuf| {
        let text = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        let manifest: toml::Table = text.parse().unwrap();
        let targets = manifest.get("target").and_then(toml::Value::as_table).into_iter().flatten();
        let tables = targets.map(|(_, target)| target.get("dependencies"));
        let tables = tables.chain([manifest.get("dependencies")]).flatten();
        let names = tables.flat_map(|table| table.as_table().unwrap().keys().cloned());
        (manifest["package"]["name"].as_str().unwrap().to_owned(), names.collect())
    };
    folders().into_iter().map(read).collect()
}

fn links_mlir(name: &str, all: &BTreeMap<String, BTreeSet<String>>) -> bool {
    name == MLIR || all.get(name).is_some_and(|uses| uses.iter().any(|it| links_mlir(it, all)))
}

#[test]
fn each_crate_uses_and_links_what_the_map_says() {
    let (all, mut map) = (dependencies(), documented());
    for (name, uses) in &all {
        let uses = uses.iter().filter_map(|name| Some(name.strip_prefix("mtlc-")?.to_owned()));
        let found = Row { uses: uses.collect(), links_mlir: links_mlir(name, &all) };
        assert_eq!(Some(found), map.remove(name), "`{name}` (left) and its row in the map (right)");
    }
    assert_eq!(map, BTreeMap::new(), "these crates do not exist");
}

#[test]
fn no_modules_import_each_other() {
    let mut found = Vec::new();
    for folder in folders() {
        let name = folder.file_name().unwrap().to_string_lossy().into_owned();
        let cycles = imports::cycles(&folder.join("src")).into_iter();
        found.extend(cycles.map(|cycle| format!("{name}: {}", cycle.join(" "))));
    }
    found.retain(|cycle| cycle != HANDLES);
    assert!(found.is_empty(), "these modules import each other:\n{}", found.join("\n"));
}
