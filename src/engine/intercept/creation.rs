//! Times a call that creates pipelines, shaders or device memory, for viewers and hitch reports.

use ash::vk::{self, Handle};

use super::call_span::{Command, Field};
use crate::engine::shared::DeviceState;
use crate::engine::thread_name::thread_name;
use crate::model::{Creation, Value};

/// The most bytes that are kept of a name, or of a list of names.
pub(super) const MAX_NAME: usize = 256;

/// What a call is asked to create.
#[derive(Default)]
pub(super) struct Request {
    pub count: u32,
    /// The size of the memory, or of the shaders' code. It is 0 if unknown.
    pub bytes: u64,
    pub heap: Option<u32>,
    pub shaders: String,
}

impl Request {
    fn fields(&self) -> impl Iterator<Item = (Field, Value<'_>)> {
        [
            (self.bytes > 0).then_some((Field::Bytes, Value::U64(self.bytes))),
            (self.count > 1).then_some((Field::Count, Value::U64(self.count.into()))),
            self.heap.map(|heap| (Field::Heap, Value::U64(heap.into()))),
            (!self.shaders.is_empty()).then_some((Field::Shaders, Value::Text(&self.shaders))),
        ]
        .into_iter()
        .flatten()
    }
}

/// Makes the call as a CPU span, and lists it in the open frame.
///
/// # Safety
///
/// If the call succeeds, it has written a handle to `first`.
pub(super) unsafe fn create<H: Handle + Copy>(
    device: Option<&DeviceState>,
    command: &Command,
    first: *const H,
    describe: impl FnOnce(&DeviceState) -> Request,
    call: impl FnOnce() -> vk::Result,
) -> vk::Result {
    let Some(device) = device else { return call() };
    let request = device.guard(|| describe(device)).unwrap_or_default();
    let clock = &device.profiler.options.clock;
    let start = clock.now();
    let result = command.show(device, request.fields(), call);
    let duration = clock.now() - start;
    device.guard(|| {
        let made = result == vk::Result::SUCCESS && request.count > 0;
        // SAFETY: as the caller promises.
        let handle = if made { unsafe { *first }.as_raw() } else { 0 };
        device.profiler.frames.created(Creation {
            command: command.name,
            thread: std::thread::current(),
            thread_name: thread_name(),
            start,
            duration,
            object: (H::TYPE.as_raw(), handle),
            name: String::new(),
            shaders: request.shaders,
            bytes: request.bytes,
        });
    });
    device.observe(result)
}

/// The application has given an object a debug name, which it can do only after creating it.
pub(super) fn named(device: &DeviceState, kind: vk::ObjectType, handle: u64, name: &str) {
    use vk::ObjectType as Type;
    let name = &name[..name.floor_char_boundary(MAX_NAME)];
    if kind == Type::SHADER_MODULE
        && let Some(module) = (device.shader_modules.write()).get_mut(&Handle::from_raw(handle))
    {
        name.clone_into(&mut module.name);
    }
    if let Type::PIPELINE | Type::SHADER_MODULE | Type::SHADER_EXT | Type::DEVICE_MEMORY = kind {
        let frames = &device.profiler.frames;
        frames.name_creation((kind.as_raw(), handle), name);
    }
}
