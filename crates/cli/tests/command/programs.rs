//! Programs that know nothing of the profiler, under Xvfb and the validation layer.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;

use testkit::Xvfb;
use tracing_vulkan::analysis::Summary;

use crate::{COMMAND, Ended, OUT, Place, paths};

const VALIDATION: (&str, &str) = ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
const ZINK: [(&str, &str); 3] = [
    ("MESA_LOADER_DRIVER_OVERRIDE", "zink"),
    ("GALLIUM_DRIVER", "zink"),
    ("LIBGL_ALWAYS_SOFTWARE", "1"),
];

/// The ids of the validation layer's messages.
fn messages(ended: &Ended) -> BTreeSet<&str> {
    let lines = ended.out.lines().chain(ended.err.lines());
    let ids = lines.filter_map(|line| line.split_once("Validation ")?.1.split_once(": [ "));
    ids.filter_map(|(_, rest)| rest.split(' ').next()).collect()
}

/// Runs it alone and under the command. Returns both endings, and the results.
fn profile(program: &str, args: &str, variables: &[(&str, &str)]) -> ([Ended; 2], Summary) {
    let (place, (_server, display)) = (Place::new(), Xvfb::start());
    let mut profiled = place.command("run --warm-up 1 --");
    profiled.arg(program);
    let [alone, profiled] = [place.program(program), profiled].map(|mut command| {
        command
            .args(args.split(' '))
            .envs(variables.iter().copied());
        place
            .run(command.envs([VALIDATION, ("DISPLAY", &display)]))
            .exits(0)
    });
    assert!(
        messages(&profiled).is_subset(&messages(&alone)),
        "{profiled:?}"
    );
    let profiled = profiled.never_says(" lost").never_says("not timed");
    ([alone, profiled], place.summary(OUT))
}

#[test]
fn vkcube_has_a_zone_in_each_presented_frame() {
    let ([_, ended], summary) = profile("vkcube", "--c 30", &[]);
    ended.says("a frame ends at each present");
    // The first frame was taken for a submit, and the second is the warm-up.
    assert_eq!(summary.frame_count(), 28);
    let [pass] = summary.paths() else {
        panic!("{summary}");
    };
    assert!(pass.path().contains("500×500"), "{summary}");
    assert_eq!(
        (pass.per_frame().count(), pass.work().unwrap().draws()),
        (28, 1)
    );
}

#[test]
fn glmark2_on_zink_has_zones_and_the_same_pixels() {
    let scenes = "-b build -b texture -b shading:shading=phong -b desktop:effect=blur";
    let (endings, summary) = profile("glmark2", &format!("--validate {scenes}"), &ZINK);
    let [alone, profiled] = endings.map(|ended| {
        let verdicts = ended
            .out
            .lines()
            .filter_map(|line| Some(line.split_once(" Validation: ")?.1));
        Vec::from_iter(verdicts.map(str::to_owned))
    });
    assert!(
        alone.iter().any(|line| line.ends_with("Success")),
        "{alone:?}"
    );
    assert_eq!(profiled, alone);
    assert!(
        paths(&summary).iter().any(|path| path.contains("800×600")),
        "{summary}"
    );

    let ([_, ended], summary) = profile("glmark2", "-s 64x64 -b build:nframes=30", &ZINK);
    ended.prints("zink").says("a frame ends at each present");
    assert!(
        paths(&summary).iter().any(|path| path.contains("64×64")),
        "{summary}"
    );
}

#[test]
fn a_stock_wgpu_program_has_a_zone_for_each_pass() {
    let program = Path::new(COMMAND).with_file_name("wgpu-example");
    assert!(program.exists(), "`scripts/test.sh` builds {program:?}");
    let (_, summary) = profile(program.to_str().unwrap(), "--stock --labels", &[]);
    for pass in ["particles", "lighting", "post"] {
        assert!(
            summary.find(pass).unwrap().per_span().count() >= 14,
            "{summary}"
        );
    }
}

#[test]
fn tracy_starts_only_if_it_is_asked_for() {
    let (_server, display) = Xvfb::start();
    for args in ["run", "run --tracy"] {
        let place = Place::new();
        let (port, _reserved) = testkit::reserve_port();
        let address = (Ipv4Addr::LOCALHOST, port);
        // In a build of the whole workspace, the command has a client of its own.
        let script = format!("echo $$; TRACY_PORT={port} exec vkcube");
        let mut command = place.script(&format!("{args} --table-every 1ms"), &script);
        let running = place.start(command.env("DISPLAY", &display));
        running.wait_for_text("stderr", "500×500");
        let tasks = format!(
            "/proc/{}/task",
            place.read("stdout").lines().next().unwrap()
        );
        let is_tracy = |it: std::fs::DirEntry| {
            std::fs::read_to_string(it.path().join("comm")).is_ok_and(|it| it.contains("Tracy"))
        };
        let has_tracy = || {
            Path::new(&tasks)
                .read_dir()
                .unwrap()
                .flatten()
                .any(is_tracy)
        };
        if args == "run" {
            assert!(!has_tracy());
        } else {
            testkit::wait_until("Tracy's threads", has_tracy);
            let mut socket = testkit::wait_for("Tracy", || TcpStream::connect(address).ok());
            socket.write_all(b"TracyPrf\x53\0\0\0").unwrap();
            let mut answer = [0];
            socket.read_exact(&mut answer).unwrap();
            assert_eq!(answer, [1], "the welcome");
        }
        crate::kill(running.id(), libc::SIGTERM);
        running.wait().exits(143);
    }
}

#[test]
fn a_limit_does_not_count_the_submits_before_the_first_present() {
    let (place, (_server, display)) = (Place::new(), Xvfb::start());
    let mut command = place.command("run --warm-up 0 --frames 1 vkcube");
    command.env_remove("TRACING_VULKAN");
    let ended = place.run(command.env("DISPLAY", display)).exits(0);
    ended
        .says("1 frame on ")
        .says("a frame ends at each present");
}
