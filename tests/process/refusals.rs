//! Where it cannot work, the program hears why and runs on.

use testkit::Capture;
use tracing_vulkan::{GpuLayer, NoticeKind};

use crate::{TEMPORARY, again, alone, plain_gpu, render, role, succeed, watch_process, watching};

#[test]
fn an_error_names_the_cause_and_changes_nothing() {
    if let Some(cause) = role() {
        let (capture, before) = (
            Capture::new(GpuLayer::builder()),
            Vec::from_iter(std::env::vars_os()),
        );
        let error = watch_process(&capture).unwrap_err().to_string();
        assert!(error.contains(&cause), "{error}");
        assert_eq!(Vec::from_iter(std::env::vars_os()), before);
        return;
    }
    let temporary = tempfile::tempdir().unwrap();
    let path = temporary.path();
    let advice = format!("set `{TEMPORARY}`");
    succeed(&mut again(&advice, &path.join("absent")));
    succeed(again("NO_LAYER` is set", path).env("TRACING_VULKAN_NO_LAYER", "1"));
    #[cfg(unix)]
    {
        use std::fs::{self, Permissions};
        use std::os::unix::fs::PermissionsExt;

        let mut disabled = again("does not take its layer", path);
        succeed(disabled.env("VK_LOADER_LAYERS_DISABLE", "~implicit~"));
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
        succeed(&mut again("other users can change", path));
        fs::write(path.join("libvulkan.so.1"), "").unwrap();
        succeed(again("there is no Vulkan loader", path).env("LD_LIBRARY_PATH", path));
        fs::remove_file(path.join("libvulkan.so.1")).unwrap();
    }
    assert_eq!(path.read_dir().unwrap().count(), 0);
}

#[test]
fn an_instance_that_exists_already_is_left_alone_with_a_notice() {
    alone(|| {
        let earlier = plain_gpu();
        let capture = watching();
        earlier.render(|cmd| earlier.work(cmd));
        assert!(capture.notices(NoticeKind::NotWatched)[0].contains("exists already"));
        assert!(capture.notices(NoticeKind::NoZones)[0].starts_with("No Vulkan instance"));
        assert_eq!(render(&plain_gpu(), &capture), "pass,pass");
        assert_eq!(capture.notices(NoticeKind::NoZones), [""; 0]);
    });
}

#[test]
fn a_call_in_good_time_gives_no_warning_even_at_a_flush() {
    alone(|| {
        let capture = watching();
        capture.flushed();
        assert_eq!(capture.notices(NoticeKind::NotWatched), [""; 0]);
        assert_eq!(capture.warnings(), [""; 0]);
    });
}

#[test]
fn a_profiler_that_leaves_the_process_to_the_command_gives_only_that_warning() {
    if role().is_none() {
        let temporary = tempfile::tempdir().unwrap();
        succeed(again("", temporary.path()).env("TRACING_VULKAN_LAYER", "1"));
        return;
    }
    let capture = watching();
    tracing::info_span!("by handle", gpu = 0xdead_0000_u64).in_scope(|| ());
    tracing::info_span!("by thread", gpu = true).in_scope(|| ());
    capture.flushed();
    let warnings = capture.warnings();
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert!(warnings[0].contains("`reports`"), "{warnings:?}");
    capture.assert_no_loss();
}
