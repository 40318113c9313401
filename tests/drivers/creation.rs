//! What the profiler adds to the application's instance and device, and what it leaves alone.

use std::ffi::c_void;
use std::marker::PhantomData;

use ash::{ext, khr, vk};
use testkit::Capture;
use testkit::scripted::{App, Context, Creation, Driver, Gpu, create_instance};
use tracing_vulkan::{GpuLayer, NoticeKind};

use crate::{SCENE, scene};

const FUTURE: vk::StructureType = vk::StructureType::from_raw(1_999_999_000);

/// A struct that no version of Vulkan has, so that its size cannot be known.
const fn future(next: *const c_void) -> vk::BaseInStructure<'static> {
    vk::BaseInStructure {
        s_type: FUTURE,
        p_next: next.cast(),
        _marker: PhantomData,
    }
}

fn chained(first: *const c_void) -> vk::DeviceCreateInfo<'static> {
    vk::DeviceCreateInfo {
        p_next: first,
        ..Default::default()
    }
}

fn address<T>(link: &T) -> *const c_void {
    std::ptr::from_ref(link).cast()
}

/// Creates a device that must get zones. Returns what the driver was last asked for.
fn create(gpu: &Gpu, info: vk::DeviceCreateInfo) -> (Creation, Vec<String>) {
    let driver = Driver::new(gpu.clone());
    let seen = Capture::new(GpuLayer::builder());
    let instance = create_instance(&seen.watch(driver.entry()), gpu.version);
    Context::with(instance, gpu, info).unwrap().run(0, scene);
    assert_eq!(seen.paths(), SCENE);

    let creation = driver.creations().pop().unwrap();
    let health = seen.profiler.health();
    let (claimed, enabled) = (&health.devices()[0], creation.features);
    assert_eq!(claimed.host_query_reset(), enabled.host_query_reset);
    assert_eq!(claimed.timeline_semaphores(), enabled.timeline_semaphores);
    (creation, seen.notices(NoticeKind::Unsupported))
}

fn has_both(creation: &Creation) -> bool {
    creation.features.host_query_reset && creation.features.timeline_semaphores
}

#[test]
fn an_empty_chain_gains_what_the_profiler_needs() {
    let (creation, notices) = create(&Gpu::default(), Default::default());
    assert!(has_both(&creation));
    assert!(creation.has(ext::calibrated_timestamps::NAME) && creation.has(khr::swapchain::NAME));
    assert_eq!(notices, [""; 0]);
}

#[test]
fn vulkan_12_features_behind_other_structs_are_amended_in_a_copy() {
    let mut bundle = vk::PhysicalDeviceVulkan12Features::default().draw_indirect_count(true);
    let mut newer = vk::PhysicalDeviceVulkan13Features::default().synchronization2(true);
    let mut head = vk::PhysicalDeviceFeatures2::default();
    let info = vk::DeviceCreateInfo::default()
        .push_next(&mut bundle)
        .push_next(&mut newer)
        .push_next(&mut head);
    let (creation, _) = create(&Gpu::default(), info);

    assert!(has_both(&creation));
    assert!(creation.features.draw_indirect_count && creation.features.synchronization2);
    assert_eq!(creation.chain.len(), 3);
    assert_eq!((bundle.host_query_reset, bundle.timeline_semaphore), (0, 0));
    assert_eq!(head.p_next.cast_const(), address(&newer));
    assert_eq!(newer.p_next.cast_const(), address(&bundle));
}

#[test]
fn vulkan_12_features_behind_those_of_vulkan_14_are_amended() {
    /// `ash` is older than this struct.
    #[repr(C)]
    struct Vulkan14Features(vk::StructureType, *const c_void, [vk::Bool32; 21]);

    let tag = vk::StructureType::from_raw(55);
    let bundle = vk::PhysicalDeviceVulkan12Features::default();
    let newer = Vulkan14Features(tag, address(&bundle), [vk::FALSE; 21]);
    let (creation, notices) = create(&Gpu::default(), chained(address(&newer)));

    assert!(has_both(&creation));
    assert_eq!(creation.chain, [tag, bundle.s_type]);
    assert_eq!(notices, [""; 0]);
}

