//! A viewer that stops reading, and a port that is taken.

use std::net::{Ipv4Addr, TcpListener};

use testkit::Capture;
use testkit::tracy::alone_at;
use tracing_vulkan::NoticeKind;

use crate::tracy;

fn notices(app: &Capture) -> Vec<String> {
    app.notices(NoticeKind::Sink)
}

#[test]
fn a_chosen_port_that_is_taken_gets_a_notice() {
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    alone_at(taken.local_addr().unwrap().port(), false, || {
        let app = Capture::new(tracy());
        let port = std::env::var("TRACY_PORT").unwrap();
        let warning = app.wait_for_warning(&format!("cannot listen on port {port}"));
        assert_eq!(notices(&app), [warning]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_client_that_has_moved_on_from_the_default_port_says_where_to() {
    // Usually this process's client has that port, and the child inherits its socket.
    let is_parent = std::env::var_os("TRACY_PORT").is_none();
    let _taken = is_parent.then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 8086)));
    alone_at(0, false, || {
        let app = Capture::new(tracy());
        let warning = app.wait_for_warning("port 8086 is taken");
        let sockets = testkit::tracy::sockets();
        let is_named = |port| warning.contains(&format!("listens on {port};"));
        assert!(sockets.iter().any(|s| is_named(s.port())), "{warning}");
    });
}

#[cfg(feature = "tracy")]
mod on_demand {
    use testkit::rig::Rig;
    use testkit::tracy::{Viewer, outline};
    use tracing_vulkan::LossReason;

    use super::*;
    use crate::{alone, frame_of};

    /// Whether the client's connection to its viewer takes no more bytes.
    #[cfg(target_os = "linux")]
    fn is_connection_full() -> bool {
        use std::os::fd::FromRawFd;

        let port: u16 = std::env::var("TRACY_PORT").unwrap().parse().unwrap();
        let files = std::fs::read_dir("/dev/fd").unwrap().flatten();
        let mut fds = files.filter_map(|file| file.file_name().to_str()?.parse().ok());
        fds.any(|fd| {
            // SAFETY: it is never closed, and asking its address fails if it is not a socket.
            let socket =
                std::mem::ManuallyDrop::new(unsafe { std::net::TcpStream::from_raw_fd(fd) });
            let is_clients = socket.local_addr().is_ok_and(|own| own.port() == port);
            let mut asked = libc::pollfd {
                fd,
                events: libc::POLLOUT,
                revents: 0,
            };
            // SAFETY: this is one valid `pollfd`.
            is_clients && socket.peer_addr().is_ok() && unsafe { libc::poll(&mut asked, 1, 0) } == 0
        })
    }

    /// Text that compresses well would take long to fill the socket.
    #[cfg(target_os = "linux")]
    fn noise() -> [String; 5] {
        use std::hash::{BuildHasher, RandomState};

        [(); 5].map(|()| {
            let random = RandomState::new();
            String::from_iter((0..3750).map(|n| format!("{:016x}", random.hash_one(n))))
        })
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_stalled_viewer_is_dropped_with_no_frame_and_no_text_of_the_profilers() {
        alone(|| {
            let _stalled = Viewer::connect();
            let (app, client) = (Capture::new(tracy()), tracy_client::Client::start());
            let noise = noise();
            testkit::wait_until("the disconnect", || {
                if !is_connection_full() {
                    noise.iter().for_each(|text| client.message(text, 0));
                }
                !tracy_client::Client::is_connected()
            });
            app.wait_for_warning("was disconnected");
        });
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_stalled_viewer_costs_bounded_memory_and_is_dropped_and_the_next_one_is_served() {
        use crate::resident_kib;

        alone(|| {
            let stalled = Viewer::connect();
            let rig = Rig::with(tracy());
            frame_of(&rig, "first");
            let noise = noise();
            let mut texts = noise.iter().cycle();
            let send_text = |text: &str| {
                tracing::info_span!("wordy", text).in_scope(|| tracing::info!(text));
            };
            let mut send = || send_text(texts.next().unwrap());
            // The bound holds from then on, and the client's thread may be slow to get there.
            testkit::wait_until("the connection is full", || {
                send();
                is_connection_full()
            });
            let before = resident_kib();
            (0..1000).for_each(|_| send());
            frame_of(&rig, "missed");
            assert_eq!(rig.capture.losses(), [(LossReason::SinkBehind, 1)]);
            // These often find that another thread is looking at the socket.
            std::thread::scope(|scope| {
                for text in &noise {
                    scope.spawn(
                        rig.capture
                            .carry(|| (0..4000).for_each(|_| send_text(text))),
                    );
                }
            });
            let growth = resident_kib().saturating_sub(before);
            assert!(growth < 256 << 10, "grew by {growth} KiB");

            testkit::wait_until("the disconnect", || !tracy_client::Client::is_connected());
            rig.capture.wait_for_warning("was disconnected");
            assert_eq!(notices(&rig.capture).len(), 2, "none is about the port");
            drop(stalled);

            let mut next = Viewer::connect();
            frame_of(&rig, "served");
            let capture = next.catch_up();
            assert_eq!(outline(capture.gpu_zones()), ["served"]);
            for part in ["was disconnected", "too far behind: 1", "Events left out"] {
                let messages = &capture.messages;
                assert!(
                    messages.iter().any(|it| it.text.contains(part)),
                    "{messages:?}"
                );
            }
        });
    }

    #[test]
    fn a_stalled_viewer_does_not_hold_up_the_exit_for_ever() {
        alone(|| {
            // SAFETY: this only ends a process that hangs.
            unsafe { libc::alarm(testkit::PATIENCE.as_secs() as u32) };
            std::mem::forget(Viewer::connect());
            frame_of(&Rig::with(tracy()), "last");
        });
    }
}
