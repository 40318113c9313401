//! With `RIG_WATCH=process`, each rig on the system's loader is watched by the loader's layer.
//!
//! Its entry is watched too, as always, and must then leave the instance to that layer.

use std::sync::Mutex;

use ash::vk;
use tracing_vulkan::{GpuLayer, Profiler};

use super::load;

/// By the address of their entries' function.
static PROFILERS: Mutex<Vec<(usize, Profiler)>> = Mutex::new(Vec::new());

pub fn is_on() -> bool {
    std::env::var_os("RIG_WATCH").is_some_and(|value| value == "process")
}

fn address(entry: &ash::Entry) -> usize {
    entry.static_fn().get_instance_proc_addr as usize
}

/// Keeps a profiler ready for the instances of its entry.
pub(crate) struct Offer(usize);

impl Offer {
    pub(crate) fn new(
        profiler: &Profiler,
        plain: &ash::Entry,
        watched: &ash::Entry,
    ) -> Option<Self> {
        (is_on() && address(plain) == address(&load())).then(|| {
            (PROFILERS.lock().unwrap()).push((address(watched), profiler.clone()));
            Self(address(watched))
        })
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        let offers = Vec::from_iter(
            PROFILERS
                .lock()
                .unwrap()
                .extract_if(.., |it| it.0 == self.0),
        );
        drop(offers);
    }
}

/// Runs `create` with the process watched for the entry's profiler. Calls must not overlap.
pub(super) fn create(entry: &ash::Entry, create: impl FnOnce() -> ash::Instance) -> ash::Instance {
    let offers = PROFILERS.lock().unwrap();
    let offer = offers.iter().find(|offer| offer.0 == address(entry));
    let Some(profiler) = offer.map(|offer| offer.1.clone()) else {
        drop(offers);
        return create();
    };
    drop(offers);
    // SAFETY: whoever sets `RIG_WATCH` also sets the loader's variable, so that it changes in place.
    let watch = |profiler: &Profiler| unsafe { profiler.watch_process() }.unwrap();
    watch(&profiler);
    let instance = create();
    watch(&GpuLayer::builder().build().1);
    // SAFETY: the instance is alive.
    let function = |entry: &ash::Entry, instance: vk::Instance| unsafe {
        let function = entry.get_instance_proc_addr(instance, c"vkCreateDevice".as_ptr());
        function.map(|function| function as usize)
    };
    let [own, loaders] = [entry, &load()].map(|entry| function(entry, instance.handle()));
    assert_eq!(own, loaders, "the entry wraps the instance too");
    instance
}
