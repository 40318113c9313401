//! The GPU's counter, and the ways in which reading it goes wrong.

use std::time::{Duration, Instant};

use ash::vk;

use super::gpu::Gpu;
use super::state::{Handle, Out, array};

/// What `vkGetCalibratedTimestampsKHR` answers. `Driver::fail` makes it fail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Calibration {
    Exact,
    /// Every call takes this long and admits to it, and reads the counter anywhere in that time.
    Noisy(Duration),
    Zero,
    /// Ahead of the written timestamps by so many seconds.
    Off(f64),
}

/// What a written timestamp holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Results {
    Right,
    /// Right, but unavailable for this long after it was written.
    Late(Duration),
    Never,
    Zero,
    /// The counter as it stood when the batch began.
    Equal,
    /// Runs backwards from the end of the batch's work, so each value alone looks plausible.
    Backwards,
}

pub struct Counter {
    /// When the counter reads `at_zero`.
    pub zero: Instant,
    at_zero: u64,
    ticks_per_second: f64,
}

impl Counter {
    pub fn new(gpu: &Gpu, now: Instant) -> Self {
        // Large enough to lose ticks in an `f64`, and far from a wrap at 32 and at 36 bits.
        const UPTIME: u64 = 0x1234_5671_1000_0000;
        Self {
            zero: now + gpu.wraps_after.unwrap_or_default(),
            at_zero: gpu.wraps_after.map_or(UPTIME, |_| 0),
            ticks_per_second: (1e9 + 1e3 * gpu.drift_ppm) / f64::from(gpu.period),
        }
    }

    fn ticks(&self, seconds: f64) -> i64 {
        (seconds * self.ticks_per_second).floor() as i64
    }

    pub fn jump(&mut self, seconds: f64) {
        self.at_zero = self.at_zero.wrapping_add_signed(self.ticks(seconds));
    }

    pub fn set_period(&mut self, period: f32, now: Instant) {
        self.at_zero = self.read(now, 0.0, 64);
        self.zero = now;
        self.ticks_per_second = 1e9 / f64::from(period);
    }

    pub fn read(&self, at: Instant, ahead: f64, valid_bits: u32) -> u64 {
        let seconds = (at - self.zero).as_secs_f64() - (self.zero - at).as_secs_f64();
        let mask = u64::MAX.checked_shr(64 - valid_bits).unwrap_or(0);
        self.at_zero
            .wrapping_add_signed(self.ticks(seconds + ahead))
            & mask
    }
}

pub unsafe extern "system" fn get_calibrated_timestamps(
    device: &Handle,
    count: u32,
    infos: *const vk::CalibratedTimestampInfoKHR,
    ticks: Out<u64>,
    deviation: Out<u64>,
) -> vk::Result {
    // SAFETY: Vulkan requires `count` infos.
    let infos = unsafe { array(infos, count) };
    let called = device.now();
    let calibration = device.driver.lock().script.calibration;
    if let Calibration::Noisy(noise) = calibration {
        device.driver.time.spend(noise);
    }
    const COMMAND: &str = "vkGetCalibratedTimestampsKHR";
    device.on_device(COMMAND, |_, script| {
        let only_device = matches!(infos, [info] if info.time_domain == vk::TimeDomainKHR::DEVICE);
        rule!(only_device, "only the device's time domain is advertised");
        let bits = script.gpu.families.iter().map(|f| f.valid_bits).max();
        let read = |at, ahead| script.counter.read(at, ahead, bits.unwrap_or(0));
        let (value, noise) = match calibration {
            Calibration::Exact => (read(device.now(), 0.0), 1),
            Calibration::Zero => (0, 1),
            Calibration::Off(seconds) => (read(device.now(), seconds), 1),
            Calibration::Noisy(noise) => {
                // Multiples of the golden ratio spread evenly, and the same in every run.
                let share = (script.calls[COMMAND] as f64 * 0.618_034).fract();
                (read(called + noise.mul_f64(share), 0.0), noise.as_nanos())
            }
        };
        ticks.write(value);
        deviation.write(noise as u64);
        Ok(())
    })
}
