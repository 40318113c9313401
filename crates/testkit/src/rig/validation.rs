//! Collects what the validation layer says.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex};

use ash::vk;

pub const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Must outlive the instance whose messenger points to it.
#[derive(Default)]
pub struct Messages(Arc<Mutex<Vec<String>>>);

impl Messages {
    pub fn messenger_info(&self) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
        use vk::{
            DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type,
        };
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::GENERAL | Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(collect))
            .user_data(Arc::as_ptr(&self.0).cast_mut().cast())
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

unsafe extern "system" fn collect(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the loader passes valid data, and the pointer from `messenger_info`.
    let (id, text, messages) = unsafe {
        (
            (*data).message_id_name_as_c_str().unwrap_or_default(),
            (*data).message_as_c_str().unwrap_or_default(),
            &*messages.cast::<Mutex<Vec<String>>>(),
        )
    };
    // The loader, and drivers for absent hardware, report on the machine and not on our calls.
    let about_machine = kind == vk::DebugUtilsMessageTypeFlagsEXT::GENERAL
        && (id == c"Loader Message" || id.to_string_lossy().contains(".c:"));
    if !about_machine {
        let message = format!("{}: {}", id.to_string_lossy(), text.to_string_lossy());
        // Printed at once, since invalid Vulkan may crash before the test ends.
        eprintln!("validation: {message}");
        messages.lock().unwrap().push(message);
    }
    vk::FALSE
}
