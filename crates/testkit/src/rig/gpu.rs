//! An instance and a device, and their teardown.

use std::ffi::{CStr, CString};
use std::sync::{LazyLock, Mutex, OnceLock};

use ash::ext::debug_utils;
use ash::vk;

use super::commands::Pools;
use super::turn::Turn;
use super::validation::{LAYER, Messages};
use super::{Buffer, Config};

const INSTALL: &str = "`scripts/install.sh` installs what is needed";

/// The system's Vulkan loader, unwatched.
pub fn load() -> ash::Entry {
    static ENTRY: LazyLock<ash::Entry> = LazyLock::new(|| {
        // SAFETY: the system's loader is trusted, and this static keeps it loaded.
        unsafe { ash::Entry::load() }
            .unwrap_or_else(|error| panic!("no Vulkan loader ({error}); {INSTALL}"))
    });
    ENTRY.clone()
}

/// A created queue.
#[derive(Clone, Copy, Debug)]
pub struct Queue {
    pub handle: vk::Queue,
    pub family: u32,
    pub flags: vk::QueueFlags,
    /// Its place in [`Gpu::queues`].
    pub index: usize,
}

impl Queue {
    pub fn can_compute(self) -> bool {
        self.flags.contains(vk::QueueFlags::COMPUTE)
    }
}

type Cleanup = Box<dyn FnOnce(&ash::Device) + Send>;

/// An instance and a device. Dropping it destroys both, and panics if validation said anything.
pub struct Gpu {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    pub device: ash::Device,
    /// The graphics queue, then the compute-only and transfer-only ones that exist.
    pub queues: Vec<Queue>,
    pub(super) queue_locks: Vec<Mutex<()>>,
    pub(super) pools: Mutex<Pools>,
    /// Set by the first label at the latest: whether the validation layer can crash on it.
    pub(super) has_risky_labels: OnceLock<bool>,
    pub(super) scratch: OnceLock<Buffer>,
    pub(super) idle_fences: Mutex<Vec<vk::Fence>>,
    pub(super) timelines: Mutex<Vec<vk::Semaphore>>,
    pub(super) sync2: ash::khr::synchronization2::Device,
    debug_utils: debug_utils::Device,
    cleanups: Mutex<Vec<Cleanup>>,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    messages: Messages,
    _turn: Option<Turn>,
}

/// Mesa's device-select layer and the loader's unloading of drivers are not safe in parallel.
static LOADER: Mutex<()> = Mutex::new(());

impl Gpu {
    /// Creates a device from the entry, watched or not, on a real GPU if there is one.
    pub fn new(entry: ash::Entry, config: &Config) -> Self {
        let turn = config.validates().then(Turn::take);
        let _alone = LOADER.lock();
        let messages = Messages::default();
        let create = || create_instance(&entry, config, &messages);
        #[cfg(feature = "watch-process")]
        let create = || super::through_layer::create(&entry, create);
        let instance = create();
        let messenger = config.validates().then(|| {
            // SAFETY: the extension is enabled, and `messages` outlives the instance.
            unsafe {
                debug_utils::Instance::new(&entry, &instance)
                    .create_debug_utils_messenger(&messages.messenger_info(), None)
                    .unwrap()
            }
        });
        let (physical, properties) = best_device(&instance, config.software);
        let families = families(&instance, physical);
        let priorities = vec![1.0; config.queues_per_family as usize];
        let infos: Vec<_> = families
            .iter()
            .map(|(index, family)| {
                let count = family.queue_count.min(config.queues_per_family);
                vk::DeviceQueueCreateInfo::default()
                    .queue_family_index(*index)
                    .queue_priorities(&priorities[..count as usize])
            })
            .collect();
        let device = config.create_device(&instance, physical, &infos);
        let mut queues = Vec::new();
        for (info, &(family, properties)) in infos.iter().zip(&families) {
            for number in 0..info.queue_count {
                queues.push(Queue {
                    // SAFETY: the device was created with this queue.
                    handle: unsafe { device.get_device_queue(family, number) },
                    family,
                    flags: properties.queue_flags,
                    index: queues.len(),
                });
            }
        }
        Self {
            sync2: ash::khr::synchronization2::Device::new(&instance, &device),
            debug_utils: debug_utils::Device::new(&instance, &device),
            queue_locks: queues.iter().map(|_| Mutex::default()).collect(),
            pools: Mutex::default(),
            has_risky_labels: OnceLock::new(),
            scratch: OnceLock::new(),
            idle_fences: Mutex::default(),
            timelines: Mutex::default(),
            cleanups: Mutex::default(),
            entry,
            instance,
            physical,
            properties,
            device,
            queues,
            messenger,
            messages,
            _turn: turn,
        }
    }

