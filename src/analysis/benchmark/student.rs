//! Student's t-distribution.

use std::f64::consts::{FRAC_PI_2, PI};

/// The mean, and the sum of the squared distances from it.
pub(super) fn mean_and_squares(values: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let mean = values.clone().sum::<f64>() / values.len() as f64;
    (mean, values.map(|value| (value - mean).powi(2)).sum())
}

/// The value that Student's t exceeds with the given chance.
pub(super) fn critical_t(chance: f64, freedom: usize) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..48 {
        let angle = f64::midpoint(low, high);
        match upper_tail(angle, freedom) > chance {
            true => low = angle,
            false => high = angle,
        }
    }
    low.tan() * (freedom as f64).sqrt()
}

/// The chance that t exceeds `tan(angle) * sqrt(freedom)`. In that angle the density is a power of
/// the cosine, whose integral is a finite series.
fn upper_tail(angle: f64, freedom: usize) -> f64 {
    let (sin, cos) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut sum, mut term) = (0.0, if is_odd { cos } else { 1.0 });
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    let inside = match is_odd {
        true => (angle + sin * sum) * 2.0 / PI,
        false => sin * sum,
    };
    (1.0 - inside) / 2.0
}

#[test]
fn critical_values_are_those_of_the_printed_tables() {
    for (chance, freedom, expected) in [
        (0.025, 1, 12.706),
        (0.01, 2, 6.965),
        (0.005, 3, 5.841),
        (0.001, 8, 4.501),
        (0.0005, 9, 4.781),
        (0.025, 120, 1.980),
    ] {
        let found = critical_t(chance, freedom);
        assert!((found - expected).abs() < 1e-3, "{found} for {expected}");
    }
}
