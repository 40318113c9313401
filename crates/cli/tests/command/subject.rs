//! A headless program for the command to profile.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use testkit::rig::{self, Config, Gpu};
use tracing::info_span;
use tracing_subscriber::prelude::*;
use tracing_vulkan::GpuLayer;

/// Words such as `submits=20`, separated by spaces.
pub const ORDERS: &str = "SUBJECT";

pub fn command_line() -> [OsString; 5] {
    let own = std::env::current_exe().unwrap().into();
    let [a, b, c, d] = ["subject::program", "--exact", "--ignored", "--nocapture"].map(Into::into);
    [own, a, b, c, d]
}

static HAS_SIGNAL: AtomicBool = AtomicBool::new(false);

extern "C" fn on_signal(_: i32) {
    HAS_SIGNAL.store(true, Relaxed);
}

#[test]
#[ignore = "the other tests run it"]
fn program() {
    let orders = std::env::var(ORDERS).unwrap_or_default();
    let order = |name| {
        let mut words = orders
            .split(' ')
            .map(|it| it.split_once('=').unwrap_or((it, "")));
        words.find(|word| word.0 == name).map(|word| word.1)
    };
    let number = |name, default: u32| order(name).map_or(default, |it| it.parse().unwrap());

    let mut entry = rig::load();
    let profiler = order("inside").map(|how| {
        let builder = match how {
            "env" => GpuLayer::builder().with_env().unwrap(),
            _ => GpuLayer::builder(),
        };
        let (layer, profiler) = builder.build();
        tracing_subscriber::registry().with(layer).init();
        // SAFETY: the `Gpu` makes every call through the watched entry.
        entry = unsafe { profiler.watch(entry.clone()) };
        profiler
    });
    let gpu = Gpu::new(entry, &Config::default());
    if order("handler").is_some() {
        // SAFETY: the handler only sets a flag.
        unsafe { libc::signal(libc::SIGTERM, on_signal as extern "C" fn(i32) as _) };
    }
    let spinner = gpu.spinner();
    let label = order("label").unwrap_or("solve");
    for _ in 0..number("uploads", 0) {
        gpu.render(|cmd| gpu.work(cmd));
    }
    for submit in 0..number("submits", u32::MAX) {
        let cmd = gpu.record(|cmd| {
            let _span = info_span!("span", gpu = true).entered();
            gpu.begin_label(cmd, label);
            for _ in 0..number("dispatches", 1) {
                spinner.spin(cmd, 1, number("rounds", 300));
            }
            gpu.end_label(cmd);
        });
        gpu.run(&[cmd]);
        gpu.free(cmd);
        if let Some(profiler) = &profiler {
            profiler.end_frame();
        }
        if submit == 40 {
            println!("process {} is ready", std::process::id());
        }
        if HAS_SIGNAL.load(Relaxed) && order("handler") != Some("deaf") {
            println!("saved the game");
            drop(gpu);
            std::process::exit(3);
        }
    }
    assert_eq!(gpu.take_messages(), [""; 0]);
    if let Some(profiler) = profiler {
        profiler.flush().unwrap();
        let has_zones = profiler.latest_frame().is_some();
        println!("own zones: {has_zones}; {}", profiler.health());
    }
    if order("abort").is_some() {
        let none = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: the limit is valid.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) };
        std::process::abort();
    }
}
