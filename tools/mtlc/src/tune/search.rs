//! The rounds of a search, and the timing of the whole program that ends it.
//!
//! A round compiles the program once, with many candidates as variants that no GPU would choose,
//! and calls it once. All cores compile, and none does while the device is timed.

use std::{
    collections::HashMap,
    num::NonZeroUsize,
    sync::{Arc, Mutex, PoisonError, mpsc::Sender},
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use mtlc_commands::{
    run::Usage,
    tune::{
        climb::Climb,
        contest::{self, Field, Ruling, Verdict, is_finite, median, ratio},
        inputs::{self, Style},
    },
};
use mtlc_driver::{Compilation, Diagnostic, Metallib, Options, Severity, Source};
use mtlc_format::{
    manifest::Manifest,
    plan::Function,
    tuning::{Choice, Entry, Site, TuningFile},
};
use mtlc_runtime::{CpuOptions, Device, MetalOptions, Module, RunOptions, Value};
use mtlc_support::{cleanup::TempFolder, parallel};

use crate::compile::in_memory;

/// A dispatch that takes a smaller part of a call's time is left as it is.
const LEAST_SHARE: f64 = 0.005;
/// The most candidates in one round.
const LARGEST_ROUND: usize = 256;
/// The whole program is timed in turns this often, for this long each.
const TURNS: usize = 7;
const TURN_TIME: Duration = Duration::from_millis(20);
/// The calls that one such timing makes at least.
const CALLS_PER_TURN: f64 = 12.0;

pub struct Request {
    pub source: Source,
    pub options: Options,
    pub function: Option<String>,
    pub inputs: Vec<String>,
    pub device: String,
    /// What earlier searches found.
    pub earlier: TuningFile,
    pub deadline: Instant,
}

pub enum Event {
    Progress(String),
    Message(Diagnostic),
    /// All entries of this search, as they are now.
    Found(Vec<Entry>),
    /// A line of the final report.
    Summary(String),
}

/// A site that a call comes to.
struct Target {
    site: Site,
    /// How often the calls come to it, and how long the default takes each time.
    count: usize,
    seconds: f64,
    is_checkable: bool,
    climb: Climb,
    /// The entry that the file had before.
    earlier: Choice,
    champion: Choice,
    /// Its time over the default's.
    ratio: f64,
}

/// What the calls of a round found, by the keys of the sites: how often they came there, and the ruling.
type Rulings = HashMap<String, (usize, Option<Ruling>)>;

struct Search<'a> {
    request: Request,
    events: &'a Sender<Event>,
    device: Device,
    /// The functions, with their arguments.
    calls: Vec<(String, Vec<Value>)>,
    /// The slowest first.
    targets: Vec<Target>,
}

pub fn run(mut request: Request, events: &Sender<Event>) -> Result<()> {
    // The caches spare each round the kernels of the last, and should not keep the candidates.
    let cache = TempFolder::new("mtlc-tune-")?;
    request.options.cache_folder = Some(cache.path().join("compiler"));
    request.options.metallib = Metallib::Never;
    let name = if request.device == "auto" { Device::auto_name()? } else { &request.device };
    let device = match name {
        "cpu" => {
            let mut options = CpuOptions::default();
            options.cache_folder = Some(cache.path().join("cpu"));
            Device::cpu(options)
        }
        "metal" => {
            let mut options = MetalOptions::default();
            options.cache_folder = None;
            Device::metal(&options)?
        }
        _ => Device::open(name)?,
    };
    let mut search = Search { request, events, device, calls: Vec::new(), targets: Vec::new() };
    let start = Instant::now();
    search.survey()?;
    let (cost, call) = (start.elapsed(), search.targets.iter().map(Target::total).sum::<f64>());
    let last_timing = (TURN_TIME * 2).max(Duration::from_secs_f64(call * CALLS_PER_TURN));
    let left = search.request.deadline.saturating_duration_since(Instant::now());
    let reserve = (cost * 2 + last_timing * 2 * TURNS as u32).min(left * 2 / 5);
    search.climb(search.request.deadline - reserve, cost)?;
    search.confirm()?;
    search.summarize();
    Ok(())
}

impl Target {
    fn total(&self) -> f64 {
        self.seconds * self.count as f64
    }

    fn describe(&self) -> String {
        let Site { kernel, description, .. } = &self.site;
        let [before, after] = [1.0, self.ratio].map(|ratio| self.seconds * ratio * 1e6);
        match self.champion.is_default() {
            true => format!("{kernel}, {description}: {before:.1} us"),
            false => format!("{kernel}, {description}: {before:.1} us -> {after:.1} us"),
        }
    }
}

