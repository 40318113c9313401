//! The scripted driver itself, with no profiler: it notices a breach of each rule.

use ash::khr::performance_query;
use ash::prelude::VkResult;
use ash::vk::{self, QueryResultFlags as Read, RenderingFlags};
use testkit::scripted::performance::Scope;
use testkit::scripted::{Context, Driver, Family, create_instance};

use crate::*;

pub fn create_pool(context: &Context, family: u32, counters: &[u32]) -> VkResult<vk::QueryPool> {
    let mut set = vk::QueryPoolPerformanceCreateInfoKHR::default()
        .queue_family_index(family)
        .counter_indices(counters);
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::PERFORMANCE_QUERY_KHR)
        .query_count(2)
        .push_next(&mut set);
    // SAFETY: the scripted driver checks the info.
    unsafe { context.device.create_query_pool(&info, None) }
}

const BY_COMMAND: &[u32] = &[0];
const TWO_PASSES: &[u32] = &[0, 1];
const BY_PASS: &[u32] = &[2];
const BY_BUFFER: &[u32] = &[3];
const TWO_COUNTERS: &[u32] = &[0, 2];

fn gpu() -> Gpu {
    let scoped = |name, scope| Counter {
        scope,
        ..counter(name)
    };
    let gpu = Gpu::default().families(&[Family::GRAPHICS, Family::COMPUTE]);
    gpu.performance_counters(vec![
        crowded("one"),
        crowded("two"),
        scoped("by pass", Scope::RENDER_PASS),
        scoped("by buffer", Scope::COMMAND_BUFFER),
    ])
}

/// A device that holds the lock, a reset pool, and a primary that is recording.
struct Bench<'a> {
    context: &'a Context,
    extension: performance_query::Device,
    pool: vk::QueryPool,
    cmd: Commands<'a>,
}

impl Bench<'_> {
    fn acquire(&self, timeout: u64) {
        let info = vk::AcquireProfilingLockInfoKHR::default().timeout(timeout);
        // SAFETY: the scripted driver checks the call.
        _ = unsafe { self.extension.acquire_profiling_lock(&info) };
    }

    fn release(&self) {
        // SAFETY: the scripted driver checks the call.
        unsafe { self.extension.release_profiling_lock() };
    }

    fn begin_in(&self, cmd: Commands, pool: vk::QueryPool, query: u32) {
        let device = &self.context.device;
        // SAFETY: the scripted driver checks the call.
        unsafe { device.cmd_begin_query(cmd.handle, pool, query, Default::default()) };
    }

    fn end_in(&self, cmd: Commands, pool: vk::QueryPool) {
        // SAFETY: the scripted driver checks the call.
        unsafe { self.context.device.cmd_end_query(cmd.handle, pool, 0) };
    }

    fn begin(&self) {
        self.begin_in(self.cmd, self.pool, 0);
    }

    fn end(&self) {
        self.end_in(self.cmd, self.pool);
    }

    fn count(&self) {
        self.begin();
        self.cmd.work(1, 100);
        self.end();
    }

    fn in_pass(&self, inside: impl FnOnce()) {
        self.cmd.pass(0, RenderingFlags::empty(), inside);
    }

    fn close(&self) {
        // SAFETY: the scripted driver checks the call.
        _ = unsafe { self.context.device.end_command_buffer(self.cmd.handle) };
    }

    /// Reads both queries, at `offset` bytes into a buffer with room for them.
    fn read(&self, offset: usize, stride: u64, flags: Read) {
        let (device, pool) = (&self.context.device, self.pool);
        let read = || {
            let mut words = [0_u64; 8];
            // SAFETY: there is room for 32 bytes at the offset, and the driver checks the rest.
            _ = unsafe {
                let data = words.as_mut_ptr().byte_add(offset).cast();
                let get = device.fp_v1_0().get_query_pool_results;
                get(device.handle(), pool, 0, 2, 32, data, stride, flags)
            };
        };
        std::thread::scope(|threads| drop(threads.spawn(read)));
    }
}

/// Expects the first breach to name `rule`. The lock is never released, which is the last.
#[track_caller]
fn breaks(rule: &str, counters: &[u32], misuse: impl FnOnce(&Bench)) {
    let driver = Driver::new(gpu());
    let mut reset = vk::PhysicalDeviceVulkan12Features::default().host_query_reset(true);
    let mut counting = vk::PhysicalDevicePerformanceQueryFeaturesKHR::default()
        .performance_counter_query_pools(true);
    let extensions = [performance_query::NAME.as_ptr()];
    let info = vk::DeviceCreateInfo::default()
        .enabled_extension_names(&extensions)
        .push_next(&mut reset)
        .push_next(&mut counting);
    let instance = create_instance(&driver.entry(), gpu().version);
    let context = Context::with(instance, &gpu(), info).unwrap();
    let bench = Bench {
        context: &context,
        extension: performance_query::Device::new(&context.instance, &context.device),
        pool: create_pool(&context, 0, counters).unwrap(),
        cmd: context.primary(0),
    };
    // SAFETY: the pool has two queries.
    unsafe { context.device.reset_query_pool(bench.pool, 0, 2) };
    bench.acquire(0);
    bench.cmd.begin(REUSABLE);
    misuse(&bench);
    drop(context);
    let breaches = driver.take_breaches();
    assert!(breaches[0].contains(rule), "no {rule} in {breaches:?}");
}

