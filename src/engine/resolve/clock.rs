//! Puts GPU ticks on the CPU's clock. It is given every instant, and reads no clock itself.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::engine::log::INVALID;

/// How often the GPU's clock is read. At 100 ppm, clocks drift 2 µs apart in this time.
const READING_INTERVAL: Duration = Duration::from_millis(20);
/// A clock that cannot be read well is asked less and less often, down to this.
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);
/// A clock whose rate varies is read this many times as often.
const VARYING_READINGS: u32 = 20;
/// Such a rate is measured only between readings that give it to within this share.
const MAX_RATE_ERROR: f64 = 0.02;
/// How often the clock is read at most, to get one good reading.
const MAX_TRIES: usize = 4;
/// How many readings are kept.
const HISTORY: usize = 256;
/// A reading this sure of its instant, in nanoseconds, needs no second try.
const GOOD_ERROR: f64 = 4_000.0;
/// How fast the two clocks are expected to drift apart, as a share of the time that passes.
const USUAL_DRIFT: f64 = 100e-6;
/// Any faster drift is taken for a jump of the GPU's clock.
const MAX_DRIFT: f64 = 1_000e-6;
/// Over less than this many nanoseconds, the measured rate is noisier than the stated one.
const SHORT_WINDOW: f64 = 50e6;
/// A calibration that is less sure than this many nanoseconds, or misses a submission by more, is
/// not believed.
const MAX_CORRECTION: f64 = 200_000.0;
/// How many nanoseconds two placements may differ by noise alone.
const JITTER: f64 = 20_000.0;

/// The GPU's clock at one instant.
#[derive(Clone, Copy, Debug)]
struct ClockReading {
    at: Instant,
    ticks: u64,
    /// In nanoseconds.
    error: f64,
    /// Ticks per nanosecond since the reading before.
    rate: f64,
}

impl ClockReading {
    fn ticks_at(&self, at: Instant, rate: f64) -> u64 {
        self.ticks
            .wrapping_add_signed((between(self.at, at) * rate).round() as i64)
    }
}

/// What is known for sure about when a submission ran.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub submitted: Instant,
    pub completed: Instant,
    /// When the queue's previous submission ended.
    pub previous_end: Option<Instant>,
    /// The valid bits of the queue's timestamps.
    pub bits: u32,
}

/// How a submission's timestamps were put on the CPU's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ClockFit {
    Calibrated,
    /// Durations are right, and the position lies somewhere in the window.
    Estimated,
    Nothing,
}

/// Puts one device's timestamps on the CPU's clock, from recent readings of both.
#[derive(Debug)]
pub(super) struct GpuClock {
    /// Ticks per nanosecond, as the device states it, or as last measured if it varies.
    rate: f64,
    rate_varies: bool,
    bits: u32,
    readings: VecDeque<ClockReading>,
    last_try: Option<Instant>,
    interval: Duration,
    /// A timestamp of the last submission, if that was placed by estimate.
    estimate: Option<ClockReading>,
}

/// Nanoseconds from `from` to `to`, which may be negative.
fn between(from: Instant, to: Instant) -> f64 {
    // Not `checked_duration_since`, which on Windows gives zero for up to 100 ns backwards.
    match to >= from {
        true => (to - from).as_nanos() as f64,
        false => -((from - to).as_nanos() as f64),
    }
}

/// The shortest way from `from` to `to` on a counter of `bits` bits.
#[inline]
fn distance(from: u64, to: u64, bits: u32) -> i64 {
    let unused = 64 - bits.clamp(1, 64);
    (to.wrapping_sub(from) << unused).cast_signed() >> unused
}

impl GpuClock {
    pub(super) fn new(period: f32, bits: u32) -> Self {
        Self {
            rate: 1.0 / f64::from(period),
            rate_varies: false,
            bits,
            readings: VecDeque::new(),
            last_try: None,
            interval: READING_INTERVAL,
            estimate: None,
        }
    }

    /// If the rate varies, the stated one counts only until two readings give the true one.
    pub(super) fn with_varying_rate(self, rate_varies: bool) -> Self {
        Self {
            rate_varies,
            ..self
        }
    }

