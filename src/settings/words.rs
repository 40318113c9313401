//! The syntax of settings: `name` or `name=value`, separated by commas.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use crate::engine::options::AutoZones;

#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'a> {
    pub name: &'a str,
    pub value: Option<&'a str>,
}

/// How long a part of a run is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Length {
    Frames(u64),
    Time(Duration),
}

/// What people put between settings where a comma belongs, beside spaces.
const WRONG_SEPARATORS: [char; 6] = [';', ':', '|', '&', '，', '；'];

/// Splits at commas and line ends. `is_name` tells whether a word is the name of a setting.
pub(super) fn split(text: &str, is_name: fn(&str) -> bool) -> Result<Vec<Word<'_>>, String> {
    if !text.matches('"').count().is_multiple_of(2) {
        return Err("a double quote is never closed".to_owned());
    }
    // An editor may start a file with a byte-order mark. The `set` of Windows keeps the quotes
    // around a variable's text.
    let text = unquoted(text.trim_start_matches('\u{feff}').trim());
    let mut quoted = false;
    let parts = text.split(move |c| {
        quoted ^= c == '"';
        matches!(c, ',' | '\n' | '\r') && !quoted
    });
    let parts = parts.map(str::trim).filter(|part| !part.is_empty());
    parts
        .map(|part| match second_setting(part, is_name) {
            Some(second) => Err(format!(
                "`{part}` needs a comma before `{second}`, as settings are separated by commas; \
                 if it is all one path, put that in double quotes"
            )),
            None => Ok(Word::new(part)),
        })
        .collect()
}

/// The start of what looks like another setting in `part`, outside its quotes.
fn second_setting(part: &str, is_name: fn(&str) -> bool) -> Option<&str> {
    let is_separator = |c: char| c.is_whitespace() || WRONG_SEPARATORS.contains(&c);
    let mut quoted = false;
    part.char_indices().find_map(|(at, c)| {
        quoted ^= c == '"';
        let starts_value = part[..at].trim_end().ends_with('=');
        if quoted || starts_value || !is_separator(c) {
            return None;
        }
        let next = part[at + c.len_utf8()..].split(is_separator).next()?;
        let name = next.split('=').next()?;
        // A name that is misspelled is still no part of a path, after `;` or before `=`.
        let is_misspelled = (c == ';' || name != next)
            && name.starts_with(char::is_alphabetic)
            && !name.contains(['/', '\\', '.']);
        (is_name(name) || is_misspelled).then_some(name)
    })
}

fn unquoted(text: &str) -> &str {
    let inside = |&(open, close): &(char, char)| {
        let inside = text.strip_prefix(open)?.strip_suffix(close)?;
        (!inside.contains(close)).then_some(inside)
    };
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”')];
    quotes.iter().find_map(inside).unwrap_or(text)
}

/// Whether the text means on or off, if it is one of the words for those.
pub(super) fn on_or_off(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "on" | "true" | "1" | "yes" | "enable" | "enabled" => Some(true),
        "off" | "false" | "0" | "no" | "disable" | "disabled" | "none" => Some(false),
        _ => None,
    }
}

impl<'a> Word<'a> {
    fn new(text: &'a str) -> Self {
        let (name, value) = text.split_once('=').unzip();
        Self {
            name: name.unwrap_or(text).trim(),
            // A semicolon may end the last setting.
            value: value.map(|value| unquoted(value.trim().trim_end_matches(';'))),
        }
    }

    fn read<T>(self, wanted: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T, String> {
        self.value.and_then(read).ok_or_else(|| match self.value {
            None | Some("") => format!("`{}` needs `=` and {wanted}", self.name),
            Some(value) => format!("`{}` takes {wanted}, not `{value}`", self.name),
        })
    }

    pub(super) fn switch(self) -> Result<bool, String> {
        self.or("on").read("`on` or `off`", on_or_off)
    }

    pub(super) fn is_off(self) -> bool {
        self.value.and_then(on_or_off) == Some(false)
    }

    /// Reads a setting that is a switch as well: `on` is the same as no value, and `off` is `None`.
    pub(super) fn unless_off<T>(
        self,
        read: impl FnOnce(Self) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let value = self.value.filter(|value| on_or_off(value).is_none());
        (!self.is_off())
            .then(|| read(Self { value, ..self }))
            .transpose()
    }

    pub(super) fn count<T: FromStr>(self) -> Result<T, String> {
        self.read("a whole number", |value| value.parse().ok())
    }

    pub(super) fn auto_zones(self) -> Result<AutoZones, String> {
        let choices = "`passes`, `pipelines`, `commands` or `off`";
        self.or("on")
            .read(choices, |value| match &*value.to_ascii_lowercase() {
                "passes" => Some(AutoZones::Passes),
                "pipelines" => Some(AutoZones::Pipelines),
                "commands" => Some(AutoZones::Commands),
                _ => on_or_off(value).map(AutoZones::from),
            })
    }

    pub(super) fn list(self) -> Result<Vec<String>, String> {
        let names = self.unless_off(|word| {
            word.read("names that are joined by `+`", |value| {
                let names = Vec::from_iter(value.split(['+', ',']).map(|it| it.trim().to_owned()));
                (!names.iter().any(String::is_empty)).then_some(names)
            })
        });
        Ok(names?.unwrap_or_default())
    }

    pub(super) fn multiple(self) -> Result<f64, String> {
        self.read("a number above 1", |value| {
            let multiple: f64 = value.parse().ok()?;
            (multiple.is_finite() && multiple > 1.0).then_some(multiple)
        })
    }

    pub(super) fn percent(self) -> Result<f64, String> {
        self.read("a percentage, such as `10`", |value| {
            let percent: f64 = value.strip_suffix('%').unwrap_or(value).parse().ok()?;
            (0.0..f64::INFINITY).contains(&percent).then_some(percent)
        })
    }

    pub(super) fn time(self) -> Result<Duration, String> {
        self.read("a time in `us`, `ms` or `s`, such as `16.7ms`", |value| {
            let value = value.to_ascii_lowercase();
            let (number, per_second) = [("us", 1e6), ("µs", 1e6), ("ms", 1e3), ("s", 1.0)]
                .into_iter()
                .find_map(|(unit, scale)| Some((value.strip_suffix(unit)?, scale)))?;
            Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? / per_second).ok()
        })
    }

    pub(super) fn length(self) -> Result<Length, String> {
        self.read("a number of frames, or a time such as `10s`", |_| {
            (self
                .count()
                .map(Length::Frames)
                .or(self.time().map(Length::Time)))
            .ok()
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
        let value = self.read("a path", |value| (!value.is_empty()).then_some(value))?;
        if self.time().is_ok() {
            return Err(format!(
                "`{}` takes a path, and `{value}` is a time; if it is the path, write `./{value}`",
                self.name
            ));
        }
        // A shell leaves `~` alone in the middle of a value.
        match Path::new(value).strip_prefix("~") {
            Ok(rest) => self.read("a path", |_| Some(std::env::home_dir()?.join(rest))),
            Err(_) => Ok(value.into()),
        }
    }

    /// Supplies the value that a bare name stands for.
    pub(super) fn or(self, default: &'a str) -> Self {
        Self {
            value: self.value.or(Some(default)),
            ..self
        }
    }
}
