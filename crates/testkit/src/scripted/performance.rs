//! `VK_KHR_performance_query`: counters with known values, their pools and the profiling lock.

use std::ffi::CString;

use ash::vk;

use super::buffers::Phase;
use super::commands::Op;
use super::device::Device;
use super::gpu::Gpu;
use super::queries::{Content, Slots};
use super::state::{Chain, Handle, Outcome, Stop, array, enumerate, known};

pub type Unit = vk::PerformanceCounterUnitKHR;
pub type Scope = vk::PerformanceCounterScopeKHR;
pub type Storage = vk::PerformanceCounterStorageKHR;
pub type Flags = vk::PerformanceCounterDescriptionFlagsKHR;

/// One piece of work inside a query: its tag and its microseconds.
pub type Piece = (u32, f64);

#[derive(Clone, Debug)]
pub struct Counter {
    pub name: &'static str,
    pub unit: Unit,
    pub scope: Scope,
    pub storage: Storage,
    pub flags: Flags,
    /// One pass takes one counter of each block. Without a block, it fits any pass.
    pub block: Option<u32>,
    /// How many passes it needs when it is alone.
    pub passes: u32,
    /// A bit for each family that has it.
    pub families: u32,
    /// Its value, given the work inside the query.
    pub value: fn(&[Piece]) -> f64,
}

impl Counter {
    /// One that every family can take anywhere.
    pub fn new(name: &'static str, unit: Unit, value: fn(&[Piece]) -> f64) -> Self {
        Self {
            name,
            unit,
            scope: Scope::COMMAND,
            storage: Storage::FLOAT64,
            flags: Flags::empty(),
            block: None,
            passes: 1,
            families: u32::MAX,
            value,
        }
    }

    /// A narrow value leaves rubbish in the rest of its union.
    fn encode(&self, value: f64) -> u64 {
        let narrow = |[a, b, c, d]: [u8; 4]| [a, b, c, d, 0xAB, 0xAB, 0xAB, 0xAB];
        u64::from_ne_bytes(match self.storage {
            Storage::INT32 => narrow((value as i32).to_ne_bytes()),
            Storage::UINT32 => narrow((value as u32).to_ne_bytes()),
            Storage::FLOAT32 => narrow((value as f32).to_ne_bytes()),
            Storage::INT64 => (value as i64).to_ne_bytes(),
            Storage::UINT64 => (value as u64).to_ne_bytes(),
            _ => value.to_ne_bytes(),
        })
    }
}

impl Gpu {
    /// Adds the extension, with these counters.
    pub fn performance_counters(mut self, counters: Vec<Counter>) -> Self {
        self.performance_counters = counters;
        self.with(ash::khr::performance_query::NAME)
    }

    fn counters_of(&self, family: u32) -> Outcome<Vec<&Counter>> {
        known(self.families.get(family as usize), "queue family (03236)")?;
        let all = self.performance_counters.iter();
        Ok(all.filter(|c| c.families >> family & 1 == 1).collect())
    }

    /// # Safety
    ///
    /// The pointers of `info` must be valid.
    unsafe fn chosen(&self, info: &vk::QueryPoolPerformanceCreateInfoKHR) -> Outcome<Vec<Counter>> {
        let all = self.counters_of(info.queue_family_index)?;
        rule!(info.counter_index_count > 0, "no counter is chosen");
        // SAFETY: the caller vouches for the array.
        let indices = unsafe { array(info.p_counter_indices, info.counter_index_count) };
        let find = |&index| known(all.get(index as usize), "counter (03321)");
        indices.iter().map(|i| Ok((*find(i)?).clone())).collect()
    }
}

fn passes(counters: &[Counter]) -> u32 {
    let rivals = |own: &Counter| {
        let alike = |other: &&Counter| own.block.is_some() && other.block == own.block;
        (counters.iter().filter(alike).count() as u32).max(own.passes)
    };
    counters.iter().map(rivals).max().unwrap_or(0)
}

pub struct Pool {
    pub family: u32,
    pub counters: Vec<Counter>,
    /// The work that each query has enclosed.
    enclosed: Vec<Vec<Piece>>,
}

impl Pool {
    /// # Safety
    ///
    /// The pointers of `info` must be valid.
    pub unsafe fn new(device: &Device, gpu: &Gpu, info: &vk::QueryPoolCreateInfo) -> Outcome<Self> {
        let enabled = device.enabled.features.performance_queries;
        rule!(enabled, "performanceCounterQueryPools is off (03237)");
        // SAFETY: the caller vouches for the chain.
        let chain = unsafe { Chain::new(info.p_next)? };
        let set: &vk::QueryPoolPerformanceCreateInfoKHR =
            known(chain.get(), "list of counters (03222)")?;
        Ok(Self {
            family: set.queue_family_index,
            // SAFETY: as above.
            counters: unsafe { gpu.chosen(set)? },
            enclosed: vec![Vec::new(); info.query_count as usize],
        })
    }

    pub fn has_scope(&self, scope: Scope) -> bool {
        self.counters.iter().any(|counter| counter.scope == scope)
    }
}

