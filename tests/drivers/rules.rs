//! The scripted driver itself, with no profiler: it keeps time, and notices what it claims to.

use ash::vk;
use testkit::scripted::{Context, Driver, Family, Gpu, create_instance};
use tracing_vulkan::testing::Clock;

use crate::{ONCE, REUSABLE, ms};

/// Misuses a device that has one pool of 8 queries, and expects a breach that says `expected`.
#[track_caller]
fn breaks(expected: &str, misuse: impl FnOnce(&Context, &Driver, vk::QueryPool)) {
    let untimed = Family::COMPUTE.bits(0);
    let gpu = Gpu::default().families(&[Family::GRAPHICS, Family::TRANSFER, untimed]);
    let driver = Driver::new(gpu.clone());
    let mut features = vk::PhysicalDeviceVulkan12Features::default().host_query_reset(true);
    let info = vk::DeviceCreateInfo::default().push_next(&mut features);
    let context = Context::with(create_instance(&driver.entry(), gpu.version), &gpu, info).unwrap();
    let pool = create_pool(&context, 8).unwrap();
    misuse(&context, &driver, pool);
    context.wait_idle().unwrap();
    // SAFETY: the device is idle.
    unsafe { context.device.destroy_query_pool(pool, None) };
    drop(context);
    let breaches = driver.take_breaches();
    let found = matches!(&breaches[..], [only] if only.contains(expected));
    assert!(found, "expected `{expected}`, got {breaches:?}");
}

fn create_pool(context: &Context, count: u32) -> ash::prelude::VkResult<vk::QueryPool> {
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::TIMESTAMP)
        .query_count(count);
    // SAFETY: the scripted driver checks the info.
    unsafe { context.device.create_query_pool(&info, None) }
}

fn stamp(context: &Context, cmd: vk::CommandBuffer, pool: vk::QueryPool, query: u32) {
    let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
    // SAFETY: the scripted driver checks the call.
    unsafe { context.device.cmd_write_timestamp(cmd, stage, pool, query) };
}

fn host_reset(context: &Context, pool: vk::QueryPool) {
    // SAFETY: the scripted driver checks the call.
    unsafe { context.device.reset_query_pool(pool, 0, 8) };
}

fn reset(context: &Context, cmd: vk::CommandBuffer, pool: vk::QueryPool) {
    // SAFETY: the scripted driver checks the call.
    unsafe { context.device.cmd_reset_query_pool(cmd, pool, 0, 8) };
}

#[test]
fn work_takes_its_time_in_order_and_a_stalled_queue_waits() {
    let clock = Clock::skippable();
    let driver = Driver::with_clock(Gpu::default(), clock.clone());
    let context = Context::new(&driver.entry(), &Gpu::default());
    driver.stall(context.queue(0, 0));
    context.run(0, |cmd| (1..=2).for_each(|tag| cmd.work(tag, 5000)));
    clock.skip(ms(15));
    assert_eq!(driver.runs(), []);

    let resumed = clock.now();
    driver.resume(context.queue(0, 0));
    context.wait_idle().unwrap();
    assert!(clock.now() - resumed >= ms(10));
    let [first, second] = driver.runs()[..] else {
        panic!("{:?}", driver.runs())
    };
    assert_eq!((first.tag, first.end - first.start), (1, ms(5)));
    assert_eq!((second.tag, second.start), (2, first.end));
}

#[test]
fn a_wait_of_the_application_skips_the_time_that_the_work_takes() {
    let (clock, start) = (Clock::skippable(), std::time::Instant::now());
    let driver = Driver::with_clock(Gpu::default(), clock.clone());
    let context = Context::new(&driver.entry(), &Gpu::default());
    context.render(|cmd| cmd.work(1, 50_000_000));
    assert!(start.elapsed() < ms(50_000));
    assert!(clock.now() >= driver.runs()[0].end);
}

