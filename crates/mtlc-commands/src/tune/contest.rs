//! Checks and times candidates where a call comes to their dispatch, on the inputs that it has there.

use std::time::{Duration, Instant};

use mtlc_runtime::{ElementType, Error, Number, Value, internal::Contest};

/// A sample holds enough runs to last this long, so that the clock's own cost vanishes.
const SAMPLE_TIME: Duration = Duration::from_millis(2);
const MOST_RUNS_PER_SAMPLE: f64 = 128.0;
/// A GPU lowers its clock while candidates are compiled, and other ones win at a low clock. So the
/// default runs for up to this long, until it takes at most so many times its usual time.
const LONGEST_WARM_UP: Duration = Duration::from_millis(1500);
const WARM: f64 = 1.15;
/// In each of the first samples, a candidate must stay within this many times the fastest one.
const CUTS: [f64; 3] = [1.5, 1.15, 1.1];
/// How many candidates then meet the champion.
const FINALISTS: usize = 2;
/// They are timed in turns this often, and to win, one may lose only one turn.
const TURNS: usize = 9;
/// It must also take at most this much of the other's time, in the median.
const CLEAR_WIN: f64 = 0.98;

/// The candidates for one dispatch, by the names of their variants.
pub struct Field {
    pub names: Vec<String>,
    /// The place of the one that has won so far, unless that is the default.
    pub champion: Option<usize>,
    /// The default's seconds on a busy device, if they are known.
    pub usual: Option<f64>,
}

/// What became of one candidate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// The time was up.
    Untried,
    /// The device cannot run it.
    Unfit,
    Wrong,
    /// Its time over the default's.
    Timed(f64),
}

pub struct Ruling {
    /// For one run of the default.
    pub seconds: f64,
    /// Whether the default's results have anything with which to compare a candidate's.
    pub is_checkable: bool,
    pub verdicts: Vec<Verdict>,
    pub champion: Option<usize>,
}

/// `None` stands for the default.
type Entrant = Option<usize>;

/// Checks no more candidates after `deadline`.
pub fn hold(contest: &mut dyn Contest, field: &Field, deadline: Instant) -> Result<Ruling, Error> {
    let names = Vec::from_iter(field.names.iter().map(String::as_str));
    let can_run = contest.prepare(&names)?;
    let expected = contest.results(None)?;
    let is_checkable = expected.iter().any(|result| result.numbers().any(is_finite));
    let (mut verdicts, mut alive) = (vec![Verdict::Untried; names.len()], vec![None]);
    for (index, name) in names.iter().enumerate() {
        if !can_run[index] {
            verdicts[index] = Verdict::Unfit;
        } else if !is_checkable || (Instant::now() > deadline && Some(index) != field.champion) {
            continue;
        } else if contest.results(Some(name))?.iter().zip(&expected).all(|(a, b)| agrees(a, b)) {
            alive.push(Some(index));
        } else {
            verdicts[index] = Verdict::Wrong;
        }
    }

    let once = match field.usual.filter(|_| alive.len() > 1) {
        Some(usual) => {
            warm_up(contest, usual * WARM, deadline.min(Instant::now() + LONGEST_WARM_UP))?
        }
        None => contest.time(None, 1)?,
    };
    let runs = runs_in(SAMPLE_TIME, once);
    let mut sample = |entrant: Entrant| {
        let time = contest.time(entrant.map(|index| names[index]), runs)?;
        // A dispatch without threads takes no time at all.
        Ok::<_, Error>(time.as_secs_f64().max(1e-9))
    };
    let mut champion = field.champion.filter(|&index| alive.contains(&Some(index)));
    if alive.len() == 1 {
        let seconds = if runs > 1 { sample(None)? } else { once.as_secs_f64() };
        return Ok(Ruling { seconds, is_checkable, verdicts, champion });
    }

    // Noise only ever adds time, so the least of a few samples ranks them.
    let mut times = Vec::from_iter(alive.into_iter().map(|entrant| (entrant, f64::INFINITY)));
    let is_seeded = |entrant: Entrant| entrant.is_none() || entrant == champion;
    for cut in CUTS {
        for (entrant, time) in &mut times {
            *time = time.min(sample(*entrant)?);
        }
        let (default, fastest) = (times[0].1, times.iter().map(|it| it.1).fold(f64::MAX, f64::min));
        for &(entrant, time) in &times {
            entrant.into_iter().for_each(|index| verdicts[index] = Verdict::Timed(time / default));
        }
        times.retain(|&(entrant, time)| time <= fastest * cut || is_seeded(entrant));
    }
    let mut seconds = times[0].1;
    let to_beat = times.iter().find(|(entrant, _)| *entrant == champion).map_or(seconds, |it| it.1);
    times[1..].sort_by(|a, b| a.1.total_cmp(&b.1));
    let challengers =
        times.iter().filter(|&&(entrant, time)| !is_seeded(entrant) && time < to_beat);
    let finalists = challengers.take(FINALISTS).map(|it| it.0).chain(champion.map(Some));
    let mut finalists =
        Vec::from_iter([None].into_iter().chain(finalists).map(|it| (it, Vec::new())));
    if finalists.len() > 1 {
        for turn in 0..TURNS {
            let count = finalists.len();
            for place in (0..count).map(|place| (place + turn) % count) {
                let (entrant, samples) = &mut finalists[place];
                samples.push(sample(*entrant)?);
            }
        }
        let (default, mut best) = (&finalists[0].1, &finalists[0].1);
        seconds = median(default.clone());
        let earlier = champion.take();
        // The champion, which comes last, stays unless it is beaten.
        for (entrant, samples) in finalists[1..].iter().rev() {
            entrant
                .iter()
                .for_each(|&index| verdicts[index] = Verdict::Timed(ratio(samples, default)));
            let stays = *entrant == earlier && !beats(default, samples);
            if stays || (beats(samples, default) && beats(samples, best)) {
                (champion, best) = (*entrant, samples);
            }
        }
    }
    Ok(Ruling { seconds, is_checkable, verdicts, champion })
}

