//! `VK_KHR_performance_query`: the counters of a queue family, their pools, and the profiling lock.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Duration;

use ash::khr::performance_query::{DeviceFn, InstanceFn};
use ash::prelude::VkResult;
use ash::vk;

use crate::study::device::StudyDevice;
use crate::study::profiling_lock::ProfilingLock;
use crate::study::query_pool::QueryPool;

/// One counter of one queue family.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    /// Its place in the family's list.
    pub index: u32,
    pub name: String,
    pub description: String,
    pub unit: vk::PerformanceCounterUnitKHR,
    pub scope: vk::PerformanceCounterScopeKHR,
    pub storage: vk::PerformanceCounterStorageKHR,
    pub flags: vk::PerformanceCounterDescriptionFlagsKHR,
}

impl Counter {
    /// Reads a `VkPerformanceCounterResultKHR`. `None` for a storage type that is newer than this.
    pub(crate) fn value(&self, union: u64) -> Option<f64> {
        use vk::PerformanceCounterStorageKHR as Storage;
        let wide = union.to_ne_bytes();
        let narrow = [wide[0], wide[1], wide[2], wide[3]];
        Some(match self.storage {
            Storage::INT32 => i32::from_ne_bytes(narrow).into(),
            Storage::UINT32 => u32::from_ne_bytes(narrow).into(),
            Storage::FLOAT32 => f32::from_ne_bytes(narrow).into(),
            Storage::INT64 => i64::from_ne_bytes(wide) as f64,
            Storage::UINT64 => union as f64,
            Storage::FLOAT64 => f64::from_ne_bytes(wide),
            _ => return None,
        })
    }
}

/// The extension, on a device that has it enabled.
pub(crate) struct Performance {
    studied: Arc<StudyDevice>,
    instance: InstanceFn,
    device: DeviceFn,
}

impl Performance {
    /// `None` if the feature is not enabled, a function is missing, or the device is gone.
    pub(crate) fn load(studied: &Arc<StudyDevice>) -> Option<Self> {
        let handles = studied.handles;
        let mut whole = true;
        let mut check = |function: vk::PFN_vkVoidFunction| {
            whole &= function.is_some();
            function.map_or(null(), |function| function as *const c_void)
        };
        let load = || Self {
            studied: studied.clone(),
            instance: InstanceFn::load(|name| {
                // SAFETY: the device is alive, and so its instance is.
                check(unsafe { (handles.get_instance_proc_addr)(handles.instance, name.as_ptr()) })
            }),
            device: DeviceFn::load(|name| {
                // SAFETY: the device is alive.
                check(unsafe { (handles.get_device_proc_addr)(handles.device, name.as_ptr()) })
            }),
        };
        let loaded = studied.raw.while_alive(load);
        loaded.filter(|_| whole && handles.performance_query.1)
    }

    fn while_alive<R>(&self, call: impl FnOnce() -> VkResult<R>) -> VkResult<R> {
        let result = self.studied.raw.while_alive(call);
        result.unwrap_or(Err(vk::Result::ERROR_DEVICE_LOST))
    }

    /// The counters of one of the device's families.
    pub(crate) fn counters(&self, family: u32) -> VkResult<Vec<Counter>> {
        let physical = self.studied.handles.physical;
        let list = self
            .instance
            .enumerate_physical_device_queue_family_performance_query_counters_khr;
        let text = |text: Result<&CStr, _>| {
            text.map_or_else(|_| String::new(), |text| text.to_string_lossy().into())
        };
        self.while_alive(|| {
            let mut count = 0;
            // SAFETY: the physical device is alive and has the family. This only counts.
            unsafe { list(physical, family, &mut count, null_mut(), null_mut()) }.result()?;
            let mut kinds = vec![vk::PerformanceCounterKHR::default(); count as usize];
            let mut texts = vec![vk::PerformanceCounterDescriptionKHR::default(); count as usize];
            let (to_kinds, to_texts) = (kinds.as_mut_ptr(), texts.as_mut_ptr());
            // SAFETY: as above, and both arrays have room for `count` values.
            match unsafe { list(physical, family, &mut count, to_kinds, to_texts) } {
                vk::Result::INCOMPLETE => {}
                result => result.result()?,
            }
            let listed = (0..count).zip(kinds.iter().zip(&texts));
            Ok(Vec::from_iter(listed.map(|(index, (kind, about))| {
                Counter {
                    index,
                    name: text(about.name_as_c_str()),
                    description: text(about.description_as_c_str()),
                    unit: kind.unit,
                    scope: kind.scope,
                    storage: kind.storage,
                    flags: about.flags,
                }
            })))
        })
    }

    /// Whether one run of a command buffer can take all of these, which `counters(family)` gave.
    pub(crate) fn is_single_pass(&self, family: u32, counters: &[&Counter]) -> bool {
        let ask = self
            .instance
            .get_physical_device_queue_family_performance_query_passes_khr;
        let mut passes = 0;
        with_set(family, counters, |set| {
            // SAFETY: the physical device is alive, and the indices are from the family's list.
            let ask = || unsafe { ask(self.studied.handles.physical, set, &mut passes) };
            self.studied.raw.while_alive(ask)
        });
        passes == 1
    }

    /// A reset pool for counters that `counters(family)` gave. The device must have host reset.
    pub(crate) fn pool(
        &self,
        family: u32,
        counters: &[&Counter],
        queries: u32,
    ) -> Result<Arc<QueryPool>, String> {
        with_set(family, counters, |set| {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::PERFORMANCE_QUERY_KHR)
                .query_count(queries)
                .push_next(set);
            QueryPool::new(&self.studied.own_pools, &info, counters.len())
        })
    }

    /// Acquires the profiling lock, or joins those who hold it.
    pub(crate) fn lock(
        &self,
        state: &Arc<ProfilingLock>,
        timeout: Duration,
    ) -> VkResult<ProfilingLockGuard> {
        let info = vk::AcquireProfilingLockInfoKHR::default().timeout(timeout.as_nanos() as u64);
        self.while_alive(|| {
            // SAFETY: the device is alive, and has the extension.
            unsafe { state.acquire(self.studied.handles.device, &self.device, &info) }?;
            Ok(ProfilingLockGuard(self.studied.clone(), state.clone()))
        })
    }
}

fn with_set<R>(
    family: u32,
    counters: &[&Counter],
    call: impl FnOnce(&mut vk::QueryPoolPerformanceCreateInfoKHR<'_>) -> R,
) -> R {
    let indices = Vec::from_iter(counters.iter().map(|counter| counter.index));
    let mut set = vk::QueryPoolPerformanceCreateInfoKHR::default()
        .queue_family_index(family)
        .counter_indices(&indices);
    call(&mut set)
}

/// Keeps the profiling lock until it is dropped, or the device is destroyed.
pub(crate) struct ProfilingLockGuard(Arc<StudyDevice>, Arc<ProfilingLock>);

impl Drop for ProfilingLockGuard {
    fn drop(&mut self) {
        let Self(studied, lock) = self;
        // SAFETY: the device is alive.
        studied
            .raw
            .while_alive(|| unsafe { lock.release(studied.handles.device, 1) });
    }
}
