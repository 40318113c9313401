//! Which commands are wrapped, with what signature, and what is said about the others.

use ash::vk;
use testkit::scripted::{App, Gpu, UNKNOWN_COMMAND};
use tracing_vulkan::NoticeKind;

use crate::{ANYWHERE, scene};

#[test]
fn a_command_that_is_newer_than_ash_gets_its_own_zone_and_time() {
    type Execute = unsafe extern "system" fn(vk::CommandBuffer, vk::Bool32, *const [u32; 2]);
    let app = App::new(Gpu::default());
    // SAFETY: this is the command's type.
    let execute: Execute = unsafe { app.load(c"vkCmdExecuteGeneratedCommandsEXT") };
    app.run(0, |cmd| {
        cmd.zone("before", 100);
        let (_span, tag) = cmd.enter_tagged("generated");
        // SAFETY: the command buffer is recording.
        unsafe { execute(cmd.handle, vk::FALSE, &[2000, tag]) };
    });

    assert_eq!(app.seen.paths(), ["before", "generated"]);
    app.assert_true_times(ANYWHERE);
    assert_eq!(app.seen.notices(NoticeKind::UnknownCommand), [""; 0]);
}

#[test]
fn a_command_with_a_result_returns_the_drivers() {
    type Mark = unsafe extern "system" fn(vk::CommandBuffer, *const u8) -> vk::Result;
    let error = vk::Result::ERROR_TOO_MANY_OBJECTS;
    for name in [
        c"vkCmdSetPerformanceMarkerINTEL",
        c"vkCmdSetPerformanceStreamMarkerINTEL",
    ] {
        let app = App::new(Gpu::default());
        // SAFETY: this is the command's type.
        let mark: Mark = unsafe { app.load(name) };
        app.driver.fail_calls(name.to_str().unwrap(), 0..2, error);
        app.run(0, |cmd| {
            // The first call starts a zone, and the others take the wrapper's fast path.
            let _span = cmd.enter("marked");
            // SAFETY: the command buffer is recording, and the scripted driver reads no info.
            let results = [(); 3].map(|()| unsafe { mark(cmd.handle, std::ptr::null()) });
            assert_eq!(results, [error, error, vk::Result::SUCCESS], "{name:?}");
        });
    }
}

#[test]
fn a_provisional_command_is_the_drivers_own_function() {
    let app = App::new(Gpu::default());
    let is_own = |name: &std::ffi::CStr| {
        let (unwatched, instance) = (app.driver.entry(), app.instance.handle());
        // SAFETY: the instance is alive, and neither function is called.
        let (own, loaded) = unsafe {
            let own = unwatched.get_instance_proc_addr(instance, name.as_ptr());
            (own.unwrap(), app.load::<unsafe extern "system" fn()>(name))
        };
        std::ptr::fn_addr_eq(own, loaded)
    };
    assert!(!is_own(c"vkCmdDispatch"));
    for name in [
        c"vkCmdInitializeGraphScratchMemoryAMDX",
        c"vkCmdDispatchGraphAMDX",
        c"vkCmdDispatchGraphIndirectAMDX",
        c"vkCmdDispatchGraphIndirectCountAMDX",
    ] {
        assert!(is_own(name), "{name:?}");
    }
}

type UnknownDraw = unsafe extern "system" fn(vk::CommandBuffer, u32, u32);

fn load_unknown(app: &App) -> UnknownDraw {
    // SAFETY: this is the command's type.
    unsafe { app.load(UNKNOWN_COMMAND) }
}

/// Every warning that has been caused so far. Call it once for each `App`.
fn all_warnings(app: &App) -> Vec<String> {
    // A background thread emits warnings in order, so none is left behind a new one.
    let _last = tracing::info_span!("last warning", gpu = 1_u64);
    let last = app.seen.wait_for_warning("last warning");
    let mut warnings = app.seen.warnings();
    warnings.retain(|warning| *warning != last);
    warnings
}

#[test]
fn an_unknown_command_warns_once_when_a_span_stays_empty() {
    let app = App::new(Gpu::default());
    for _ in 0..3 {
        let draw = load_unknown(&app);
        app.run(0, |cmd| {
            // Both spans have one callsite, which has then made a zone before it stays empty.
            for is_known in [true, false] {
                let _span = tracing::info_span!("grass", gpu = cmd.raw()).entered();
                if is_known {
                    cmd.work(0, 10);
                } else {
                    // SAFETY: the command buffer is recording.
                    unsafe { draw(cmd.handle, 10, 0) };
                }
            }
        });
    }

    let warnings = all_warnings(&app);
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    for part in ["vkCmdDrawFutureEXT", "`grass`", "unwatched"] {
        assert!(warnings[0].contains(part), "{warnings:?}");
    }
}

#[test]
fn an_unknown_command_does_not_warn_while_every_span_makes_a_zone() {
    let app = App::new(Gpu::default());
    load_unknown(&app);
    app.run(0, scene);

    assert_eq!(all_warnings(&app), [""; 0]);
    assert_eq!(app.seen.notices(NoticeKind::UnknownCommand).len(), 1);
}

#[test]
fn an_empty_span_does_not_warn_before_an_unknown_command_is_loaded() {
    let app = App::new(Gpu::default());
    app.run(0, |cmd| drop(cmd.enter("empty")));
    load_unknown(&app);

    assert_eq!(all_warnings(&app), [""; 0]);
}