impl Search<'_> {
    fn send(&self, event: Event) {
        // The receiver has gone only when the process is about to end.
        let _ = self.events.send(event);
    }

    fn warn(&self, text: String) {
        self.send(Event::Message(Diagnostic::new(Severity::Warning, "tuning", text)));
    }

    fn compile(&self, entries: Vec<Entry>, is_search: bool) -> Result<Compilation> {
        let mut options = self.request.options.clone();
        (options.steering.entries, options.steering.is_search) = (entries, is_search);
        Ok(mtlc_driver::compile(vec![self.request.source.clone()], &options)?)
    }

    fn load(&self, compilation: &Compilation) -> Result<Module> {
        Ok(self.device.load(in_memory(compilation)?.into_program(None)?))
    }

    /// Makes `calls` on a new module, with a contest the first time that one comes to a site of
    /// `fields`. Also says whether all results are finite.
    fn judge(
        &self,
        compilation: &Compilation,
        calls: &[(String, Vec<Value>)],
        fields: HashMap<String, Field>,
        deadline: Instant,
    ) -> Result<(Rulings, bool)> {
        let sites = compilation.sites().iter();
        let keys: HashMap<_, _> =
            sites.map(|site| (site.kernel.clone(), site.key.clone())).collect();
        let rulings = Arc::new(Mutex::new(Rulings::new()));
        let shared = Arc::clone(&rulings);
        let module = self.load(compilation)?.judged_by(Box::new(move |contest| {
            let Some(key) = keys.get(contest.kernel()) else { return Ok(()) };
            let mut rulings = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let (count, ruling) = rulings.entry(key.clone()).or_default();
            *count += 1;
            if let Some(field) = fields.get(key).filter(|_| *count == 1) {
                *ruling = Some(contest::hold(contest, field, deadline)?);
            }
            Ok(())
        }));
        let mut are_finite = true;
        for (name, arguments) in calls {
            let outcome = module.call(name, &mut arguments.clone(), &RunOptions::default())?;
            are_finite &= outcome.results.iter().all(|result| result.numbers().all(is_finite));
        }
        let mut rulings = rulings.lock().unwrap_or_else(PoisonError::into_inner);
        Ok((std::mem::take(&mut rulings), are_finite))
    }

    /// Finds arguments for the functions, the sites that their calls come to, and the time of each.
    fn survey(&mut self) -> Result<()> {
        let earlier = self.request.earlier.entries.iter().filter(|it| it.gpu == self.device.name());
        let earlier = Vec::from_iter(earlier.cloned());
        let renamed = earlier.iter().map(|entry| Entry { gpu: String::new(), ..entry.clone() });
        let compilation = self.compile(renamed.collect(), true)?;
        let warnings =
            compilation.diagnostics().iter().filter(|it| it.severity == Severity::Warning);
        warnings.for_each(|warning| self.send(Event::Message(warning.clone())));
        if compilation.sites().is_empty() {
            bail!(
                "there is nothing to tune: only the dispatches of functions on tensors have schedules"
            );
        }
        let mut failures = Vec::new();
        for function in self.functions(&compilation)? {
            self.send(Event::Progress(format!("timing the dispatches of `{}`", function.name)));
            let (arguments, mut rulings) = match self.first_call(&compilation, &function) {
                Ok(found) => found,
                Err(error) => {
                    failures.push(error);
                    continue;
                }
            };
            self.calls.push((function.name, arguments));
            for site in compilation.sites() {
                let Some((count, Some(ruling))) = rulings.remove(&site.key) else { continue };
                if let Some(known) = self.targets.iter_mut().find(|it| it.site.key == site.key) {
                    known.count += count;
                    continue;
                }
                let mut climb = Climb::default();
                climb.record(&site.default, 1.0, &site.candidates[0].1);
                let earlier = site.entries.first().map(|&index| earlier[index].choice.clone());
                let earlier =
                    earlier.filter(|choice| !site.default.includes(choice)).unwrap_or_default();
                let Ruling { seconds, is_checkable, .. } = ruling;
                let (site, champion) = (site.clone(), earlier.clone());
                self.targets.push(Target {
                    site,
                    count,
                    seconds,
                    is_checkable,
                    climb,
                    earlier,
                    champion,
                    ratio: 1.0,
                });
            }
        }
        if self.calls.is_empty() && !failures.is_empty() {
            return Err(failures.remove(0));
        }
        failures.iter().for_each(|error| self.warn(format!("a function is left out: {error:#}")));
        self.targets.sort_by(|a, b| b.total().total_cmp(&a.total()));
        for Target { site, .. } in self.targets.iter().filter(|it| !it.is_checkable) {
            self.warn(format!("`{}` is left as it is: with these arguments it gives no finite value to check candidates by; pass others with --input", site.kernel));
        }
        self.report();
        Ok(())
    }

    fn functions(&self, compilation: &Compilation) -> Result<Vec<Function>> {
        let mut functions =
            Manifest::from_json(&compilation.manifest(), compilation.executable())?.functions;
        let names = Vec::from_iter(functions.iter().map(|it| it.name.as_str())).join(", ");
        if let Some(name) = &self.request.function {
            functions.retain(|function| function.name == *name);
            if functions.is_empty() {
                bail!("there is no function `{name}`\n  functions: {names}");
            }
        }
        if functions.len() > 1 && !self.request.inputs.is_empty() {
            bail!(Usage(format!(
                "say with --function which one takes --input\n  functions: {names}"
            )));
        }
        Ok(functions)
    }

    /// The arguments for `function`, and what a call with them found.
    fn first_call(
        &self,
        compilation: &Compilation,
        function: &Function,
    ) -> Result<(Vec<Value>, Rulings)> {
        let attempt = |arguments: Vec<Value>| {
            let empty =
                |site: &Site| (site.key.clone(), Field { names: Vec::new(), champion: None });
            let (fields, mut calls) = (
                compilation.sites().iter().map(empty).collect(),
                [(function.name.clone(), arguments)],
            );
            let (rulings, are_finite) =
                self.judge(compilation, &calls, fields, self.request.deadline)?;
            anyhow::Ok(((std::mem::take(&mut calls[0].1), rulings), are_finite))
        };
        let arguments = |style| inputs::arguments(function, &self.request.inputs, style);
        let varied = attempt(arguments(Style::Varied)?);
        if varied.as_ref().is_ok_and(|(_, are_finite)| *are_finite) {
            return Ok(varied?.0);
        }
        match attempt(arguments(Style::Tame)?) {
            Ok((found, are_finite)) if are_finite || varied.is_err() => Ok(found),
            _ => Ok(varied?.0),
        }
    }

    /// Runs rounds until no candidate is promising, or until `deadline`. The survey took `cost`.
    fn climb(&mut self, deadline: Instant, cost: Duration) -> Result<()> {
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
            let round = pending.pop().unwrap_or_else(|| self.propose(size, (2 * cores).max(12)));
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
            let Target { site: Site { key, .. }, champion, .. } = &self.targets[index];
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
                key.clone(),
                Field { names, champion: choices.iter().position(|it| it == champion) },
            );
        }
        let compilation = self.compile(entries, true)?;
        let (mut rulings, _) = self.judge(&compilation, &self.calls, fields, deadline)?;
        for (index, choices) in choices {
            let Target { site: Site { key, kernel, .. }, .. } = &self.targets[index];
            let site = compilation.sites().iter().find(|site| site.key == *key);
            let (Some(site), Some((_, Some(ruling)))) = (site, rulings.remove(key)) else {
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
            (target.seconds, target.ratio) = (ruling.seconds, 1.0);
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

    /// Times the whole program in turns with and without what is new. While it is no faster with
    /// that, the half that seemed to gain least is taken back.
    fn confirm(&mut self) -> Result<()> {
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

    fn entries(&self, choice: impl Fn(&Target) -> &Choice) -> Vec<Entry> {
        let entry = |target: &Target| Entry {
            gpu: self.device.name().into(),
            key: target.site.key.clone(),
            choice: choice(target).clone(),
            comment: target.describe(),
            line: 0,
        };
        self.targets.iter().map(entry).collect()
    }

    /// An entry whose choice is as before keeps its comment, so that a committed file changes little.
    fn report(&self) {
        let mut entries = self.entries(|target| &target.champion);
        for entry in &mut entries {
            if let Some(earlier) = self.request.earlier.entry(&entry.gpu, &entry.key)
                && earlier.choice == entry.choice
            {
                entry.comment.clone_from(&earlier.comment);
            }
        }
        self.send(Event::Found(entries));
    }

    fn summarize(&self) {
        let tuned = Vec::from_iter(self.targets.iter().filter(|it| !it.champion.is_default()));
        for target in &tuned {
            self.send(Event::Summary(format!("{}, with {}", target.describe(), target.champion)));
        }
        let tried: usize = self.targets.iter().map(|target| target.climb.count() - 1).sum();
        let (device, count) = (self.device.name(), self.targets.len());
        self.send(Event::Summary(format!(
            "{} of {count} dispatches are tuned, after {tried} candidates on {device}",
            tuned.len()
        )));
    }
}
