//! The application runs as it would unprofiled.

use std::ffi::c_void;

use crate::prelude::*;

fn scene(gpu: &Gpu) -> (Vec<u32>, Vec<u32>) {
    let (canvas, spinner) = (gpu.canvas(CanvasConfig::legacy(1)), gpu.spinner());
    gpu.run(&[gpu.record(|cmd| {
        // State is bound before the span, and must still hold after its timestamp.
        spinner.compute.bind(cmd, [50, 0, 0, 0]);
        // SAFETY: the command buffer is recording, with a pipeline bound.
        info_span!("dispatch", gpu = true)
            .in_scope(|| unsafe { gpu.device.cmd_dispatch(cmd, 1, 1, 1) });
        canvas.pass(cmd, || {
            info_span!("draw", gpu = true).in_scope(|| canvas.draw(cmd));
        });
    })]);
    (canvas.pixels(), gpu.read(spinner.output))
}

#[test]
fn pixels_and_buffers_are_those_of_an_unprofiled_run() {
    let unprofiled = scene(&Gpu::new(load(), &Config::default()));
    let rig = rig();
    assert_eq!(scene(&rig), unprofiled);
    assert_eq!(rig.tree(), "dispatch,draw");
}

#[test]
fn its_own_timestamps_and_statistics_keep_working() {
    let rig = rig_on(&Config {
        statistics: true,
        ..Config::default()
    });
    let (canvas, device) = (rig.canvas(CanvasConfig::legacy(1)), &rig.device);
    let pool = |info: vk::QueryPoolCreateInfo<'_>| {
        // SAFETY: the feature for statistics is on.
        rig.own(
            unsafe { device.create_query_pool(&info, None) },
            ash::Device::destroy_query_pool,
        )
    };
    let info = vk::QueryPoolCreateInfo::default().query_count(2);
    let times = pool(info.query_type(vk::QueryType::TIMESTAMP));
    let statistics = pool(
        info.query_type(vk::QueryType::PIPELINE_STATISTICS)
            .pipeline_statistics(vk::QueryPipelineStatisticFlags::INPUT_ASSEMBLY_VERTICES),
    );
    let (mut ticks, mut vertices) = ([0_u64; 2], [0_u64]);
    let (bottom, wide) = (
        vk::PipelineStageFlags::BOTTOM_OF_PIPE,
        vk::QueryResultFlags::TYPE_64,
    );
    // SAFETY: each query is reset, written once, and read after the fence.
    unsafe {
        rig.run(&[rig.record(|cmd| {
            device.cmd_reset_query_pool(cmd, times, 0, 2);
            device.cmd_reset_query_pool(cmd, statistics, 0, 2);
            device.cmd_write_timestamp(cmd, bottom, times, 0);
            device.cmd_begin_query(cmd, statistics, 0, Default::default());
            info_span!("pass", gpu = true).in_scope(|| {
                canvas.pass(cmd, || {
                    info_span!("draw", gpu = true).in_scope(|| canvas.draw_in(cmd, 0, 6, 1));
                });
            });
            device.cmd_end_query(cmd, statistics, 0);
            leaf(&rig, cmd, "after");
            rig.work(cmd);
            device.cmd_write_timestamp(cmd, bottom, times, 1);
        })]);
        device
            .get_query_pool_results(times, 0, &mut ticks, wide)
            .unwrap();
        device
            .get_query_pool_results(statistics, 0, &mut vertices, wide)
            .unwrap();
    }
    let frame = rig.frame();
    assert_eq!(tree(&frame), "pass(draw),after");
    assert_eq!(vertices, [6]);
    let nanos = (ticks[1] - ticks[0]) as f64 * f64::from(rig.properties.limits.timestamp_period);
    assert!(zone(&frame, "after").duration().as_nanos() as f64 <= nanos * 1.01);
}

unsafe extern "system" fn log_through_tracing(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    _: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    cmd: *mut c_void,
) -> vk::Bool32 {
    let _named = info_span!("callback", gpu = cmd as u64).entered();
    let _thread = info_span!("callback", gpu = true).entered();
    tracing::error!("the validation layer spoke");
    vk::FALSE
}

#[test]
fn a_validation_callback_may_log_through_tracing_from_inside_a_watched_command() {
    let rig = rig();
    let (buffer, cmd) = (rig.buffer(4), rig.begun());
    let utils = ash::ext::debug_utils::Instance::new(&rig.entry, &rig.instance);
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(log_through_tracing))
        .user_data(cmd.as_raw() as *mut c_void);
    // SAFETY: two fills with no barrier are a hazard for the layer to report, and harm nothing.
    unsafe {
        let messenger = utils.create_debug_utils_messenger(&info, None).unwrap();
        for name in ["first", "second"] {
            let _fill = info_span!("fill", gpu = true, gpu.name = name).entered();
            rig.device.cmd_fill_buffer(cmd, buffer.handle, 0, 4, 7);
        }
        utils.destroy_debug_utils_messenger(messenger, None);
    }
    leaf(&rig, cmd, "after");
    rig.end(cmd);
    rig.run(&[cmd]);
    assert_eq!(rig.tree(), "first,second,after");

    let messages = rig.take_messages();
    assert!(
        messages
            .iter()
            .all(|message| message.contains("vkCmdFillBuffer"))
    );
    let logged = rig
        .capture
        .warnings()
        .iter()
        .any(|text| text.contains("layer spoke"));
    assert_eq!(logged, rig.is_validated());
}

#[test]
fn work_recorded_past_the_watched_entry_is_timed_inside_unwatched() {
    let rig = rig();
    // SAFETY: the handles are alive, and this is the loader that made them.
    let library = unsafe {
        let instance = ash::Instance::load(load().static_fn(), rig.instance.handle());
        ash::Device::load(instance.fp_v1_0(), rig.device.handle())
    };
    let buffer = rig.buffer(8);
    // SAFETY: this thread is recording the command buffer, outside a render pass.
    rig.run(&[rig.record(|cmd| unsafe {
        let fill = |word: u64| library.cmd_fill_buffer(cmd, buffer.handle, 4 * word, 4, 9);
        info_span!("invisible", gpu = true).in_scope(|| fill(0));
        info_span!("library", gpu = true).in_scope(|| tracing_vulkan::unwatched(cmd, || fill(1)));
        leaf(&rig, cmd, "after");
    })]);
    let expected = match through_layer::is_on() {
        true => "invisible,library,after",
        false => "library,after",
    };
    assert_eq!(rig.tree(), expected);
    assert_eq!(rig.read(buffer), [9, 9]);
}