    /// The graphics queue.
    pub fn queue(&self) -> Queue {
        self.queues[0]
    }

    pub fn name(&self) -> String {
        let name = self.properties.device_name_as_c_str().unwrap();
        name.to_string_lossy().into_owned()
    }

    /// Whether this is hardware, and not a driver that runs on the CPU.
    pub fn is_real(&self) -> bool {
        self.properties.device_type != vk::PhysicalDeviceType::CPU
    }

    pub fn is_validated(&self) -> bool {
        self.messenger.is_some()
    }

    /// False under a validation layer that can crash on labels.
    pub fn takes_labels(&self) -> bool {
        // SAFETY: the physical device is the instance's.
        let layers = unsafe {
            self.instance
                .enumerate_device_layer_properties(self.physical)
        };
        let mended = vk::make_api_version(0, 1, 3, 242);
        layers
            .unwrap()
            .iter()
            .all(|layer| layer.layer_name_as_c_str() != Ok(LAYER) || layer.spec_version >= mended)
    }

    /// Has [`Self::free`] act as after such a label, for a test that hides the layer's version.
    pub fn assume_risky_labels(&self) {
        self.has_risky_labels.set(true).unwrap();
    }

    /// Takes the validation messages so far, for a test that provokes one.
    pub fn take_messages(&self) -> Vec<String> {
        self.messages.take()
    }

    /// Runs `cleanup` before the device is destroyed. The last one added runs first.
    pub fn defer(&self, cleanup: impl FnOnce(&ash::Device) + Send + 'static) {
        self.cleanups.lock().unwrap().push(Box::new(cleanup));
    }

    /// Keeps a new object until teardown: `gpu.own(created, ash::Device::destroy_sampler)`.
    #[track_caller]
    pub fn own<T: Copy + Send + 'static>(
        &self,
        created: ash::prelude::VkResult<T>,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>),
    ) -> T {
        let object = created.unwrap();
        // SAFETY: cleanups run once, on an idle device.
        self.defer(move |device| unsafe { destroy(device, object, None) });
        object
    }

    /// Gives an object a debug name.
    pub fn set_name(&self, object: impl vk::Handle, name: &str) {
        let name = CString::new(name).unwrap();
        let info = vk::DebugUtilsObjectNameInfoEXT::default()
            .object_handle(object)
            .object_name(&name);
        // SAFETY: the rig's contract.
        unsafe { self.debug_utils.set_debug_utils_object_name(&info) }.unwrap();
    }

    /// Opens a debug-utils label of the application's own.
    pub fn begin_label(&self, cmd: vk::CommandBuffer, name: &str) {
        self.has_risky_labels.get_or_init(|| !self.takes_labels());
        let name = CString::new(name).unwrap();
        let label = vk::DebugUtilsLabelEXT::default().label_name(&name);
        // SAFETY: the rig's contract.
        unsafe { self.debug_utils.cmd_begin_debug_utils_label(cmd, &label) };
    }

    pub fn end_label(&self, cmd: vk::CommandBuffer) {
        // SAFETY: the rig's contract.
        unsafe { self.debug_utils.cmd_end_debug_utils_label(cmd) };
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.release_timelines();
        }
        // SAFETY: nothing borrows the device any more, and it is idle before anything goes.
        unsafe {
            let _ = self.device.device_wait_idle();
            for cleanup in self.cleanups.get_mut().unwrap().drain(..).rev() {
                cleanup(&self.device);
            }
            self.device.destroy_device(None);
            let _alone = LOADER.lock();
            if let Some(messenger) = self.messenger {
                debug_utils::Instance::new(&self.entry, &self.instance)
                    .destroy_debug_utils_messenger(messenger, None);
            }
            self.instance.destroy_instance(None);
        }
        let messages = self.messages.take();
        if let (Some(first), false) = (messages.first(), std::thread::panicking()) {
            panic!("{} validation messages, first {first}", messages.len());
        }
    }
}