impl Device {
    /// The GPU reaches the end of a query. All its work goes to the first view.
    pub fn end_performance_query(&mut self, slots: Slots, queue: usize) -> Outcome {
        let before = self.queues[queue].batches[0].ran().iter().rev();
        let inside = before.take_while(|op| !matches!(op, Op::BeginQuery(_)));
        let mut work = Vec::from_iter(inside.filter_map(|op| match *op {
            Op::Work { tag, duration } => Some((tag, duration.as_micros() as f64)),
            _ => None,
        }));
        for query in self.queries(slots)? {
            let reset = query.content == Content::Reset;
            rule!(reset, "a query is begun without a reset (00807)");
            query.content = Content::Counted;
        }
        let pool = known(self.performance_pools.get_mut(&slots.pool), "query pool")?;
        for slot in slots.first..slots.first + slots.count {
            pool.enclosed[slot as usize] = std::mem::take(&mut work);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `data` must have room for `size` bytes.
    pub unsafe fn get_counters(
        &mut self,
        slots: Slots,
        (data, size, stride): (*mut u64, usize, u64),
        flags: vk::QueryResultFlags,
    ) -> Outcome {
        rule!(flags.is_empty(), "counters are read with {flags:?} (09440)");
        let queries = self.queries(slots)?.to_vec();
        let pool = &self.performance_pools[&slots.pool];
        rule!(passes(&pool.counters) == 1, "a pass has not run (09441)");
        let (stride, len) = (stride as usize / 8, pool.counters.len());
        let apart = slots.count == 1 || stride >= len;
        rule!(apart, "the stride is too small (04519)");
        let mut outcome = Ok(());
        for (index, query) in queries.iter().enumerate() {
            let fits = index * stride + len <= size / 8;
            rule!(fits, "dataSize is too small (00817)");
            let never = query.content == Content::NeverReset;
            rule!(!never, "a query that was never reset is read (09401)");
            if query.content != Content::Counted {
                outcome = Err(Stop::With(vk::Result::NOT_READY));
                continue;
            }
            let work = &pool.enclosed[slots.first as usize + index];
            for (word, counter) in pool.counters.iter().enumerate() {
                let union = counter.encode((counter.value)(work));
                // SAFETY: the word is aligned, and lies within the size that the caller gave.
                unsafe { data.add(index * stride + word).write(union) };
            }
        }
        outcome
    }
}

pub(super) unsafe extern "system" fn enumerate_counters(
    physical: &Handle,
    family: u32,
    count: &mut u32,
    kinds: *mut vk::PerformanceCounterKHR,
    texts: *mut vk::PerformanceCounterDescriptionKHR,
) -> vk::Result {
    let command = "vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR";
    physical.on_instance(command, |_, gpu| {
        let describe = |counter: &Counter| {
            let text = |text: &str| CString::new(text).unwrap();
            let kind = vk::PerformanceCounterKHR::default()
                .unit(counter.unit)
                .scope(counter.scope)
                .storage(counter.storage);
            let about = vk::PerformanceCounterDescriptionKHR::default()
                .flags(counter.flags)
                .name(&text(counter.name))
                .and_then(|about| about.description(&text(&format!("About {}", counter.name))));
            (kind, about.unwrap())
        };
        let all: (Vec<_>, Vec<_>) = gpu.counters_of(family)?.into_iter().map(describe).unzip();
        // SAFETY: Vulkan requires each array to be null, or to have room for `count` values.
        unsafe { enumerate(&all.0, &mut count.clone(), kinds).and(enumerate(&all.1, count, texts)) }
    })
}

pub(super) unsafe extern "system" fn get_passes(
    physical: &Handle,
    info: &vk::QueryPoolPerformanceCreateInfoKHR,
    out: &mut u32,
) {
    let command = "vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR";
    _ = physical.on_instance(command, |_, gpu| {
        // SAFETY: Vulkan requires valid pointers.
        *out = passes(&unsafe { gpu.chosen(info)? });
        Ok(())
    });
}

pub(super) extern "system" fn acquire(
    device: &Handle,
    info: &vk::AcquireProfilingLockInfoKHR,
) -> vk::Result {
    device.on_device("vkAcquireProfilingLockKHR", |device, _| {
        rule!(info.timeout != u64::MAX, "nothing bounds the wait");
        rule!(!device.profiling_lock, "the lock is held already");
        device.profiling_lock = true;
        Ok(())
    })
}

/// The GPU does not catch up first, so work counts as in flight until someone has seen it end.
pub(super) extern "system" fn release(device: &Handle) {
    _ = device.on_device("vkReleaseProfilingLockKHR", |device, _| {
        let held = std::mem::take(&mut device.profiling_lock);
        rule!(held, "the lock is not held (03235)");
        let buffers = device.command_buffers.values_mut();
        buffers.for_each(|buffer| buffer.begun_under_lock = false);
        for (&handle, buffer) in &device.command_buffers {
            // Destroying a pool makes the command buffers that use it invalid.
            let counts = |op: &Op| {
                matches!(op, Op::BeginQuery(slots) if device.query_pools.contains_key(&slots.pool))
            };
            let live = matches!(buffer.phase, Phase::Recording | Phase::Executable);
            let needed = buffer.ops.iter().any(counts) && (live || device.is_pending(handle));
            rule!(!needed, "a command buffer still needs the lock (03220)");
        }
        Ok(())
    });
}
