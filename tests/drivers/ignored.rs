//! Pointers that Vulkan ignores, and null pointers that drivers forgive. Reading one crashes.

use std::ptr::{dangling, null};

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Part, ShaderStageFlags as Stage};
use testkit::scripted::newer::PipelineBinaries;
use testkit::scripted::{App, Gpu};
use tracing_vulkan::GpuLayer;

use crate::{ONCE, SCENE, scene};

type Pipeline<'a> = vk::GraphicsPipelineCreateInfo<'a>;

fn create(app: &App, info: Pipeline) -> vk::Pipeline {
    // SAFETY: the scripted driver reads nothing of the info.
    let made = unsafe {
        app.device
            .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
    };
    made.unwrap()[0]
}

fn stage<'a>(stage: Stage) -> vk::PipelineShaderStageCreateInfo<'a> {
    vk::PipelineShaderStageCreateInfo::default()
        .stage(stage)
        .name(c"main")
}

#[track_caller]
fn assert_unharmed(app: &App) {
    app.render(scene);
    assert_eq!(app.seen.paths(), SCENE);
    assert_eq!(app.seen.profiler.health().notices(), []);
}

#[test]
fn a_label_needs_no_name() {
    let app = App::with(
        Gpu::default(),
        GpuLayer::builder().label_zones(true),
        |_| {},
    );
    // SAFETY: it is this command's type.
    let begin: vk::PFN_vkCmdBeginDebugUtilsLabelEXT =
        unsafe { app.load(c"vkCmdBeginDebugUtilsLabelEXT") };
    app.render(|cmd| {
        let _frame = cmd.enter("frame");
        for label in [&vk::DebugUtilsLabelEXT::default(), null()] {
            // SAFETY: the scripted driver reads nothing of the label.
            unsafe { begin(cmd.handle, label) };
            cmd.zone("inside", 10);
            cmd.end_label();
        }
        cmd.zone("after", 10);
    });
    let unnamed = ["frame/", "frame//inside"];
    assert_eq!(
        app.seen.paths(),
        [&["frame"][..], &unnamed, &unnamed, &["frame/after"]].concat()
    );
}

#[test]
fn an_object_and_an_entry_point_need_no_name() {
    let app = App::new(Gpu::default());
    let stages = [vk::PipelineShaderStageCreateInfo::default()];
    let pipeline = create(&app, Pipeline::default().stages(&stages));
    let utils = ash::ext::debug_utils::Device::new(&app.instance, &app.device);
    let nameless = vk::DebugUtilsObjectNameInfoEXT::default();
    for info in [
        nameless.object_handle(pipeline),
        nameless.object_handle(app.queue(0, 0)),
    ] {
        // SAFETY: the objects exist.
        unsafe { utils.set_debug_utils_object_name(&info) }.unwrap();
    }
    assert_unharmed(&app);
}

#[test]
fn chained_code_is_ignored_beside_a_module_or_pipeline_binaries() {
    use vk::Handle;

    let app = App::new(Gpu::default());
    let mut freed = vk::ShaderModuleCreateInfo {
        p_code: dangling(),
        code_size: 64,
        ..Default::default()
    };
    let chained = stage(Stage::VERTEX).push_next(&mut freed);
    create(
        &app,
        Pipeline::default().stages(&[chained.module(vk::ShaderModule::from_raw(1))]),
    );
    let mut binaries = PipelineBinaries::new(&[1]);
    create(
        &app,
        Pipeline::default()
            .stages(&[chained])
            .push_next(&mut binaries),
    );
    assert_unharmed(&app);
}

#[test]
fn the_state_of_parts_that_a_pipeline_lacks_is_ignored() {
    let app = App::new(Gpu::default());
    let part = |flags| vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(flags);
    let wild = Pipeline {
        stage_count: 2,
        p_stages: dangling(),
        p_input_assembly_state: dangling(),
        ..Default::default()
    };
    let library = wild.flags(vk::PipelineCreateFlags::LIBRARY_KHR);
    create(
        &app,
        library.push_next(&mut part(Part::FRAGMENT_OUTPUT_INTERFACE)),
    );

    // Mesh shaders take no vertex input, whether they are the pipeline's own or a library's.
    let (mesh, mut shaders) = (
        [stage(Stage::MESH_EXT)],
        part(Part::PRE_RASTERIZATION_SHADERS),
    );
    create(&app, wild.stages(&mesh));
    let libraries = [create(&app, library.stages(&mesh).push_next(&mut shaders))];
    let linked = || vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
    create(&app, wild.push_next(&mut linked()));
    create(
        &app,
        wild.push_next(&mut linked())
            .push_next(&mut part(Part::VERTEX_INPUT_INTERFACE)),
    );
    assert_unharmed(&app);
}

#[test]
fn inheritance_info_is_ignored_in_a_primary_and_may_be_null_in_a_secondary() {
    let app = App::new(Gpu::default());
    let begin = |cmd, p_inheritance_info| {
        let info = vk::CommandBufferBeginInfo {
            p_inheritance_info,
            ..Default::default()
        };
        // SAFETY: the scripted driver reads inheritance info only for a pass.
        unsafe { app.device.begin_command_buffer(cmd, &info.flags(ONCE)) }.unwrap();
    };
    let (primary, secondary) = (app.primary(0), app.secondary(0));
    begin(secondary.handle, null());
    scene(secondary);
    secondary.end();
    begin(primary.handle, dangling());
    primary.execute(secondary);
    primary.end();
    primary.submit();
    app.wait_idle().unwrap();
    assert_eq!(app.seen.paths(), SCENE);
}
