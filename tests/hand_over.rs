//! A command buffer that changes threads. This is a process of its own, as its first threads'
//! counters start alike, which is when one thread's state is most easily taken for another's.

use testkit::scripted::{App, Gpu};
use tracing::info_span;

#[test]
fn a_span_of_the_last_thread_does_not_hold_the_commands_of_the_next() {
    let app = App::new(Gpu::default());
    app.render(|cmd| {
        let _outer = cmd.enter("outer");
        app.seen.on_thread("worker", || {
            info_span!("inner", gpu = true).in_scope(|| cmd.work(0, 1));
        });
        cmd.work(0, 100);
    });
    let frame = app.seen.frame();
    let rows = frame
        .zones()
        .map(|zone| (zone.path(), zone.work().dispatches()));
    assert_eq!(
        Vec::from_iter(rows),
        [("outer".into(), 2), ("outer/inner".into(), 1)]
    );
}