/// Keeps the device busy with the default until that takes at most `seconds`, or until `end`. Gives
/// its last time.
pub fn warm_up(contest: &mut dyn Contest, seconds: f64, end: Instant) -> Result<Duration, Error> {
    let mut time = contest.time(None, 1)?;
    while time.as_secs_f64() > seconds && Instant::now() < end {
        time = contest.time(None, runs_in(4 * SAMPLE_TIME, time))?;
    }
    Ok(time)
}

fn runs_in(sample: Duration, once: Duration) -> u32 {
    sample.div_duration_f64(once).clamp(1.0, MOST_RUNS_PER_SAMPLE) as u32
}

/// Whether the times of `a` are less than those of `b` in the same turns, beyond noise.
fn beats(a: &[f64], b: &[f64]) -> bool {
    a.iter().zip(b).filter(|(a, b)| a >= b).count() <= 1 && ratio(a, b) <= CLEAR_WIN
}

/// The median over the turns of the time of `a` over that of `b`.
pub fn ratio(a: &[f64], b: &[f64]) -> f64 {
    median(a.iter().zip(b).map(|(a, b)| a / b).collect())
}

pub fn median(mut numbers: Vec<f64>) -> f64 {
    numbers.sort_by(f64::total_cmp);
    numbers[numbers.len() / 2]
}

pub fn is_finite(number: Number) -> bool {
    !matches!(number, Number::Float(float) if !float.is_finite())
}