#[test]
fn pools_need_the_feature_a_family_and_its_counters() {
    let driver = Driver::new(gpu());
    let context = Context::new(&driver.entry(), &gpu());
    assert!(create_pool(&context, 0, BY_COMMAND).is_err());
    assert!(driver.take_breaches()[0].contains("03237"));
    breaks("03236", BY_COMMAND, |b| _ = create_pool(b.context, 2, &[0]));
    breaks("03321", BY_COMMAND, |b| _ = create_pool(b.context, 0, &[4]));
    breaks("07289", BY_COMMAND, |b| {
        let compute = b.context.primary(1);
        compute.begin(ONCE);
        b.begin_in(compute, b.pool, 0);
    });
}

#[test]
fn the_lock_is_held_from_before_the_begin_until_the_buffer_is_done() {
    breaks("03223", BY_COMMAND, |b| {
        b.release();
        b.acquire(0);
        b.begin();
    });
    breaks("03220", BY_COMMAND, |b| {
        b.count();
        b.release();
    });
    breaks("03220", BY_COMMAND, |b| {
        b.count();
        b.close();
        b.release();
    });
    breaks("03220", BY_COMMAND, |b| {
        let pending = b.context.primary(0).record(ONCE, |cmd| {
            b.begin_in(cmd, b.pool, 0);
            b.end_in(cmd, b.pool);
        });
        pending.submit();
        b.release();
    });
    breaks("03235", BY_COMMAND, |b| (0..2).for_each(|_| b.release()));
    breaks("held already", BY_COMMAND, |b| b.acquire(0));
    breaks("nothing bounds", BY_COMMAND, |b| b.acquire(u64::MAX));
    breaks("still held", BY_COMMAND, |b| b.count());
}

#[test]
fn a_render_pass_counter_stays_outside_passes() {
    breaks("03225", BY_PASS, |b| b.in_pass(|| b.begin()));
    breaks("03228", BY_PASS, |b| {
        b.begin();
        b.in_pass(|| b.end());
    });
}

#[test]
fn a_command_buffer_counter_has_no_valid_place_beside_a_secondary() {
    let call = |b: &Bench| b.cmd.execute(b.context.secondary(0).record(ONCE, |_| {}));
    breaks("03224", BY_BUFFER, |b| {
        call(b);
        b.begin();
    });
    breaks("07594", BY_BUFFER, |b| {
        b.begin();
        call(b);
    });
    breaks("03227", BY_BUFFER, |b| {
        b.count();
        call(b);
    });
}

#[test]
fn queries_neither_nest_nor_cross_a_boundary() {
    breaks("01922", BY_COMMAND, |b| {
        b.begin();
        b.begin_in(b.cmd, b.pool, 1);
    });
    breaks("01923", BY_COMMAND, |b| b.end());
    breaks("06999", BY_COMMAND, |b| b.in_pass(|| b.begin()));
    breaks("07007", BY_COMMAND, |b| {
        b.begin();
        b.in_pass(|| b.end());
    });
    breaks("00061", BY_COMMAND, |b| {
        b.begin();
        b.close();
    });
}

#[test]
fn a_primary_and_its_secondaries_use_one_pool() {
    breaks("03226", BY_COMMAND, |b| {
        let other = create_pool(b.context, 0, BY_COMMAND).unwrap();
        b.count();
        b.cmd.execute(b.context.secondary(0).record(ONCE, |cmd| {
            b.begin_in(cmd, other, 0);
            b.end_in(cmd, other);
        }));
        b.close();
    });
}

#[test]
fn a_query_is_reset_between_runs_but_not_by_its_own_buffer() {
    breaks("02862", BY_COMMAND, |b| {
        let device = &b.context.device;
        // SAFETY: the scripted driver checks the call.
        unsafe { device.cmd_reset_query_pool(b.cmd.handle, b.pool, 0, 2) };
        b.count();
        b.close();
    });
    breaks("00807", BY_COMMAND, |b| {
        (0..2).for_each(|_| b.count());
        b.close();
        b.cmd.submit();
    });
}

#[test]
fn results_are_plain_unions_of_all_passes() {
    let status = Read::WITH_STATUS_KHR;
    for flags in [
        Read::TYPE_64,
        Read::WITH_AVAILABILITY,
        Read::PARTIAL,
        status,
    ] {
        breaks("09440", BY_COMMAND, |b| b.read(0, 8, flags));
    }
    breaks("09441", TWO_PASSES, |b| b.read(0, 16, Read::empty()));
    breaks("03229", BY_COMMAND, |b| b.read(4, 8, Read::empty()));
    breaks("04519", TWO_COUNTERS, |b| b.read(0, 8, Read::empty()));
    breaks("03232", BY_COMMAND, |b| {
        let (device, none) = (&b.context.device, vk::Buffer::null());
        let (cmd, flags) = (b.cmd.handle, Read::empty());
        // SAFETY: the scripted driver checks the call.
        unsafe { device.cmd_copy_query_pool_results(cmd, b.pool, 0, 1, none, 0, 8, flags) };
    });
}