    /// Takes a reading if one is due. `read` gives the ticks between two instants.
    pub(super) fn calibrate(
        &mut self,
        now: Instant,
        mut read: impl FnMut() -> Option<(Instant, u64, Instant)>,
    ) {
        let interval = self.interval
            / if self.rate_varies {
                VARYING_READINGS
            } else {
                1
            };
        if self.last_try.is_some_and(|last| now - last < interval) {
            return;
        }
        self.last_try = Some(now);
        let mut best: Option<ClockReading> = None;
        for (before, ticks, after) in (0..MAX_TRIES).filter_map(|_| read()) {
            let half = (after - before) / 2;
            let error = half.as_nanos() as f64;
            if best.is_none_or(|best| error < best.error) {
                best = Some(ClockReading {
                    at: before + half,
                    ticks,
                    error,
                    rate: self.rate,
                });
            }
            if error <= GOOD_ERROR {
                break;
            }
        }
        match best.filter(|best| best.error <= MAX_CORRECTION) {
            Some(reading) => {
                self.interval = READING_INTERVAL;
                self.accept(reading);
            }
            None => self.interval = (self.interval * 2).min(LONGEST_INTERVAL),
        }
    }

    fn accept(&mut self, mut reading: ClockReading) {
        if let Some(last) = self.readings.back().filter(|_| self.rate_varies) {
            let elapsed = between(last.at, reading.at).max(1.0);
            let ticks = distance(last.ticks, reading.ticks, self.bits);
            if last.error + reading.error > elapsed * MAX_RATE_ERROR {
                return;
            } else if ticks > 0 {
                self.rate = ticks as f64 / elapsed;
                reading.rate = self.rate;
            } else {
                self.readings.clear();
            }
        } else if let Some(last) = self.readings.back() {
            let elapsed = between(last.at, reading.at).max(1.0);
            let gained = distance(
                last.ticks_at(reading.at, self.rate),
                reading.ticks,
                self.bits,
            ) as f64
                / self.rate;
            if gained.abs() > elapsed * MAX_DRIFT + last.error + reading.error + JITTER {
                // The clock jumped, as it may when the GPU sleeps.
                self.readings.clear();
            } else if reading.error > GOOD_ERROR.max(last.error + elapsed * USUAL_DRIFT) {
                return;
            } else {
                reading.rate *= 1.0 + (gained / elapsed).clamp(-MAX_DRIFT, MAX_DRIFT);
            }
        }
        if self.readings.len() == HISTORY {
            self.readings.pop_front();
        }
        self.readings.push_back(reading);
    }

    /// The GPU's clock at an instant, and the error of that in nanoseconds.
    fn ticks_at(&self, at: Instant) -> Option<(u64, f64)> {
        let (reading, rate) = match self
            .readings
            .get(self.readings.partition_point(|reading| reading.at < at))
        {
            Some(next) => (next, next.rate),
            None => (self.readings.back()?, self.rate),
        };
        let stale = between(reading.at, at).max(0.0) * USUAL_DRIFT;
        Some((reading.ticks_at(at, rate), reading.error + stale))
    }

    /// Nanoseconds per tick during the window.
    fn period(&self, window: &Window) -> f64 {
        let length = between(window.submitted, window.completed);
        let ends = self
            .ticks_at(window.submitted)
            .zip(self.ticks_at(window.completed));
        if self.rate_varies
            && let Some(((start, _), (end, _))) = ends
            && let ticks @ 1.. = distance(start, end, window.bits)
        {
            return length / ticks as f64;
        }
        let drift = ends.filter(|_| length > SHORT_WINDOW).map_or(
            0.0,
            |((start, start_error), (end, end_error))| {
                let gained = distance(start, end, window.bits) as f64 / self.rate - length;
                // What noise alone could explain must not stretch a duration.
                let real = gained.abs() > start_error + end_error;
                if real { gained / length } else { 0.0 }
            },
        );
        1.0 / (self.rate * (1.0 + if drift.abs() <= MAX_DRIFT { drift } else { 0.0 }))
    }

