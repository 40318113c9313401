//! A headless program for the command to profile.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use testkit::rig::{self, Config, Gpu};
use testkit::wait_until;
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

    if order("raise") == Some("in-old-exit-handler") {
        raise_in_exit_handler();
    }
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
        // Freeing it just before the first label could crash an old validation layer.
        gpu.run(&[gpu.record(|cmd| gpu.work(cmd))]);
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
        (0..number("copies", 0)).for_each(|_| gpu.render(|cmd| gpu.work(cmd)));
        if let Some(profiler) = &profiler {
            profiler.end_frame();
        }
        if submit == 40 {
            if order("raise").is_some() || order("awaits").is_some() {
                wait_until_caught(libc::SIGTERM);
            }
            println!("process {} is ready", std::process::id());
        }
        if HAS_SIGNAL.load(Relaxed) && order("handler") != Some("deaf") {
            if order("handler") == Some("crash") {
                abort();
            }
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
    if let Some(status) = order("status") {
        drop(gpu);
        std::process::exit(status.parse().unwrap());
    }
    if order("abort").is_some() {
        wait_until_caught(libc::SIGABRT);
        abort();
    }
    if order("raise") == Some("at-exit") {
        let raiser = std::thread::Builder::new().name("raiser".into());
        raiser.spawn(raise).unwrap();
        // A thread blocks a signal while it handles it.
        let is_handling = |thread: fs::DirEntry| {
            let name = fs::read_to_string(thread.path().join("comm")).unwrap_or_default();
            name.trim() == "raiser" && has_signal(&thread.path(), "SigBlk:", libc::SIGTERM)
        };
        wait_until("the handler", || {
            (fs::read_dir("/proc/self/task").unwrap().flatten()).any(is_handling)
        });
        // SAFETY: the set is valid. Many programs leave signals to one thread.
        unsafe {
            let mut blocked = std::mem::zeroed();
            libc::sigaddset(&mut blocked, libc::SIGTERM);
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
            // An exit that waits for `gpu-control` takes 10 s, and gets another status.
            libc::alarm(9);
        }
        // The end of the device's own thread would start the flush earlier.
        std::thread::spawn(|| std::process::exit(0)).join().unwrap();
    }
    if order("raise") == Some("in-new-exit-handler") {
        raise_in_exit_handler();
    }
    if order("raise").is_some_and(|when| when.ends_with("exit-handler")) {
        std::process::exit(0);
    }
    if order("raise").is_some() {
        raise();
    }
    if let Some(frames) = order("vanish") {
        let is_saved = |entry: fs::DirEntry| {
            let table = fs::read_to_string(entry.path().join("summary.txt"));
            table.is_ok_and(|table| table.contains(&format!("\n{frames} frames")))
        };
        wait_until("a save", || {
            fs::read_dir("out").unwrap().flatten().any(is_saved)
        });
        // SAFETY: this has no preconditions.
        unsafe { libc::_exit(0) };
    }
    if order("masks").is_some() {
        let threads = || {
            fs::read_dir("/proc/self/task")
                .unwrap()
                .flatten()
                .map(|thread| {
                    (
                        fs::read_to_string(thread.path().join("comm")).unwrap_or_default(),
                        thread,
                    )
                })
        };
        // A thread takes its name when it first runs.
        wait_until("the resolver", || {
            threads().any(|(name, _)| name.starts_with("gpu-resolver"))
        });
        for (name, thread) in threads() {
            if name.starts_with("gpu-") {
                let blocks = has_signal(&thread.path(), "SigBlk:", libc::SIGTERM);
                println!("{} blocks: {blocks}", name.trim());
            }
        }
    }
    // SAFETY: the child only sleeps, until the test kills it.
    if order("fork").is_some() && unsafe { libc::fork() } == 0 {
        std::thread::sleep(2 * testkit::PATIENCE);
        abort();
    }
}

fn has_signal(task: &Path, set: &str, signal: i32) -> bool {
    let status = fs::read_to_string(task.join("status")).unwrap();
    let bits = status.lines().find_map(|line| line.strip_prefix(set));
    u64::from_str_radix(bits.unwrap().trim(), 16).unwrap() & 1 << (signal - 1) != 0
}

/// The profiler adds its handlers once the first frame has reached it.
fn wait_until_caught(signal: i32) {
    wait_until("a handler", || {
        has_signal("/proc/self".as_ref(), "SigCgt:", signal)
    });
}

fn raise() {
    // SAFETY: this has no preconditions.
    unsafe { libc::raise(libc::SIGTERM) };
}

fn raise_in_exit_handler() {
    extern "C" fn handler() {
        raise();
        // SAFETY: this has no preconditions.
        unsafe { libc::_exit(0) };
    }
    // SAFETY: the function lives as long as the process.
    unsafe { libc::atexit(handler) };
}

fn abort() -> ! {
    let none = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the limit is valid.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) };
    std::process::abort();
}
