//! A search: a [`survey`] of the dispatches, [`rounds`] of candidates, and a timing of the whole
//! program to [`confirm`] the winners.

mod confirm;
mod rounds;
mod survey;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, mpsc::Sender},
    time::{Duration, Instant},
};

use anyhow::Result;
use mtlc_commands::tune::{
    climb::Climb,
    contest::{self, Field, Ruling},
};
use mtlc_driver::{Compilation, Diagnostic, Metallib, Options, Severity, Source};
use mtlc_format::tuning::{Choice, Entry, Site, TuningFile};
use mtlc_runtime::{CpuOptions, Device, MetalOptions, Module, RunOptions, Value};
use mtlc_support::cleanup::TempFolder;

use crate::compile::in_memory;

/// How long the device is kept busy before the default schedules are first timed.
const FIRST_WARM_UP: Duration = Duration::from_millis(300);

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
    /// That of its entry.
    key: String,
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

/// What the calls of a round found at one site.
#[derive(Default)]
struct Visits {
    count: usize,
    /// Those of the first, as is the ruling.
    sizes: Vec<i64>,
    ruling: Option<Ruling>,
}

/// By the keys of the sites.
type Rulings = HashMap<String, Visits>;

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
    let cost = start.elapsed();
    search.climb(search.request.deadline - search.time_to_confirm(cost), cost)?;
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
    /// `fields`. Also gives their results.
    fn judge(
        &self,
        compilation: &Compilation,
        calls: &[(String, Vec<Value>)],
        fields: HashMap<String, Field>,
        deadline: Instant,
    ) -> Result<(Rulings, Vec<Value>)> {
        let sites = compilation.sites().iter();
        let keys: HashMap<_, _> =
            sites.map(|site| (site.kernel.clone(), site.key.clone())).collect();
        let rulings = Arc::new(Mutex::new(Rulings::new()));
        let shared = Arc::clone(&rulings);
        let module = self.load(compilation)?.judged_by(Box::new(move |contest| {
            let Some(key) = keys.get(contest.kernel()) else { return Ok(()) };
            let mut rulings = shared.lock().unwrap_or_else(PoisonError::into_inner);
            if rulings.is_empty() && fields.values().all(|field| field.usual.is_none()) {
                contest::warm_up(contest, 0.0, deadline.min(Instant::now() + FIRST_WARM_UP))?;
            }
            let visits = rulings.entry(key.clone()).or_default();
            visits.count += 1;
            if let Some(field) = fields.get(key).filter(|_| visits.count == 1) {
                visits.sizes = contest.sizes().into();
                visits.ruling = Some(contest::hold(contest, field, deadline)?);
            }
            Ok(())
        }));
        let mut results = Vec::new();
        for (name, arguments) in calls {
            let outcome = module.call(name, &mut arguments.clone(), &RunOptions::default())?;
            results.extend(outcome.results);
        }
        let mut rulings = rulings.lock().unwrap_or_else(PoisonError::into_inner);
        Ok((std::mem::take(&mut rulings), results))
    }

    fn entries(&self, choice: impl Fn(&Target) -> &Choice) -> Vec<Entry> {
        let entry = |target: &Target| Entry {
            gpu: self.device.name().into(),
            key: target.key.clone(),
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
