//! A round compiles the program once, with many candidates as variants that no GPU would choose,
//! and calls it once. All cores compile, and none does while the device is timed.

use std::{
    collections::HashMap,
    num::NonZeroUsize,
    time::{Duration, Instant},
};

use anyhow::Result;
use mtlc_commands::tune::contest::{Field, Verdict};
use mtlc_format::tuning::{Choice, Entry, Site};
use mtlc_support::parallel;

use super::{Event, Search, Target, Visits};

/// A dispatch that takes a smaller part of a call's time is left as it is.
const LEAST_SHARE: f64 = 0.005;
/// The most candidates in one round.
const LARGEST_ROUND: usize = 256;

impl Search<'_> {
    /// Runs rounds until no candidate is promising, or until `deadline`. The survey took `cost`.
    pub(super) fn climb(&mut self, deadline: Instant, cost: Duration) -> Result<()> {
        let cores = self.request.options.jobs.map_or_else(parallel::cores, NonZeroUsize::get);
        let mut each = cost.as_secs_f64() / self.targets.len().clamp(1, cores.max(4)) as f64;
        let mut pending = Vec::new();
        loop {
            let start = Instant::now();
            let left = deadline.saturating_duration_since(start).as_secs_f64();
            let size = ((left / 2.0 / each) as usize).clamp((left > each).into(), LARGEST_ROUND);
            if size == 0 {
                return Ok(());
            }
            let round = pending.pop().unwrap_or_else(|| self.propose(size, (3 * cores).max(12)));
            let Some((first, choice)) = round.first() else { return Ok(()) };
            let tried: usize = self.targets.iter().map(|target| target.climb.count() - 1).sum();
            let kernel = self.targets[*first].site.kernel.clone();
            self.send(Event::Progress(format!("{tried} candidates; {kernel}")));
            match self.run_round(&round, deadline) {
                Ok(()) => self.report(),
                // Smaller and smaller rounds find the candidate that is at fault.
                Err(_) if round.len() > 1 => {
                    pending.extend(round.chunks(round.len().div_ceil(2)).map(Vec::from))
                }
                Err(error) => {
                    self.warn(format!("`{choice}` is left out for `{kernel}`: {error:#}"))
                }
            }
            each = start.elapsed().as_secs_f64() / round.len() as f64;
        }
    }

    /// Up to `size` candidates, and `most` for one target. Each gets them in proportion to its time.
    fn propose(&mut self, size: usize, most: usize) -> Vec<(usize, Choice)> {
        let least = LEAST_SHARE * self.targets.iter().map(Target::total).sum::<f64>();
        let room =
            |target: &Target| if target.is_checkable && target.total() >= least { most } else { 0 };
        let (mut room, mut round) = (Vec::from_iter(self.targets.iter().map(room)), Vec::new());
        while round.len() < size {
            let claim = |&index: &usize| {
                let target = &self.targets[index];
                target.total() * target.ratio / (target.climb.count() + most) as f64
            };
            let open = (0..room.len()).filter(|&index| room[index] > 0);
            let Some(index) = open.max_by(|a, b| claim(a).total_cmp(&claim(b))) else { break };
            let choice = self.targets[index].climb.propose();
            room[index] = choice.as_ref().map_or(0, |_| room[index] - 1);
            round.extend(choice.map(|choice| (index, choice)));
        }
        round
    }

    fn run_round(&mut self, round: &[(usize, Choice)], deadline: Instant) -> Result<()> {
        let mut choices: HashMap<usize, Vec<Choice>> = HashMap::new();
        round
            .iter()
            .for_each(|(index, choice)| choices.entry(*index).or_default().push(choice.clone()));
        let (mut entries, mut fields) = (Vec::new(), HashMap::new());
        for (&index, choices) in &mut choices {
            let Target { site, key, champion, seconds, .. } = &self.targets[index];
            if !champion.is_default() && !choices.contains(champion) {
                choices.push(champion.clone());
            }
            let names = Vec::from_iter(choices.iter().map(|choice| format!("{key} {choice}")));
            entries.extend(names.iter().cloned().zip(choices.clone()).map(|(gpu, choice)| Entry {
                gpu,
                key: key.clone(),
                choice,
                ..Entry::default()
            }));
            fields.insert(
                site.key.clone(),
                Field {
                    names,
                    champion: choices.iter().position(|it| it == champion),
                    usual: Some(*seconds),
                },
            );
        }
        let compilation = self.compile(entries, true)?;
        let (mut rulings, _) = self.judge(&compilation, &self.calls, fields, deadline)?;
        for (index, choices) in choices {
            let Target { site: Site { key, kernel, .. }, .. } = &self.targets[index];
            let site = compilation.sites().iter().find(|site| site.key == *key);
            let (Some(site), Some(Visits { ruling: Some(ruling), .. })) =
                (site, rulings.remove(key))
            else {
                continue;
            };
            let verdicts = || choices.iter().zip(&ruling.verdicts);
            for (choice, _) in verdicts().filter(|(_, verdict)| **verdict == Verdict::Wrong) {
                self.warn(format!(
                    "`{choice}` is left out for `{kernel}`: its values differ from the default's"
                ));
            }
            let target = &mut self.targets[index];
            target.champion =
                ruling.champion.map(|place| choices[place].clone()).unwrap_or_default();
            // A device that never again gets as fast, such as a hot one, is not waited for each time.
            (target.seconds, target.ratio) = (ruling.seconds.min(target.seconds * 1.1), 1.0);
            for (choice, verdict) in verdicts() {
                if *verdict == Verdict::Wrong && *choice == target.earlier {
                    target.earlier = Choice::default();
                }
                let Verdict::Timed(ratio) = *verdict else { continue };
                let near = site.candidates.iter().find(|(own, _)| own.includes(choice));
                target.climb.record(choice, ratio, near.map_or(&[], |(_, near)| near));
                if *choice == target.champion {
                    target.ratio = ratio;
                }
            }
        }
        Ok(())
    }
}
