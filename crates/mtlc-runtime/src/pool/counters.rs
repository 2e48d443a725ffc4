//! How much work calls have given a device.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Statistics;

/// Each is the field of [`Statistics`] that has its name.
#[derive(Default)]
pub struct Counters {
    pub dispatches: Counter,
    pub waits: Counter,
    pub bytes_to_device: Counter,
    pub bytes_to_host: Counter,
    pub bytes_copied: Counter,
}

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: usize) {
        self.0.fetch_add(count as u64, Relaxed);
    }
}

impl Counters {
    pub fn report(&self, statistics: &mut Statistics) {
        statistics.dispatches = self.dispatches.0.load(Relaxed);
        statistics.waits = self.waits.0.load(Relaxed);
        statistics.bytes_to_device = self.bytes_to_device.0.load(Relaxed);
        statistics.bytes_to_host = self.bytes_to_host.0.load(Relaxed);
        statistics.bytes_copied = self.bytes_copied.0.load(Relaxed);
    }
}
