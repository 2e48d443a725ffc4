//! Pipelines by the hash of what they are built from, shared by all modules of a device.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Instant,
};

use super::Statistics;
use crate::{
    Error, Program,
    backend::{Backend, Pipeline},
    log,
    sync::lock,
};

/// Past this many pipelines, the half that has been unused for longest is forgotten. Modules keep
/// those that they have.
const CAPACITY: usize = 1024;

/// Pipelines, each with its index in the executable.
type Shared = Vec<(usize, Arc<dyn Pipeline>)>;

#[derive(Default)]
pub struct PipelineCache {
    state: Mutex<State>,
    /// Held while compiling, so that callers who need one pipeline build it once.
    building: Mutex<()>,
}

#[derive(Default)]
struct State {
    /// Each with the time of its last use, as the sum of the two counts.
    entries: HashMap<blake3::Hash, (Arc<dyn Pipeline>, u64)>,
    found: u64,
    built: u64,
}

impl PipelineCache {
    /// The pipelines at these indices, and any others that came at no further cost.
    pub fn get(
        &self,
        backend: &dyn Backend,
        program: &Program,
        mut wanted: Vec<usize>,
    ) -> Result<Shared, Error> {
        let name = |index: usize| &program.executable().pipelines[index].name;
        let mut keys = HashMap::new();
        for &index in &wanted {
            keys.insert(index, backend.fingerprint(program, index)?);
        }
        let mut pipelines = Shared::new();
        let mut is_missing = |&index: &usize| {
            let Some(pipeline) = lock(&self.state).find(&keys[&index]) else { return true };
            log::trace(format_args!("found the pipeline of `{}`", name(index)));
            pipelines.push((index, pipeline));
            false
        };
        wanted.retain(&mut is_missing);
        // What is cached is found without waiting for another caller's build.
        let _building = (!wanted.is_empty()).then(|| lock(&self.building));
        wanted.retain(&mut is_missing);
        if wanted.is_empty() {
            return Ok(pipelines);
        }

        let start = Instant::now();
        let built = backend.compile(program, &wanted)?;
        log::trace(format_args!(
            "built the pipelines of {} in {:.1?}",
            Vec::from_iter(built.iter().map(|(index, _)| format!("`{}`", name(*index)))).join(", "),
            start.elapsed()
        ));
        for (index, pipeline) in built {
            let key =
                keys.remove(&index).map_or_else(|| backend.fingerprint(program, index), Ok)?;
            let pipeline: Arc<dyn Pipeline> = pipeline.into();
            lock(&self.state).add(key, Arc::clone(&pipeline));
            pipelines.push((index, pipeline));
        }
        Ok(pipelines)
    }

    pub fn report(&self, statistics: &mut Statistics) {
        let state = lock(&self.state);
        (statistics.pipelines_found, statistics.pipelines_built) = (state.found, state.built);
    }
}

impl State {
    fn find(&mut self, key: &blake3::Hash) -> Option<Arc<dyn Pipeline>> {
        let (pipeline, used) = self.entries.get_mut(key)?;
        self.found += 1;
        *used = self.found + self.built;
        Some(Arc::clone(pipeline))
    }

    fn add(&mut self, key: blake3::Hash, pipeline: Arc<dyn Pipeline>) {
        self.built += 1;
        self.entries.insert(key, (pipeline, self.found + self.built));
        if self.entries.len() > CAPACITY {
            let mut times: Vec<u64> = self.entries.values().map(|(_, used)| *used).collect();
            let (_, &mut median, _) = times.select_nth_unstable(CAPACITY / 2);
            self.entries.retain(|_, (_, used)| *used > median);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Pipeline for () {}

    #[test]
    fn a_full_cache_keeps_what_was_used_last() {
        let key = |number: usize| blake3::hash(&number.to_le_bytes());
        let mut state = State::default();
        (0..CAPACITY).for_each(|number| state.add(key(number), Arc::new(())));
        assert!(state.find(&key(0)).is_some());
        state.add(key(CAPACITY), Arc::new(()));
        assert_eq!(state.entries.len(), CAPACITY / 2);
        let kept = [0, 1, CAPACITY - 1, CAPACITY].map(|number| state.find(&key(number)).is_some());
        assert_eq!(kept, [true, false, true, true]);
    }
}
