//! What a command that does work adds to its recording. Each row of `generated::work` names one.

pub(super) use super::commands::count_multi_draw as multi_draw;
use crate::engine::log::Event;
use crate::engine::record::Recorder;

#[inline]
pub(super) fn draw(recorder: &mut Recorder, vertices: u32, instances: u32) {
    recorder.count_draw(false, vertices, instances);
}

#[inline]
pub(super) fn indexed_draw(recorder: &mut Recorder, indices: u32, instances: u32) {
    recorder.count_draw(true, indices, instances);
}

#[inline]
pub(super) fn mesh_draw(recorder: &mut Recorder, workgroups: [u32; 3]) {
    recorder.count(Event::MeshDraw(workgroups));
}

#[inline]
pub(super) fn indirect_draw(recorder: &mut Recorder) {
    recorder.count(Event::IndirectDraw);
}

#[inline]
pub(super) fn dispatch(recorder: &mut Recorder, workgroups: [u32; 3]) {
    recorder.count(Event::Dispatch(workgroups));
}

/// A direct dispatch whose arguments give no number of workgroups, such as a launch of rays.
#[inline]
pub(super) fn launch(recorder: &mut Recorder) {
    recorder.count(Event::Dispatch([0; 3]));
}

#[inline]
pub(super) fn indirect_dispatch(recorder: &mut Recorder) {
    recorder.count(Event::IndirectDispatch);
}

#[inline]
pub(super) fn copy(recorder: &mut Recorder) {
    recorder.count(Event::Copy);
}

#[inline]
pub(super) fn barrier(recorder: &mut Recorder) {
    recorder.count(Event::Barrier);
}

#[inline]
pub(super) fn pin_render_pass(recorder: &mut Recorder) {
    recorder.pin_render_pass();
}

#[inline]
pub(super) fn nothing(_: &mut Recorder) {}