/// Statics lie in read-only pages, so even a write that is undone afterwards would crash.
#[test]
fn a_chain_in_read_only_memory_is_never_written() {
    static TIMELINE: vk::PhysicalDeviceTimelineSemaphoreFeatures =
        vk::PhysicalDeviceTimelineSemaphoreFeatures {
            s_type: vk::StructureType::PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES,
            p_next: std::ptr::null_mut(),
            timeline_semaphore: vk::FALSE,
            _marker: PhantomData,
        };
    static RESET: vk::PhysicalDeviceHostQueryResetFeatures =
        vk::PhysicalDeviceHostQueryResetFeatures {
            s_type: vk::StructureType::PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
            p_next: (&raw const TIMELINE).cast_mut().cast(),
            host_query_reset: vk::FALSE,
            _marker: PhantomData,
        };
    let (creation, _) = create(&Gpu::default(), chained(address(&RESET)));
    assert!(has_both(&creation));
}

#[test]
fn an_unknown_struct_is_passed_on() {
    let unknown = future(std::ptr::null());
    let bundle = vk::PhysicalDeviceVulkan12Features {
        p_next: address(&unknown).cast_mut(),
        ..Default::default()
    };
    for first in [address(&unknown), address(&bundle)] {
        let (creation, _) = create(&Gpu::default(), chained(first));
        assert!(has_both(&creation));
        assert!(creation.chain.contains(&FUTURE));
    }
}

#[test]
fn a_struct_behind_an_unknown_one_cannot_be_amended_and_health_says_so() {
    let bundle = vk::PhysicalDeviceVulkan12Features::default().draw_indirect_count(true);
    let unknown = future(address(&bundle));
    let (creation, notices) = create(&Gpu::default(), chained(address(&unknown)));

    assert!(creation.chain.contains(&FUTURE) && creation.features.draw_indirect_count);
    assert!(!creation.features.host_query_reset && !creation.features.timeline_semaphores);
    assert!(!notices.is_empty());
}

#[test]
fn what_the_application_enables_itself_is_used_and_not_added_twice() {
    let bundle = vk::PhysicalDeviceVulkan12Features::default()
        .host_query_reset(true)
        .timeline_semaphore(true);
    let unknown = future(address(&bundle));
    let extensions = [ext::calibrated_timestamps::NAME.as_ptr()];
    let info = chained(address(&unknown)).enabled_extension_names(&extensions);
    let (creation, notices) = create(&Gpu::default(), info);

    assert!(has_both(&creation));
    assert_eq!(creation.extensions.len(), 1);
    assert_eq!(notices, [""; 0]);
}

#[test]
fn plain_enabled_features_stay_the_only_ones() {
    let features = vk::PhysicalDeviceFeatures::default();
    let info = vk::DeviceCreateInfo::default().enabled_features(&features);
    assert!(has_both(&create(&Gpu::default(), info).0));
}

#[test]
fn a_device_that_fails_with_the_additions_is_created_without_them() {
    let gpu = Gpu {
        broken_extensions: vec![ext::calibrated_timestamps::NAME],
        ..Gpu::default()
    };
    let (creation, notices) = create(&gpu, Default::default());
    assert_eq!(creation.extensions, [khr::swapchain::NAME.to_owned()]);
    assert!(!notices.is_empty());
}

#[test]
fn an_instance_that_fails_with_the_additions_is_created_without_them() {
    let app = App::new(Gpu {
        broken_extensions: vec![ext::debug_utils::NAME],
        ..Gpu::default()
    });
    app.run(0, scene);

    assert_eq!(app.seen.paths(), SCENE);
    assert!(!app.seen.profiler.health().devices()[0].debug_labels());
    assert!(!app.seen.notices(NoticeKind::Unsupported).is_empty());
}

#[test]
fn a_creation_that_fails_anyway_returns_the_drivers_own_error() {
    let gpu = Gpu::default();
    let driver = Driver::new(gpu.clone());
    let seen = Capture::new(GpuLayer::builder());
    let entry = seen.watch(driver.entry());
    let extensions = [c"VK_EXT_not_here".as_ptr()];
    let info = vk::DeviceCreateInfo::default().enabled_extension_names(&extensions);
    let result = Context::with(create_instance(&entry, gpu.version), &gpu, info);
    assert_eq!(result.err(), Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT));

    let error = vk::Result::ERROR_INCOMPATIBLE_DRIVER;
    driver.fail("vkCreateInstance", error);
    // SAFETY: the info is valid.
    let result = unsafe { entry.create_instance(&Default::default(), None) };
    assert_eq!(result.err(), Some(error));
    assert_eq!(seen.profiler.health().devices(), []);
}
