//! The syntax of settings: `name` or `name=value`, separated by commas.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'a> {
    pub name: &'a str,
    pub value: Option<&'a str>,
}

pub(super) fn split(text: &str) -> Result<Vec<Word<'_>>, String> {
    if !text.matches('"').count().is_multiple_of(2) {
        return Err("a double quote is never closed".to_owned());
    }
    let mut quoted = false;
    let parts = text.split(move |c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    });
    let words = parts.map(str::trim).filter(|part| !part.is_empty());
    Ok(words.map(Word::new).collect())
}

impl<'a> Word<'a> {
    fn new(text: &'a str) -> Self {
        let Some((name, value)) = text.split_once('=') else {
            return Self {
                name: text,
                value: None,
            };
        };
        let value = value.trim();
        let unquoted = value
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        Self {
            name: name.trim(),
            value: Some(unquoted.unwrap_or(value)),
        }
    }

    fn read<T>(self, wanted: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T, String> {
        self.value.and_then(read).ok_or_else(|| match self.value {
            None | Some("") => format!("`{}` needs `=` and {wanted}", self.name),
            Some(value) => format!("`{}` takes {wanted}, not `{value}`", self.name),
        })
    }

    pub(super) fn switch(self) -> Result<bool, String> {
        self.or("on").read("`on` or `off`", |value| {
            match &*value.to_ascii_lowercase() {
                "on" | "true" | "1" => Some(true),
                "off" | "false" | "0" => Some(false),
                _ => None,
            }
        })
    }

    pub(super) fn count<T: FromStr>(self) -> Result<T, String> {
        self.read("a whole number", |value| value.parse().ok())
    }

    pub(super) fn multiple(self) -> Result<f64, String> {
        self.read("a number above 1", |value| {
            let multiple: f64 = value.parse().ok()?;
            (multiple.is_finite() && multiple > 1.0).then_some(multiple)
        })
    }

    pub(super) fn time(self) -> Result<Duration, String> {
        self.read("a time in `us`, `ms` or `s`, such as `16.7ms`", |value| {
            let (number, per_second) = [("us", 1e6), ("µs", 1e6), ("ms", 1e3), ("s", 1.0)]
                .into_iter()
                .find_map(|(unit, scale)| Some((value.strip_suffix(unit)?, scale)))?;
            Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? / per_second).ok()
        })
    }

    pub(super) fn address(self) -> Result<&'a str, String> {
        self.read(
            "an address with a port, such as `127.0.0.1:8585`",
            |value| {
                let (host, port) = value.rsplit_once(':')?;
                (!host.is_empty() && port.parse::<u16>().is_ok()).then_some(value)
            },
        )
    }

    pub(super) fn path(self) -> Result<PathBuf, String> {
        self.read("a path", |value| match value.strip_prefix("~/") {
            // A shell leaves this alone in the middle of a value.
            Some(rest) => Some(std::env::home_dir()?.join(rest)),
            None => (!value.is_empty()).then(|| value.into()),
        })
    }

    /// Supplies the value that a bare name stands for.
    pub(super) fn or(self, default: &'a str) -> Self {
        Self {
            value: self.value.or(Some(default)),
            ..self
        }
    }
}
