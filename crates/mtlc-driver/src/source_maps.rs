//! Makes each kernel's [`SourceMap`], from `-g 2` on.
//!
//! A partition's key leaves out locations. So a map is cached as a [`Draft`] that holds the numbers
//! of [`Places`], which get their lines and names from the input as it is now.

use std::collections::HashMap;

use mtlc_format::manifest::source_map::{Array, Line, SourceMap};
use mtlc_ir::{Location, Op, Position};
use mtlc_kernel::emit::Origins;
use mtlc_msl::Lines;
use serde::{Deserialize, Serialize};

use crate::{Language, Source, places::Places};

/// Something in the source.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Origin {
    /// Its number among the places. It gives the spot, unless the kernel came as SPIR-V.
    place: Option<usize>,
    spot: Spot,
}

/// What a location says.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Spot {
    position: Option<Position>,
    name: Option<String>,
}

impl Spot {
    fn of(location: Location) -> Self {
        Self { position: location.position(), name: location.as_name().map(|(name, _)| name) }
    }
}

/// Leads from the spots of a kernel to those of an identical one, which shares its code.
#[derive(Default)]
pub struct Moves(HashMap<Spot, Spot>);

impl Moves {
    pub fn between(original: Op, twin: Op) -> Self {
        let spots = |kernel: Op| {
            let arguments = kernel.body().arguments().into_iter().map(|value| value.location());
            let mut locations: Vec<Location> = arguments.chain([kernel.location()]).collect();
            locations.extend(Places::of(Some(kernel)).locations());
            locations.into_iter().map(Spot::of).rev()
        };
        Self(spots(original).zip(spots(twin)).collect())
    }
}

/// A map on its way from the worker to the manifest.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Draft {
    bindings: Vec<Origin>,
    arrays: Vec<(Array, Origin)>,
    /// The accesses and barriers, each with the index of its array.
    sites: Vec<(Origin, Option<u32>)>,
    /// Lines of the MSL, each with the index of its site.
    lines: Vec<(u32, Option<usize>)>,
}

/// Finds the first of the places that are at a location.
pub struct Finder {
    places: Places,
    by_location: HashMap<Location, usize>,
    by_position: HashMap<Position, usize>,
}

impl Finder {
    pub fn new(places: Places) -> Self {
        let last_first = || places.locations().iter().copied().enumerate().rev();
        let by_location = last_first().map(|(place, location)| (location, place)).collect();
        let by_position = last_first()
            .filter_map(|(place, location)| Some((location.position()?, place)))
            .collect();
        Self { places, by_location, by_position }
    }

    /// Which places coincide. That is all that a draft depends on, so it belongs in the key.
    pub fn pattern(&self) -> Vec<(usize, Option<usize>)> {
        let of = |location: &Location| (self.by_location[location], self.at(*location));
        self.places.locations().iter().map(of).collect()
    }

    fn at(&self, location: Location) -> Option<usize> {
        self.by_position.get(&location.position()?).copied()
    }

    fn origin(&self, location: Location) -> Origin {
        let place = self.by_location.get(&location).copied().or_else(|| self.at(location));
        Origin { place, ..Origin::default() }
    }
}

impl Draft {
    /// For a kernel that mtlc's emitter wrote.
    pub fn new(origins: Origins, finder: &Finder) -> Self {
        let Origins { bindings, arrays, sites, .. } = origins;
        Self {
            bindings: bindings.into_iter().map(|at| finder.origin(at)).collect(),
            arrays: arrays.into_iter().map(|(array, at)| (array, finder.origin(at))).collect(),
            sites: sites.into_iter().map(|(at, array)| (finder.origin(at), array)).collect(),
            lines: Vec::new(),
        }
    }

    /// For a kernel that came as SPIR-V, whose bindings have these names.
    pub fn imported(names: Vec<Option<String>>) -> Self {
        let bindings = names
            .into_iter()
            .map(|name| Origin { place: None, spot: Spot { position: None, name } });
        Self { bindings: bindings.collect(), ..Self::default() }
    }

