//! How a baseline spells its numbers.

use serde::{Deserialize, Deserializer, de};

/// Reads a count, also as `300.0`, since some JSON tools write every number with a point.
pub(super) fn whole<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    let number = f64::deserialize(from)?;
    if number < 0.0 || number.fract() != 0.0 {
        let found = de::Unexpected::Float(number);
        return Err(de::Error::invalid_value(found, &"a whole number"));
    }
    Ok(number as u64)
}

/// A time as a number of milliseconds, which keeps every nanosecond.
pub(super) mod milliseconds {
    use std::time::Duration;

    use serde::de::{Error, Unexpected};
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(time.as_nanos() as f64 / 1e6)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        let ms = f64::deserialize(from)?;
        let nanos = (ms * 1e6).round();
        if !(0.0..u64::MAX as f64).contains(&nanos) {
            let expected = &"a time in milliseconds";
            return Err(Error::invalid_value(Unexpected::Float(ms), expected));
        }
        Ok(Duration::from_nanos(nanos as u64))
    }
}
