//! The clock against a simulated GPU, in simulated time.

use super::*;

const MICRO: f64 = 1e3;
const MILLI: f64 = 1e6;
const SECOND: f64 = 1e9;
const HOUR: f64 = 3600.0 * SECOND;

/// All times are nanoseconds since `epoch`.
struct Simulation {
    clock: GpuClock,
    epoch: Instant,
    now: f64,
    period: f32,
    bits: u32,
    drift: f64,
    /// Added to the counter.
    jump: f64,
    /// How long a reading of the clock takes at most. With `None`, it fails.
    reading: Option<f64>,
    readings: usize,
    random: u64,
}

/// What became of one submission.
struct Placed {
    fit: ClockFit,
    /// The larger of the errors of its start and its end.
    error: f64,
    duration_error: f64,
}

impl Simulation {
    fn new(period: f32, bits: u32, ppm: f64) -> Self {
        Self {
            clock: GpuClock::new(period, bits),
            epoch: Instant::now(),
            now: 0.0,
            period,
            bits,
            drift: ppm * 1e-6,
            jump: 0.0,
            // An H100 takes 6.5 µs.
            reading: Some(7.0 * MICRO),
            readings: 0,
            random: 1,
        }
    }

    /// Between 0 and 1, and the same in every run.
    fn random(&mut self) -> f64 {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.random >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn instant(&self, time: f64) -> Instant {
        self.epoch + Duration::from_nanos(time as u64)
    }

    fn ticks(&self, time: f64) -> u64 {
        let ticks = (time * (1.0 + self.drift) + self.jump) / f64::from(self.period);
        (0x0123_4567_89ab_cdef + ticks as u64) & (u64::MAX >> (64 - self.bits))
    }

    fn calibrate(&mut self) {
        let mut clock = std::mem::replace(&mut self.clock, GpuClock::new(1.0, 64));
        clock.calibrate(self.instant(self.now), || {
            self.readings += 1;
            let (before, length) = (self.now, self.reading? * (0.5 + self.random() / 2.0));
            let read_at = before + length * self.random();
            self.now += length;
            let (before, after) = (self.instant(before), self.instant(self.now));
            Some((before, self.ticks(read_at), after))
        });
        self.clock = clock;
    }

    /// Submits work that waits up to 2 ms, and whose completion is seen up to 1 ms late.
    fn run(&mut self, duration: f64) -> Placed {
        let submitted = self.now.ceil();
        let start = submitted + 2.0 * MILLI * self.random();
        self.now = start + duration + MILLI * self.random() + 1.0;
        let window = Window {
            submitted: self.instant(submitted),
            completed: self.instant(self.now),
            previous_end: None,
            bits: self.bits,
        };
        let mut timestamps = [self.ticks(start), self.ticks(start + duration)];
        self.calibrate();
        let fit = self.clock.place(&mut timestamps, &window);

        let [from, to] = timestamps.map(|timestamp| submitted + timestamp as f64 - 1.0);
        assert!(
            submitted <= from && from <= to,
            "{timestamps:?} at {submitted}"
        );
        assert!(self.instant(to) <= window.completed);
        Placed {
            fit,
            error: (from - start).abs().max((to - start - duration).abs()),
            duration_error: (to - from - duration).abs(),
        }
    }

    #[track_caller]
    fn run_exactly(&mut self, duration: f64) {
        let Placed { fit, error, .. } = self.run(duration);
        assert_eq!(fit, ClockFit::Calibrated, "at {} ns", self.now);
        assert!(error < 10.0 * MICRO, "{error} ns out at {} ns", self.now);
    }
}

#[test]
fn an_hour_of_100_ppm_stays_within_10_microseconds() {
    for (period, bits, ppm) in [(1.0, 64, 100.0), (52.08, 36, -100.0), (1.0, 32, 100.0)] {
        let mut raw = Simulation::new(period, bits, ppm);
        while raw.now < HOUR {
            let duration = 30.0 * MILLI * raw.random();
            raw.run_exactly(duration);
        }
    }
}

#[test]
fn submissions_of_any_length_follow_the_drift_too() {
    for ppm in [100.0, -100.0] {
        let mut raw = Simulation::new(1.0, 64, ppm);
        raw.calibrate();
        for _ in 0..2000 {
            let duration = MILLI * 10_f64.powf(4.0 * raw.random());
            raw.run_exactly(duration);
        }
    }
}

#[test]
fn a_counter_wraps_during_a_long_idle_time() {
    for (period, bits) in [(52.08, 36), (1.0, 36), (1.0, 32)] {
        let wrap = f64::from(period) * 2_f64.powi(bits as i32);
        let mut raw = Simulation::new(period, bits, 100.0);
        for wraps in [0.0, 0.49, 0.51, 1.0, 2.5, 100.25] {
            raw.now += wraps * wrap;
            (0..10).for_each(|_| raw.run_exactly(5.0 * MILLI));
        }
    }
}

#[test]
fn a_clock_that_jumps_is_right_again_with_the_next_submission() {
    let mut raw = Simulation::new(1.0, 64, 100.0);
    for jump in [HOUR, 0.1 * SECOND, 40.0 * SECOND, 0.0] {
        raw.run_exactly(MILLI);
        raw.jump = jump;
        assert!(raw.run(MILLI).duration_error < MICRO);
        raw.run_exactly(MILLI);
    }
}

#[test]
fn a_clock_that_is_noisy_or_fails_gives_estimates_and_is_seldom_asked() {
    for reading in [Some(5.0 * MILLI), None] {
        let mut raw = Simulation::new(52.08, 36, 100.0);
        raw.reading = reading;
        while raw.now < 60.0 * SECOND {
            let placed = raw.run(10.0 * MILLI);
            assert_eq!(placed.fit, ClockFit::Estimated);
            assert!(placed.duration_error < 2.0 * MICRO);
        }
        assert!(raw.readings < 300, "{} readings", raw.readings);

        raw.reading = Some(7.0 * MICRO);
        raw.now += SECOND;
        raw.run_exactly(10.0 * MILLI);
    }
}

#[test]
fn readings_that_stop_are_not_trusted_for_ever() {
    let mut raw = Simulation::new(1.0, 64, 100.0);
    raw.run_exactly(MILLI);
    raw.reading = None;
    while raw.now < 60.0 * SECOND {
        let placed = raw.run(10.0 * MILLI);
        if placed.fit == ClockFit::Calibrated {
            assert!(placed.error < 210.0 * MICRO, "{} ns out", placed.error);
        }
    }
}

#[test]
fn readings_with_some_noise_do_not_stretch_durations() {
    let mut raw = Simulation::new(1.0, 64, 0.0);
    raw.reading = Some(100.0 * MICRO);
    for _ in 0..500 {
        let placed = raw.run(60.0 * MILLI);
        assert!(placed.duration_error < MICRO, "{}", placed.duration_error);
    }
}

#[test]
fn less_than_a_tick_of_the_systems_clock_has_a_sign() {
    let early = Instant::now();
    let late = early + Duration::from_nanos(50);
    assert_eq!([between(early, late), between(late, early)], [50.0, -50.0]);
}