fn create_instance(entry: &ash::Entry, config: &Config, messages: &Messages) -> ash::Instance {
    let validates = config.validates();
    let extensions: Vec<_> = (config.instance_extensions.iter().copied())
        .chain((config.debug_utils || validates).then_some(debug_utils::NAME))
        .chain(validates.then_some(ash::ext::validation_features::NAME))
        .map(CStr::as_ptr)
        .collect();
    let application = vk::ApplicationInfo::default().api_version(config.api);
    let mut info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_extension_names(&extensions);
    let layers = [LAYER.as_ptr()];
    let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
    let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
    // This one hears the instance's own creation and destruction.
    let mut messenger = messages.messenger_info();
    if validates {
        info = info
            .enabled_layer_names(&layers)
            .push_next(&mut checks)
            .push_next(&mut messenger);
    }
    // SAFETY: `info` borrows all it points to, and `messages` outlives the instance.
    match unsafe { entry.create_instance(&info, None) } {
        Ok(instance) => instance,
        Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => {
            panic!("no validation layer; {INSTALL}, or set RIG_VALIDATION=0 to go without")
        }
        Err(error) => panic!("cannot create a Vulkan instance ({error}); {INSTALL}"),
    }
}

fn best_device(
    instance: &ash::Instance,
    software: bool,
) -> (vk::PhysicalDevice, vk::PhysicalDeviceProperties) {
    // SAFETY: the instance is alive, and the physical devices are its own.
    unsafe {
        let devices = instance.enumerate_physical_devices().unwrap_or_default();
        devices
            .into_iter()
            .map(|device| (device, instance.get_physical_device_properties(device)))
            .filter(|(_, properties)| {
                !software || properties.device_type == vk::PhysicalDeviceType::CPU
            })
            .min_by_key(|(_, properties)| match properties.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => 0,
                vk::PhysicalDeviceType::CPU => 2,
                _ => 1,
            })
            .unwrap_or_else(|| panic!("no fitting Vulkan device; {INSTALL}"))
    }
}

/// The first graphics, compute-only and transfer-only family, as far as they exist.
fn families(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> Vec<(u32, vk::QueueFamilyProperties)> {
    use vk::QueueFlags as Flags;
    // SAFETY: the physical device is the instance's.
    let all = unsafe { instance.get_physical_device_queue_family_properties(physical) };
    let special = Flags::VIDEO_DECODE_KHR | Flags::VIDEO_ENCODE_KHR | Flags::OPTICAL_FLOW_NV;
    [
        (Flags::GRAPHICS, Flags::empty()),
        (Flags::COMPUTE, Flags::GRAPHICS),
        (Flags::TRANSFER, Flags::GRAPHICS | Flags::COMPUTE | special),
    ]
    .into_iter()
    .filter_map(|(with, without)| {
        (0..).zip(all.iter().copied()).find(|(_, family)| {
            family.queue_flags.contains(with) && !family.queue_flags.intersects(without)
        })
    })
    .collect()
}