#[test]
fn a_query_needs_a_reset_before_each_write() {
    breaks("00830", |context, _, pool| {
        context.run(0, |cmd| stamp(context, cmd.handle, pool, 0));
    });
    breaks("00830", |context, _, pool| {
        host_reset(context, pool);
        let cmd = context.primary(0);
        cmd.record(REUSABLE, |cmd| stamp(context, cmd.handle, pool, 0));
        cmd.submit();
        context.wait_idle().unwrap();
        cmd.submit();
    });
}

#[test]
fn a_query_in_flight_is_not_reset() {
    breaks("02741", |context, _, pool| {
        host_reset(context, pool);
        context.run(0, |cmd| stamp(context, cmd.handle, pool, 0));
        host_reset(context, pool);
    });
}

#[test]
fn query_commands_have_their_places() {
    use vk::RenderingFlags as Flags;
    breaks("transfer-only", |context, _, pool| {
        context.run(1, |cmd| reset(context, cmd.handle, pool));
    });
    breaks("00829", |context, _, pool| {
        context.run(2, |cmd| stamp(context, cmd.handle, pool, 0));
    });
    breaks("inside a render pass", |context, _, pool| {
        context.run(0, |cmd| {
            cmd.pass(0, Flags::empty(), || reset(context, cmd.handle, pool));
        });
    });
    breaks("only secondary", |context, _, pool| {
        let flags = Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        context.run(0, |cmd| {
            cmd.pass(0, flags, || stamp(context, cmd.handle, pool, 0));
        });
    });
    breaks("06015", |context, _, pool| {
        let cmd = context.primary(0).record(ONCE, |cmd| {
            cmd.pass(0, Flags::SUSPENDING, || {});
            stamp(context, cmd.handle, pool, 0);
            cmd.pass(0, Flags::RESUMING, || {});
        });
        assert!(context.submit(context.queue(0, 0), &[cmd]).is_err());
    });
}

#[test]
fn each_view_takes_a_slot() {
    breaks("last query of the range", |context, _, pool| {
        context.primary(0).record(ONCE, |cmd| {
            let last = || stamp(context, cmd.handle, pool, 7);
            cmd.pass(0b101, vk::RenderingFlags::empty(), last);
        });
    });
}

#[test]
fn queries_are_read_without_waiting_and_not_by_the_application() {
    for (expected, flags) in [
        ("WAIT", vk::QueryResultFlags::WAIT),
        ("thread of the application", vk::QueryResultFlags::TYPE_64),
    ] {
        breaks(expected, |context, _, pool| {
            let device = &context.device;
            // SAFETY: the scripted driver checks the call.
            let result = unsafe { device.get_query_pool_results(pool, 0, &mut [0_u64], flags) };
            assert!(result.is_err());
        });
    }
}

#[test]
fn pools_are_small_and_nothing_is_left_behind() {
    breaks("4097", |context, _, _| {
        assert!(create_pool(context, 4097).is_err());
    });
    breaks("1 query pools are left", |context, _, _| {
        create_pool(context, 1).unwrap();
    });
}

#[test]
fn a_feature_must_be_enabled_once_and_before_it_is_used() {
    breaks("03252", |context, _, _| {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the scripted driver checks the info.
        assert!(unsafe { context.device.create_semaphore(&info, None) }.is_err());
    });
    breaks("twice in a chain", |_, driver, _| {
        let [mut one, mut two] = [vk::PhysicalDeviceHostQueryResetFeatures::default(); 2];
        let info = vk::DeviceCreateInfo::default();
        let instance = create_instance(&driver.entry(), vk::API_VERSION_1_3);
        let info = info.push_next(&mut one).push_next(&mut two);
        assert!(Context::with(instance, &Gpu::default(), info).is_err());
    });
}

#[test]
#[should_panic = "rules were broken"]
fn a_breach_fails_the_test_that_did_not_look() {
    let driver = Driver::new(Gpu::default());
    Context::new(&driver.entry(), &Gpu::default()).run(0, |cmd| cmd.draw(0, 1));
}
