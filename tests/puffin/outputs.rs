//! The file and the server.

use std::io::Read;
use std::net::{TcpListener, TcpStream};

use testkit::Capture;
use testkit::puffin::{self as read, Shown};
use testkit::rig::Rig;
use testkit::wait_until;
use tracing::info_span;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::sink::Puffin;

use crate::gpu::pass;
use crate::{alone, patient, viewed};

fn served() -> (Puffin, String) {
    let puffin = Puffin::new().serve_at("127.0.0.1:0").unwrap();
    let address = puffin.address().unwrap().to_string();
    (puffin, address)
}

fn connect(address: &str) -> puffin_http::Client {
    let client = puffin_http::Client::new(address.to_owned());
    wait_until("the connection", || client.connected());
    client
}

fn received(client: &puffin_http::Client, index: u64) -> Vec<Shown> {
    let latest = || client.frame_view().latest_frame();
    wait_until("the last frame", || {
        latest().is_some_and(|frame| frame.frame_index() == index)
    });
    read::frames(&client.frame_view())
}

fn gpu_trees(frames: &[Shown]) -> Vec<String> {
    frames.iter().map(|frame| frame.tree("GPU: ")).collect()
}

#[test]
fn a_viewer_the_file_and_the_view_get_the_same_frames() {
    let _alone = alone();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.puffin");
    let (puffin, address) = served();
    let client = connect(&address);
    let (builder, view) = viewed(puffin.file(&path).unwrap());
    let rig = Rig::with(builder);
    rig.profiler().end_frame();
    for name in ["a", "b"] {
        rig.run(&[pass(&rig, name)]);
        rig.profiler().end_frame();
    }
    rig.profiler().flush().unwrap();

    let expected = ["", "a(copy)", "b(copy)"];
    assert_eq!(gpu_trees(&received(&client, 2)), expected);
    assert_eq!(gpu_trees(&read::file(&path)), expected);
    assert_eq!(gpu_trees(&read::frames(&view.lock())), expected);
}

#[test]
fn viewers_that_join_late_get_the_names_from_before() {
    let _alone = alone();
    let (puffin, address) = served();
    let rig = Rig::with(GpuLayer::builder().puffin(puffin));
    rig.profiler().end_frame();
    rig.run(&[pass(&rig, "shadow")]);
    rig.frame();

    for _ in 0..3 {
        let client = connect(&address);
        rig.run(&[pass(&rig, "shadow")]);
        let index = rig.frame().index();
        assert_eq!(gpu_trees(&received(&client, index)), ["shadow(copy)"]);
    }
}

#[test]
fn a_viewer_that_reads_nothing_holds_up_nobody_and_gets_the_names_that_it_missed() {
    let _alone = alone();
    let (puffin, address) = served();
    let mut stalled = TcpStream::connect(&address).unwrap();
    let capture = Capture::new(patient().puffin(puffin));
    // Text that does not compress, about 50 MB in all.
    let mut state = 1u64;
    let mut noise = || {
        let words = [(); 7].map(|()| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            format!("{state:016x}")
        });
        words.concat()
    };
    let noise: Vec<_> = (0..2000).map(|_| noise()).collect();
    for index in 0..200 {
        for text in &noise {
            let _span = info_span!("noise", text = text.as_str()).entered();
        }
        capture.profiler.end_frame();
        if index % 50 == 49 {
            capture.profiler.flush().unwrap();
        }
    }
    info_span!("missed").in_scope(|| capture.frame());

    let reader = std::thread::spawn(move || {
        let mut view = puffin::FrameView::default();
        while view.scope_collection().fetch_by_name("missed").is_none() {
            stalled.read_exact(&mut [0; 2]).unwrap();
            let frame = puffin::FrameData::read_next(&mut stalled).unwrap().unwrap();
            view.add_frame(frame.into());
        }
        view.recent_frames().count()
    });
    wait_until("the stalled viewer catches up", || {
        capture.frame();
        reader.is_finished()
    });
    let count = reader.join().unwrap();
    assert!((2..200).contains(&count), "{count}");
}

#[test]
fn the_file_keeps_every_frame_and_the_last_without_a_flush() {
    let _alone = alone();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("long.puffin");
    let puffin = Puffin::new().file(&path).unwrap();
    let rig = Rig::with(GpuLayer::builder().puffin(puffin));
    for _ in 0..2000 {
        rig.profiler().end_frame();
    }
    rig.run(&[pass(&rig, "last")]);
    drop(rig);

    let frames = read::file(&path);
    assert!(frames.iter().map(|frame| frame.index).eq(0..=2000));
    assert_eq!(frames[2000].tree("GPU: "), "last(copy)");
}

#[test]
fn the_default_address_is_loopback() {
    // Another program on this machine may have the port, and the error then names the address.
    let address = match Puffin::new().serve() {
        Ok(puffin) => puffin.address().unwrap().to_string(),
        Err(error) => error.to_string(),
    };
    assert!(address.contains("127.0.0.1:8585"), "{address}");
}

#[test]
fn a_taken_port_a_bad_address_and_a_bad_directory_are_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for address in [&taken, "no port"] {
        let error = Puffin::new().serve_at(address).unwrap_err().to_string();
        assert!(
            error.contains(address) && error.contains("host:port"),
            "{error}"
        );
    }

    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().join("a.puffin");
    let error = Puffin::new().file(&path).unwrap_err().to_string();
    assert!(error.contains(path.to_str().unwrap()), "{error}");
}

#[test]
fn the_port_and_the_file_are_free_as_soon_as_the_profiler_is_gone() {
    let _alone = alone();
    let directory = tempfile::tempdir().unwrap();
    let mut address = "127.0.0.1:0".to_owned();
    for _ in 0..50 {
        let puffin = Puffin::new().serve_at(&address).unwrap();
        address = puffin.address().unwrap().to_string();
        let _viewer = TcpStream::connect(&address).unwrap();
        let puffin = puffin.file(directory.path().join("a.puffin")).unwrap();
        let (layer, profiler) = GpuLayer::builder().puffin(puffin).build();
        profiler.end_frame();
        drop((profiler, layer));
    }
    assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 1);
}
