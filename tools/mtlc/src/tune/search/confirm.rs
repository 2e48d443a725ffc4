//! The end of a search. A dispatch that is faster by itself need not make its program faster.

use std::time::{Duration, Instant};

use anyhow::Result;
use mtlc_commands::tune::contest::{median, ratio};
use mtlc_runtime::RunOptions;

use super::{Event, Search, Target};

/// The whole program is timed in turns this often, for this long each.
const TURNS: usize = 7;
const TURN_TIME: Duration = Duration::from_millis(100);
/// The calls that one such timing makes at least.
const CALLS_PER_TURN: f64 = 12.0;

impl Search<'_> {
    /// What to leave for [`confirm`](Self::confirm), where compiling and one call take `cost`.
    pub(super) fn time_to_confirm(&self, cost: Duration) -> Duration {
        let call: f64 = self.targets.iter().map(Target::total).sum();
        let timing = (TURN_TIME * 3 / 2).max(Duration::from_secs_f64(call * CALLS_PER_TURN));
        let left = self.request.deadline.saturating_duration_since(Instant::now());
        (cost * 2 + timing * 2 * TURNS as u32).min(left * 2 / 5)
    }

    /// Times the whole program in turns with and without what is new. While it is no faster with
    /// that, the half that seemed to gain least is taken back.
    pub(super) fn confirm(&mut self) -> Result<()> {
        loop {
            let mut new = Vec::from_iter(
                (0..self.targets.len())
                    .filter(|&index| self.targets[index].champion != self.targets[index].earlier),
            );
            if new.is_empty() {
                return Ok(());
            }
            self.send(Event::Progress("timing the whole program".into()));
            let [before, after] = self.time_whole()?;
            let ratio = ratio(&after, &before);
            if ratio < 1.0 {
                let before = median(before) * 1e6;
                let line = format!("the whole program: {before:.1} us -> {:.1} us", before * ratio);
                self.send(Event::Summary(line));
                return Ok(());
            }
            let gain =
                |&index: &usize| self.targets[index].total() * (1.0 - self.targets[index].ratio);
            new.sort_by(|a, b| gain(a).total_cmp(&gain(b)));
            for &index in &new[..new.len().div_ceil(2)] {
                let target = &mut self.targets[index];
                (target.champion, target.ratio) = (target.earlier.clone(), 1.0);
            }
            self.report();
        }
    }

    /// The seconds of all calls in each turn: with the earlier entries, and with the champions.
    fn time_whole(&self) -> Result<[Vec<f64>; 2]> {
        let load = |entries| self.load(&self.compile(entries, false)?);
        let modules =
            [load(self.entries(|it| &it.earlier))?, load(self.entries(|it| &it.champion))?];
        let mut options = RunOptions::default();
        options.benchmark = Some(TURN_TIME);
        let mut times = [Vec::new(), Vec::new()];
        for turn in 0..TURNS {
            let start = Instant::now();
            for side in [turn % 2, 1 - turn % 2] {
                let mut seconds = 0.0;
                for (name, arguments) in &self.calls {
                    let timing = modules[side].call(name, &mut arguments.clone(), &options)?.timing;
                    seconds += timing.map_or(0.0, |timing| timing.median.as_secs_f64());
                }
                times[side].push(seconds);
            }
            if Instant::now() + 2 * start.elapsed() > self.request.deadline {
                break;
            }
        }
        Ok(times)
    }
}
