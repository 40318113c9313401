//! Reads the fields of a span or an event.

use std::cell::Cell;
use std::fmt::{self, Write};

use tracing::field::{Field, Visit};

use crate::model::{Callsite, FieldKey, PackedFields, Value};

/// The value of the `gpu` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gpu {
    /// Absent, or `Empty`.
    Unset,
    /// Something else that happens to be named `gpu`.
    Other,
    Off,
    Thread,
    /// 0 names no command buffer.
    Handle(u64),
}

#[derive(Default)]
struct Buffers {
    packed_fields: Vec<u8>,
    text: String,
}

thread_local! {
    /// Taken out while in use, as formatting a value may make spans of its own.
    static BUFFERS: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

pub(super) struct Values {
    pub gpu: Gpu,
    /// The index of the `gpu` field, which spares the usual value a look at its name.
    gpu_field: Option<usize>,
    max_len: usize,
    buffers: Option<Box<Buffers>>,
}

impl Values {
    #[inline]
    pub(super) fn new(gpu_field: Option<usize>, max_len: usize) -> Self {
        Self {
            gpu: Gpu::Unset,
            gpu_field,
            max_len,
            buffers: None,
        }
    }

    /// Whether there may be any other value than `gpu`.
    #[inline]
    pub(super) fn has_fields(&self) -> bool {
        self.buffers.is_some()
    }

    #[inline]
    pub(super) fn packed_fields(&self) -> PackedFields<'_> {
        PackedFields(
            self.buffers
                .as_ref()
                .map_or(&[], |buffers| &buffers.packed_fields),
        )
    }

    pub(super) fn event_name(&self, callsite: Callsite) -> &str {
        let message = || {
            self.packed_fields()
                .fields(Some(callsite))
                .find_map(|field| match field {
                    ("message", Value::Text(message)) => Some(message),
                    _ => None,
                })
        };
        self.packed_fields()
            .dynamic_name()
            .or_else(message)
            .unwrap_or(callsite.name())
    }

    /// See `Builder::name_fields`.
    #[inline]
    pub(super) fn take_name_from(&mut self, fields: &[String], callsite: Callsite) {
        #[inline(never)]
        fn take(buffers: &mut Buffers, fields: &[String], callsite: Callsite) -> Option<()> {
            let value = |name: &String| {
                PackedFields(&buffers.packed_fields)
                    .get(FieldKey::Field(callsite.field_index(name)?))
            };
            let value = fields.iter().find_map(value);
            let value = value.filter(|_| callsite.field_index("gpu.name").is_none())?;
            buffers.text.clear();
            write!(buffers.text, "{value}").ok()?;
            // A string that was recorded through `Debug` has quotes.
            let name = Some(buffers.text.trim_matches('"')).filter(|name| !name.is_empty())?;
            FieldKey::Name.push(&mut buffers.packed_fields, Value::Text(name));
            Some(())
        }
        if let Some(buffers) = self.buffers.as_mut().filter(|_| !fields.is_empty()) {
            take(buffers, fields, callsite);
        }
    }

    fn buffers(&mut self) -> &mut Buffers {
        self.buffers.get_or_insert_with(|| {
            BUFFERS
                .try_with(Cell::take)
                .ok()
                .flatten()
                .unwrap_or_default()
        })
    }

    #[inline(always)]
    fn number(&mut self, field: &Field, value: Value<'_>) {
        self.gpu = match value {
            _ if self.gpu_field != Some(field.index()) => return self.other_number(field, value),
            Value::U64(handle) => Gpu::Handle(handle),
            Value::I64(handle) => Gpu::Handle(handle.cast_unsigned()),
            Value::Bool(true) => Gpu::Thread,
            Value::Bool(false) => Gpu::Off,
            _ => Gpu::Other,
        };
    }

    #[inline(never)]
    fn other_number(&mut self, field: &Field, value: Value<'_>) {
        let (key, value) = match (field.name(), value) {
            ("gpu.name", _) => return self.text(field, format_args!("{value}")),
            ("gpu.color", Value::I64(color)) => {
                (FieldKey::Color, Value::U64(color.cast_unsigned()))
            }
            ("gpu.color", _) => (FieldKey::Color, value),
            _ => (FieldKey::Field(field.index() as u16), value),
        };
        key.push(&mut self.buffers().packed_fields, value);
    }

    fn text(&mut self, field: &Field, text: fmt::Arguments<'_>) {
        if field.name() == "gpu" {
            let mut handle = HandleText::default();
            // An error only says that the rest was not worth formatting.
            let _ = handle.write_fmt(text);
            self.gpu = handle.value();
            return;
        }
        let room = self.max_len;
        let Buffers {
            packed_fields,
            text: buffer,
        } = self.buffers();
        buffer.clear();
        let mut bounded = Bounded {
            buffer,
            room,
            cut: false,
        };
        // A value whose `Debug` fails keeps what it wrote.
        let _ = bounded.write_fmt(text);
        if bounded.cut {
            FieldKey::Overlong.push(packed_fields, Value::Bool(true));
        }
        match field.name() {
            "gpu.name" => FieldKey::Name.push(packed_fields, Value::Text(buffer)),
            "gpu.color" => {
                let digits = buffer.trim_start_matches('#').trim_start_matches("0x");
                if let Ok(color) = u64::from_str_radix(digits, 16) {
                    FieldKey::Color.push(packed_fields, Value::U64(color));
                }
            }
            _ => FieldKey::Field(field.index() as u16).push(packed_fields, Value::Text(buffer)),
        }
    }
}