    /// Turns one submission's ticks into nanoseconds after its submit, plus one.
    ///
    /// Those that cannot be right become [`INVALID`].
    pub(super) fn place(&mut self, timestamps: &mut [u64], window: &Window) -> ClockFit {
        let length = between(window.submitted, window.completed).max(0.0);
        // Past half the counter's range, there is no telling how often it wrapped.
        let ambiguous = length * self.rate >= 2_f64.powi(window.bits as i32 - 1);
        if ambiguous || !self.rate.is_normal() {
            timestamps.fill(INVALID);
        }
        let period = self.period(window);
        let after = |from: u64, to: u64| distance(from, to, window.bits) as f64 * period;
        let middle = window.submitted + (window.completed - window.submitted) / 2;
        let calibration = self.ticks_at(middle);
        let room = length * (1.0 + MAX_DRIFT) + period;

        let fits = |(_, low, high): &(u64, f64, f64)| high - low <= room;
        let extent = extent(timestamps, window.bits, period)
            .filter(fits)
            .or_else(|| {
                drop_outliers(
                    timestamps,
                    calibration.map(|(ticks, _)| ticks),
                    length,
                    after,
                );
                extent(timestamps, window.bits, period).filter(fits)
            });
        let Some((reference, low, high)) = extent else {
            timestamps.fill(INVALID);
            return ClockFit::Nothing;
        };

        // The reference's time after the submit must lie between these.
        let (earliest, latest) = (-low, (length - high).max(-low));
        let calibrated = calibration.and_then(|(ticks, error)| {
            let time = length / 2.0 + after(ticks, reference);
            let miss = (time.clamp(earliest, latest) - time).abs();
            (error <= MAX_CORRECTION && miss <= MAX_CORRECTION + error).then_some(time)
        });
        if calibrated.is_none() && self.interval == READING_INTERVAL && self.estimate.is_none() {
            // The clock may have jumped since the last reading.
            self.last_try = None;
        }
        let estimated = || {
            self.estimate.map_or(earliest, |last| {
                after(last.ticks_at(window.submitted, self.rate), reference)
            })
        };
        let mut time = calibrated.unwrap_or_else(estimated);
        if let Some(previous_end) = window
            .previous_end
            .map(|end| between(window.submitted, end))
            && (0.0..JITTER).contains(&(previous_end - (time + low)))
        {
            time = previous_end - low;
        }
        let time = time.clamp(earliest, latest).round();

        for timestamp in timestamps
            .iter_mut()
            .filter(|timestamp| **timestamp != INVALID)
        {
            let nanos = (time + after(reference, *timestamp) + 0.5).min(length) as i64;
            *timestamp = nanos.max(0).cast_unsigned() + 1;
        }
        if calibrated.is_some() {
            self.estimate = None;
            return ClockFit::Calibrated;
        }
        self.estimate = Some(ClockReading {
            at: window.submitted + Duration::from_nanos(time as u64),
            ticks: reference,
            error: length,
            rate: self.rate,
        });
        ClockFit::Estimated
    }
}

/// The first valid timestamp, and the nanoseconds from it to the earliest and to the latest.
fn extent(timestamps: &[u64], bits: u32, period: f64) -> Option<(u64, f64, f64)> {
    let mut valid = timestamps
        .iter()
        .copied()
        .filter(|&timestamp| timestamp != INVALID);
    let reference = valid.next()?;
    let (low, high) = valid
        .map(|timestamp| distance(reference, timestamp, bits))
        .fold((0, 0), |(low, high), ticks| {
            (ticks.min(low), ticks.max(high))
        });
    Some((reference, low as f64 * period, high as f64 * period))
}

/// Invalidates the timestamps that cannot lie in a window of `length` nanoseconds. The window is
/// centred on `middle`, the calibration's estimate, if any timestamp fits that. Otherwise those
/// within `length` of the middle timestamp are kept.
#[cold]
fn drop_outliers(
    timestamps: &mut [u64],
    middle: Option<u64>,
    length: f64,
    after: impl Fn(u64, u64) -> f64,
) {
    let valid: Vec<u64> = timestamps
        .iter()
        .copied()
        .filter(|&timestamp| timestamp != INVALID)
        .collect();
    let near =
        |(center, radius): (u64, f64), timestamp: u64| after(center, timestamp).abs() <= radius;
    let calibrated = middle.map(|ticks| (ticks, length / 2.0 + JITTER));
    let around = calibrated
        .filter(|&around| valid.iter().any(|&timestamp| near(around, timestamp)))
        .or(valid
            .get(valid.len() / 2)
            .map(|&timestamp| (timestamp, length)));
    for timestamp in timestamps
        .iter_mut()
        .filter(|timestamp| around.is_none_or(|around| !near(around, **timestamp)))
    {
        *timestamp = INVALID;
    }
}
