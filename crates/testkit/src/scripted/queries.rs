//! Query pools, and the host's access to them.

use std::time::Instant;

use ash::vk;

use super::device::Device;
use super::performance;
use super::state::{Handle, Ignored, Out, Outcome, Stop, known};

/// MoltenVK's limit.
const MAX_POOL_SIZE: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    NeverReset,
    Reset,
    /// A performance query that has ended.
    Counted,
    Written {
        ticks: u64,
        available_from: Option<Instant>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Query {
    pub content: Content,
    /// How many commands of unfinished batches name it.
    pub in_flight: u32,
}

impl Query {
    pub fn result(self, at: Instant) -> Outcome<Option<u64>> {
        rule!(
            self.content != Content::NeverReset,
            "a query that was never reset is read (09401)"
        );
        Ok(match self.content {
            Content::Written {
                ticks,
                available_from: Some(from),
            } if from <= at => Some(ticks),
            _ => None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Slots {
    pub pool: u64,
    pub first: u32,
    pub count: u32,
}

impl Device {
    pub fn queries(&mut self, slots: Slots) -> Outcome<&mut [Query]> {
        let pool = known(self.query_pools.get_mut(&slots.pool), "query pool")?;
        let range = slots.first as usize..slots.first as usize + slots.count as usize;
        known(pool.get_mut(range), "last query of the range")
    }
}

pub unsafe extern "system" fn create_pool(
    device: &Handle,
    info: &vk::QueryPoolCreateInfo,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    device.on_device("vkCreateQueryPool", |device, script| {
        let (kind, count) = (info.query_type, info.query_count);
        let counters = (kind == vk::QueryType::PERFORMANCE_QUERY_KHR)
            // SAFETY: Vulkan requires the pointers of a create info to be valid.
            .then(|| unsafe { performance::Pool::new(device, &script.gpu, info) })
            .transpose()?;
        let enabled = kind == vk::QueryType::TIMESTAMP || counters.is_some();
        rule!(enabled, "{kind:?} is not enabled");
        let allowed = count > 0 && (count <= MAX_POOL_SIZE || counters.is_some());
        rule!(allowed, "a pool of {count} queries");
        let has_room = device.query_pools.len() < script.gpu.max_query_pools;
        rule!(has_room, "there are too many query pools");
        let query = Query {
            content: Content::NeverReset,
            in_flight: 0,
        };
        let id = device.new_id(out);
        device.query_pools.insert(id, vec![query; count as usize]);
        device.performance_pools.extend(counters.map(|c| (id, c)));
        Ok(())
    })
}

pub extern "system" fn destroy_pool(device: &Handle, pool: u64, _: Ignored) {
    _ = device.on_device("vkDestroyQueryPool", |device, _| {
        if pool != 0 {
            let queries = known(device.query_pools.remove(&pool), "query pool")?;
            let idle = queries.iter().all(|query| query.in_flight == 0);
            rule!(idle, "a query is in flight (00793)");
        }
        Ok(())
    });
}

/// The GPU does not catch up first, so work counts as in flight until someone has seen it end.
pub extern "system" fn reset(device: &Handle, pool: u64, first: u32, count: u32) {
    _ = device.on_device("vkResetQueryPool", |device, _| {
        let enabled = device.enabled.features.host_query_reset;
        rule!(enabled, "hostQueryReset is not enabled (02665)");
        for query in device.queries(Slots { pool, first, count })? {
            rule!(query.in_flight == 0, "a query is in flight (02741)");
            query.content = Content::Reset;
        }
        Ok(())
    });
}

/// The bytes of one result. With none, the value is left as it is and only the flag is written.
pub fn encode(result: Option<u64>, flags: vk::QueryResultFlags) -> Outcome<[Option<u64>; 2]> {
    use vk::QueryResultFlags as Flags;
    rule!(flags.contains(Flags::TYPE_64), "32 bits cut a timestamp");
    rule!(!flags.contains(Flags::PARTIAL), "PARTIAL is used (09439)");
    let flag = flags.contains(Flags::WITH_AVAILABILITY);
    Ok([result, flag.then_some(result.is_some().into())])
}

#[allow(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub unsafe extern "system" fn get_results(
    device: &Handle,
    pool: u64,
    first: u32,
    count: u32,
    size: usize,
    data: *mut u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let time = &device.driver.time;
    device.on_device("vkGetQueryPoolResults", |device, script| {
        let waits = flags.contains(vk::QueryResultFlags::WAIT);
        rule!(!waits, "nothing bounds a WAIT");
        let thread = std::thread::current().id();
        let apart = !device.application_threads.contains(&thread);
        rule!(apart, "queries are read on a thread of the application");
        let aligned = data.is_aligned() && stride.is_multiple_of(8);
        rule!(aligned, "the results are not aligned (00815, 03229)");
        let now = time.now();
        device.catch_up(now, script);
        device.require_alive()?;
        if device.performance_pools.contains_key(&pool) {
            let slots = Slots { pool, first, count };
            // SAFETY: Vulkan requires room for `size` bytes.
            return unsafe { device.get_counters(slots, (data, size, stride), flags) };
        }

        let mut outcome = Ok(());
        let queries = device.queries(Slots { pool, first, count })?;
        for (index, query) in queries.iter().enumerate() {
            let result = query.result(now)?;
            if result.is_none() {
                outcome = Err(Stop::With(vk::Result::NOT_READY));
            }
            for (word, value) in encode(result, flags)?.into_iter().enumerate() {
                let Some(value) = value else { continue };
                let at = index * stride as usize / 8 + word;
                rule!(at < size / 8, "dataSize is too small (00817)");
                // SAFETY: the word is aligned, and lies within the size that the caller gave.
                unsafe { data.add(at).write(value) };
            }
        }
        outcome
    })
}