    /// Adds the lines of the MSL. If there are sites, the source lines are their indices.
    pub fn add_lines(&mut self, lines: Lines) {
        let has_sites = !self.sites.is_empty();
        for (msl, source) in lines {
            let site = source.map(|position| {
                if has_sites {
                    return position.line as usize;
                }
                let position = Some(position);
                self.sites
                    .push((Origin { place: None, spot: Spot { position, name: None } }, None));
                self.sites.len() - 1
            });
            self.lines.push((msl, site));
        }
    }

    /// Takes positions and names from the places as they are now.
    pub fn locate(&mut self, finder: &Finder) {
        let locations = finder.places.locations();
        for origin in self.origins() {
            if let Some(location) = origin.place.and_then(|place| locations.get(place)) {
                origin.spot = Spot::of(*location);
            }
        }
    }

    fn origins(&mut self) -> impl Iterator<Item = &mut Origin> {
        let arrays = self.arrays.iter_mut().map(|(_, origin)| origin);
        let sites = self.sites.iter_mut().map(|(origin, _)| origin);
        self.bindings.iter_mut().chain(arrays).chain(sites)
    }

    /// The map, with the names that `names` finds.
    pub fn finish(mut self, moves: &Moves, names: &mut Names<'_>) -> SourceMap {
        for Origin { spot, .. } in self.origins() {
            if let Some(moved) = moves.0.get(spot) {
                *spot = moved.clone();
            }
        }
        let mut files = Vec::new();
        let mut at = |Position { file, line, column }: &Position| {
            let index = files.iter().position(|known| known == file).unwrap_or_else(|| {
                files.push(file.clone());
                files.len() - 1
            });
            [index as u32, *line, *column]
        };
        let lines = self.lines.iter().map(|&(msl, site)| {
            let site = site.and_then(|site| self.sites.get(site));
            let position = site.and_then(|(origin, _)| origin.spot.position.as_ref());
            let at = position.filter(|position| position.line > 0).map(&mut at);
            Line { msl, at, array: site.and_then(|&(_, array)| array) }
        });
        let mut lines: Vec<Line> = lines.collect();
        lines.dedup_by_key(|line| (line.at, line.array));
        let bindings = self.bindings.iter().map(|origin| names.of(origin)).collect();
        let arrays = self.arrays.into_iter();
        let arrays = arrays.map(|(array, origin)| Array { name: names.of(&origin), ..array });
        SourceMap { files, bindings, arrays: arrays.collect(), lines }
    }
}

/// Reads the names of values from MLIR's text, since its parser drops them.
pub struct Names<'a> {
    sources: &'a [Source],
    /// For each file that was asked about, its lines. There are none unless it is MLIR's text.
    lines: HashMap<String, Vec<&'a [u8]>>,
}

impl<'a> Names<'a> {
    pub fn new(sources: &'a [Source]) -> Self {
        Self { sources, lines: HashMap::new() }
    }

    fn of(&mut self, origin: &Origin) -> Option<String> {
        origin.spot.name.clone().or_else(|| {
            let Position { file, line, column } = origin.spot.position.as_ref()?;
            let lines = self.lines.entry(file.clone()).or_insert_with(|| {
                let is_text = |source: &&Source| {
                    source.file.name == *file
                        && source.language == Language::Mlir
                        && !source.file.is_bytecode()
                };
                let source = self.sources.iter().find(is_text);
                source
                    .iter()
                    .flat_map(|source| source.file.bytes.split(|&byte| byte == b'\n'))
                    .collect()
            });
            let text = lines.get((*line as usize).checked_sub(1)?)?;
            let (before, after) = text.split_at_checked((*column as usize).checked_sub(1)?)?;
            Some(String::from_utf8_lossy(declared_name(before, after)?).into_owned())
        })
    }
}

/// The name of the argument, the op's result or the global that starts between two parts of a line.
pub fn declared_name<'a>(before: &'a [u8], after: &'a [u8]) -> Option<&'a [u8]> {
    let from = if after.starts_with(b"%") {
        after
    } else if let Some(results) = before.trim_ascii_end().strip_suffix(b"=") {
        &results[memchr::memrchr(b'%', results)?..]
    } else if after.starts_with(b"memref.global") {
        &after[memchr::memchr(b'@', after)?..]
    } else {
        return None;
    };
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$.-".contains(byte);
    Some(&from[..=from[1..].iter().take_while(is_part).count()])
}
