//! A span's run-time values, packed into bytes so that they are copied without allocating.

use std::fmt;

use super::Callsite;

/// The value of a span's field.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A `bool`.
    Bool(bool),
    /// A signed integer.
    I64(i64),
    /// An unsigned integer.
    U64(u64),
    /// A floating-point number.
    F64(f64),
    /// A string, or anything recorded through `Debug` or `Display`.
    Text(&'a str),
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::I64(value) => value.fmt(f),
            Self::U64(value) => value.fmt(f),
            Self::F64(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// What a packed value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FieldKey {
    /// The callsite's field at this index.
    Field(u16),
    Name,
    Color,
    /// Says that another value exceeded the length limit, and was truncated.
    Overlong,
}

impl FieldKey {
    const NAME: u16 = u16::MAX;
    const COLOR: u16 = u16::MAX - 1;
    const OVERLONG: u16 = u16::MAX - 2;
    /// The bytes that start each value: a key, a type tag, and a number or the length of the text
    /// that follows.
    const HEAD: usize = 11;

    fn key(self) -> u16 {
        match self {
            Self::Field(index) => index,
            Self::Name => Self::NAME,
            Self::Color => Self::COLOR,
            Self::Overlong => Self::OVERLONG,
        }
    }

    fn from_key(key: u16) -> Self {
        match key {
            Self::NAME => Self::Name,
            Self::COLOR => Self::Color,
            Self::OVERLONG => Self::Overlong,
            index => Self::Field(index),
        }
    }

    pub(crate) fn push(self, bytes: &mut Vec<u8>, value: Value<'_>) {
        let (tag, number, text) = match value {
            Value::Bool(value) => (0, u64::from(value), ""),
            Value::I64(value) => (1, value.cast_unsigned(), ""),
            Value::U64(value) => (2, value, ""),
            Value::F64(value) => (3, value.to_bits(), ""),
            Value::Text(text) => (4, text.len() as u64, text),
        };
        let mut head = [tag; Self::HEAD];
        head[..2].copy_from_slice(&self.key().to_le_bytes());
        head[3..].copy_from_slice(&number.to_le_bytes());
        bytes.extend_from_slice(&head);
        bytes.extend_from_slice(text.as_bytes());
    }

    /// Takes this key's value out of `bytes`, so that a new one can replace it.
    pub(crate) fn remove(self, bytes: &mut Vec<u8>) {
        let mut rest = PackedFields(bytes);
        loop {
            let start = bytes.len() - rest.0.len();
            match rest.next() {
                Some((key, _)) if key == self => {
                    let end = bytes.len() - rest.0.len();
                    bytes.drain(start..end);
                    return;
                }
                Some(_) => {}
                None => return,
            }
        }
    }
}

/// Packed values, read in the order in which they were pushed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PackedFields<'a>(pub &'a [u8]);

impl<'a> PackedFields<'a> {
    pub(crate) fn get(mut self, wanted: FieldKey) -> Option<Value<'a>> {
        self.find(|(key, _)| *key == wanted).map(|(_, value)| value)
    }

    /// The name given at run time, if there is one.
    #[inline]
    pub(crate) fn dynamic_name(self) -> Option<&'a str> {
        if self.0.is_empty() {
            return None;
        }
        match self.get(FieldKey::Name)? {
            Value::Text(name) => Some(name),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn name(self, callsite: Option<Callsite>) -> &'a str {
        self.dynamic_name()
            .or(callsite.map(|callsite| callsite.name()))
            .unwrap_or_default()
    }

    #[inline]
    pub(crate) fn color(self) -> Option<u32> {
        if self.0.is_empty() {
            return None;
        }
        match self.get(FieldKey::Color)? {
            Value::U64(color) => Some((color & 0xff_ffff) as u32),
            _ => None,
        }
    }

    pub(crate) fn is_overlong(self) -> bool {
        self.get(FieldKey::Overlong).is_some()
    }

    /// The names and values of the fields, without `gpu`, `gpu.name` and `gpu.color`.
    pub(crate) fn fields(
        self,
        callsite: Option<Callsite>,
    ) -> impl Iterator<Item = (&'a str, Value<'a>)> + Clone {
        self.filter_map(move |(key, value)| match key {
            FieldKey::Field(index) => Some((callsite?.field_name(index)?, value)),
            _ => None,
        })
    }
}

impl<'a> Iterator for PackedFields<'a> {
    type Item = (FieldKey, Value<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let (&[key_low, key_high, tag, number @ ..], rest) =
            self.0.split_first_chunk::<{ FieldKey::HEAD }>()?;
        let number = u64::from_le_bytes(number);
        self.0 = rest;
        let value = match tag {
            0 => Value::Bool(number != 0),
            1 => Value::I64(number.cast_signed()),
            2 => Value::U64(number),
            3 => Value::F64(f64::from_bits(number)),
            _ => {
                let (text, rest) = rest.split_at_checked(number as usize)?;
                self.0 = rest;
                Value::Text(str::from_utf8(text).ok()?)
            }
        };
        let key = FieldKey::from_key(u16::from_le_bytes([key_low, key_high]));
        Some((key, value))
    }
}