/// Whether adding in another order explains the difference. Its error follows the size of the terms,
/// for which the typical element stands, however near zero one of them comes out.
fn agrees(actual: &Value, expected: &Value) -> bool {
    let tolerance = match expected.element() {
        _ if actual == expected => return true,
        ElementType::F32 => 1e-3,
        ElementType::F16 => 4e-3,
        ElementType::BF16 => 2e-2,
        _ => return false,
    };
    let floats = |value: &Value| -> Vec<f64> {
        let float = |number| if let Number::Float(float) = number { float } else { f64::NAN };
        value.numbers().map(float).collect()
    };
    let (actual, expected) = (floats(actual), floats(expected));
    // A median, because a few huge elements, such as those of a mask, would excuse any error.
    let sizes = expected.iter().step_by((expected.len() / 1000) | 1).map(|float| float.abs());
    let sizes = Vec::from_iter(sizes.filter(|size| size.is_normal() && *size < 1e30));
    let typical = if sizes.is_empty() { 0.0 } else { median(sizes) };
    actual.iter().zip(&expected).all(|(&a, &e)| match e.is_finite() {
        true => (a - e).abs() <= tolerance * (e.abs() + typical),
        false => a == e || (a.is_nan() && e.is_nan()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The default, and then the candidates: the result of each, and its milliseconds in turn.
    struct Scripted {
        entrants: Vec<(Vec<f32>, Vec<u64>)>,
    }

    impl Scripted {
        fn entrant(&mut self, name: Option<&str>) -> &mut (Vec<f32>, Vec<u64>) {
            &mut self.entrants[name.map_or(0, |name| name.parse::<usize>().unwrap() + 1)]
        }
    }

    impl Contest for Scripted {
        fn kernel(&self) -> &str {
            "scripted"
        }

        fn sizes(&self) -> &[i64] {
            &[]
        }

        fn prepare(&mut self, names: &[&str]) -> Result<Vec<bool>, Error> {
            Ok(names.iter().map(|name| !self.entrant(Some(name)).1.is_empty()).collect())
        }

        fn results(&mut self, name: Option<&str>) -> Result<Vec<Value>, Error> {
            let floats = &self.entrant(name).0;
            let bytes = floats.iter().flat_map(|float| float.to_le_bytes()).collect();
            Ok(vec![Value::new(ElementType::F32, vec![floats.len() as u64], bytes)?])
        }

        fn time(&mut self, name: Option<&str>, _: u32) -> Result<Duration, Error> {
            let times = &mut self.entrant(name).1;
            times.rotate_left(1);
            Ok(Duration::from_millis(times[0]))
        }
    }

    const RIGHT: [f32; 4] = [100.0, 0.001, -90.0, -1e38];

    fn rule(entrants: &[([f32; 4], &[u64])], champion: Option<usize>) -> Ruling {
        let names = (1..entrants.len()).map(|number| (number - 1).to_string()).collect();
        let entrants = entrants.iter().map(|(result, times)| (result.into(), times.to_vec()));
        let deadline = Instant::now() + Duration::from_secs(3600);
        hold(
            &mut Scripted { entrants: entrants.collect() },
            &Field { names, champion, usual: None },
            deadline,
        )
        .unwrap()
    }

    #[test]
    fn only_a_candidate_with_the_right_values_is_timed() {
        let [reordered, wrong, unwritten] =
            [0.002, 1.0, f32::NAN].map(|own| [100.00001, own, -90.0, -1e38]);
        let entrants: [(_, &[u64]); _] =
            [(RIGHT, &[100]), (wrong, &[10]), (unwritten, &[10]), (RIGHT, &[]), (reordered, &[50])];
        let Ruling { verdicts, champion, .. } = rule(&entrants, Some(0));
        assert_eq!(verdicts, [Verdict::Wrong, Verdict::Wrong, Verdict::Unfit, Verdict::Timed(0.5)]);
        assert_eq!(champion, Some(3));

        let unknown = rule(&[([f32::NAN; 4], &[100]), ([f32::NAN; 4], &[10])], None);
        assert_eq!((unknown.is_checkable, unknown.champion), (false, None));
    }

    #[test]
    fn the_default_runs_until_the_device_is_as_fast_as_usual() {
        let mut ramping =
            Scripted { entrants: vec![(Vec::new(), vec![1, 500, 400, 200, 110, 100])] };
        let end = Instant::now() + Duration::from_secs(3600);
        assert_eq!(warm_up(&mut ramping, 0.1 * WARM, end).unwrap(), Duration::from_millis(110));
    }

    #[test]
    fn a_win_must_be_beyond_noise() {
        let winner = |times: &[u64]| rule(&[(RIGHT, &[100]), (RIGHT, times)], None).champion;
        assert_eq!([winner(&[99]), winner(&[80, 80, 110]), winner(&[95])], [None, None, Some(0)]);
    }

    #[test]
    fn the_champion_stays_until_it_is_beaten() {
        let winner = |own, other| {
            rule(&[(RIGHT, &[100]), (RIGHT, &[own]), (RIGHT, &[other])], Some(0)).champion
        };
        assert_eq!(
            [winner(80, 79), winner(80, 70), winner(100, 120), winner(110, 105)],
            [Some(0), Some(1), Some(0), None]
        );
    }
}