impl Drop for Values {
    #[inline]
    fn drop(&mut self) {
        if let Some(mut buffers) = self.buffers.take() {
            buffers.packed_fields.clear();
            // While the thread is torn down, the buffers are simply freed.
            let _ = BUFFERS.try_with(|spare| spare.set(Some(buffers)));
        }
    }
}

impl Visit for Values {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.number(field, Value::U64(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.number(field, Value::I64(value));
    }

    fn record_u128(&mut self, field: &Field, value: u128) {
        match u64::try_from(value) {
            Ok(value) => self.record_u64(field, value),
            Err(_) => self.record_debug(field, &value),
        }
    }

    fn record_i128(&mut self, field: &Field, value: i128) {
        match i64::try_from(value) {
            Ok(value) => self.record_i64(field, value),
            Err(_) => self.record_debug(field, &value),
        }
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.number(field, Value::F64(value));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.number(field, Value::Bool(value));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name().starts_with("gpu") || value.len() > self.max_len {
            return self.text(field, format_args!("{value}"));
        }
        FieldKey::Field(field.index() as u16)
            .push(&mut self.buffers().packed_fields, Value::Text(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.text(field, format_args!("{value:?}"));
    }
}

/// Stops formatting at the length limit.
struct Bounded<'a> {
    buffer: &'a mut String,
    room: usize,
    cut: bool,
}

impl Write for Bounded<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(self.room);
        self.buffer.push_str(&text[..fits]);
        self.room -= fits;
        self.cut |= fits < text.len();
        if self.cut { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Parses `0x…` as it is formatted, and stops at the first byte that does not belong.
#[derive(Default)]
struct HandleText {
    len: usize,
    handle: u64,
}

impl HandleText {
    const PREFIX: &[u8] = b"0x";

    fn value(&self) -> Gpu {
        if self.len < Self::PREFIX.len() {
            Gpu::Other
        } else {
            Gpu::Handle(self.handle)
        }
    }
}

impl Write for HandleText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            match Self::PREFIX.get(self.len) {
                Some(&expected) if byte != expected => return Err(fmt::Error),
                Some(_) => {}
                None => {
                    let shifted = std::mem::take(&mut self.handle)
                        .checked_mul(16)
                        .ok_or(fmt::Error)?;
                    self.handle =
                        shifted + u64::from(char::from(byte).to_digit(16).ok_or(fmt::Error)?);
                }
            }
            self.len += 1;
        }
        Ok(())
    }
}
