//! A queue that the driver synchronizes, so that two threads may submit to it at once.

use std::sync::mpsc;

use testkit::scripted::{App, BEFORE_SUBMIT, Family, Gpu};

use crate::{ONCE, SCENE, ms, scene};

#[test]
fn a_submit_that_overtakes_another_does_not_turn_our_timeline_back() {
    let app = App::new(Gpu::default().families(&[Family::GRAPHICS.internally_synchronized()]));
    let [first, second] = [(); 2].map(|()| app.primary(0).record(ONCE, scene));
    let (overtake, may_overtake) = mpsc::channel();
    let (has_overtaken, overtaken) = mpsc::channel();
    BEFORE_SUBMIT.set(Some(Box::new(move || {
        overtake.send(()).unwrap();
        let _ = overtaken.recv_timeout(ms(300));
    })));
    std::thread::scope(|scope| {
        scope.spawn(move || {
            may_overtake.recv().unwrap();
            second.submit();
            let _ = has_overtaken.send(());
        });
        first.submit();
    });

    assert_eq!(app.driver.take_breaches(), [""; 0]);
    assert_eq!(app.seen.paths(), SCENE.repeat(2));
}
