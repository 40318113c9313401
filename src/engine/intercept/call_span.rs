//! Shows a call into the driver as a CPU span.

use std::sync::OnceLock;

use crate::engine::frames::CpuSpan;
use crate::engine::shared::DeviceState;
use crate::model::{Callsite, CallsiteInfo, FieldKey, PackedFields, Value};

/// The fields that a call's span may have.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Bytes,
    Count,
    Heap,
    Shaders,
}

const FIELD_NAMES: &[&str] = &["bytes", "count", "heap", "shaders"];

/// A Vulkan command whose calls are spans.
pub(super) struct Command {
    pub name: &'static str,
    callsite: OnceLock<Callsite>,
}

impl Command {
    pub(super) const fn new(name: &'static str) -> Self {
        Self {
            name,
            callsite: OnceLock::new(),
        }
    }

    /// Makes the call inside a span, in each output that shows CPU spans.
    pub(super) fn show<'a, R>(
        &self,
        device: &DeviceState,
        fields: impl IntoIterator<Item = (Field, Value<'a>)>,
        call: impl FnOnce() -> R,
    ) -> R {
        let (Some(hook), health) = (&device.profiler.span_hook, &device.profiler.health) else {
            return call();
        };
        let mut packed = Vec::new();
        for (field, value) in fields {
            FieldKey::Field(field as u16).push(&mut packed, value);
        }
        let callsite = || CallsiteInfo::of_command(self.name, FIELD_NAMES);
        let span = CpuSpan {
            id: CpuSpan::OF_CALL,
            callsite: self.callsite.get_or_init(callsite),
            packed_fields: PackedFields(&packed),
        };
        health.guard("an output", || hook.begin(span));
        let result = call();
        health.guard("an output", || hook.end(None));
        result
    }
}

/// The [`Command`] of this name.
macro_rules! command {
    ($name:expr) => {{
        use $crate::engine::intercept::call_span::Command;
        static COMMAND: Command = Command::new($name);
        &COMMAND
    }};
}
pub(super) use command;
