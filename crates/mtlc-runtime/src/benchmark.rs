//! Times repeated calls, on any device.

use std::time::{Duration, Instant};

use crate::{Error, session::Session};

/// A sample holds enough calls to last this long, so that the clock's own cost vanishes.
const SAMPLE_TIME: Duration = Duration::from_millis(2);
const MOST_CALLS_PER_SAMPLE: u32 = 100;
const FEWEST_SAMPLES: usize = 5;

/// How fast a call is, once its kernels are compiled and its arguments are on the device.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// The median over the samples of the time for one call.
    pub median: Duration,
    /// The median time by the host's clock from starting one call alone to its end.
    pub latency: Duration,
    /// How many samples were taken.
    pub samples: usize,
    /// How many calls ran back to back in each.
    pub calls_per_sample: u32,
    /// The size of the array arguments and results, each counted once.
    pub bytes: u64,
    /// The arithmetic operations of one call, if the manifest counts them.
    pub operations: Option<u64>,
}

/// What one call amounts to.
pub struct Work {
    pub bytes: u64,
    pub operations: Option<u64>,
}

/// Repeats `call` for about `duration`, and leaves the caller's buffers as they are now.
pub fn measure(
    session: &Session<'_>,
    duration: Duration,
    work: Work,
    call: impl FnMut() -> Result<(), Error>,
) -> Result<Timing, Error> {
    session.undoing(|| repeat(session, duration, work, call))
}

fn repeat(
    session: &Session<'_>,
    duration: Duration,
    Work { bytes, operations }: Work,
    mut call: impl FnMut() -> Result<(), Error>,
) -> Result<Timing, Error> {
    let mut sample = |calls: u32| {
        // A call that overlapped with the next would seem faster than it is.
        let alone = |_| call().and_then(|()| session.barrier());
        let elapsed = session.time(|| (0..calls).try_for_each(alone))?;
        Ok::<_, Error>(elapsed / calls)
    };
    let calls = SAMPLE_TIME.div_duration_f64(sample(1)?).ceil() as u32;
    let calls_per_sample = calls.clamp(1, MOST_CALLS_PER_SAMPLE);

    // A GPU raises its clock under load, so the first quarter of the time is not measured.
    let start = Instant::now();
    while start.elapsed() < duration / 4 {
        sample(calls_per_sample)?;
    }
    let mut times = Vec::new();
    while times.len() < FEWEST_SAMPLES || start.elapsed() < duration {
        times.push(sample(calls_per_sample)?);
    }
    let alone = |_| session.time_on_host(&mut call);
    let latency = median((0..FEWEST_SAMPLES).map(alone).collect::<Result<_, _>>()?);
    let samples = times.len();
    Ok(Timing { median: median(times), latency, samples, calls_per_sample, bytes, operations })
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
}
