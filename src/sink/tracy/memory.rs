//! A plot of the live bytes of each memory heap.

use std::ffi::CStr;

use super::client::{Client, leak};
use crate::model::fork::Mutex;

/// The client never frees a plot's name, so all profilers share the plots, and there are only so
/// many. A device has 16 heaps at most, and usually 2.
const MAX_PLOTS: usize = 256;

struct Plot {
    heap: String,
    name: &'static CStr,
    bytes: u64,
}

static PLOTS: Mutex<Vec<Plot>> = Mutex::new(Vec::new());

pub(super) fn set(client: Client, heap: &str, bytes: u64) {
    let mut plots = PLOTS.lock();
    if plots.len() < MAX_PLOTS && plots.iter().all(|plot| plot.heap != heap) {
        let (heap, name) = (heap.to_owned(), leak(heap));
        client.format_as_memory(name);
        plots.push(Plot { heap, name, bytes });
    }
    if let Some(plot) = plots.iter_mut().find(|plot| plot.heap == heap) {
        plot.bytes = bytes;
        client.plot(plot.name, bytes as f64);
    }
}

/// Plots the values again, as a new viewer has seen none.
pub(super) fn repeat(client: Client) {
    for plot in PLOTS.lock().iter().filter(|plot| plot.bytes > 0) {
        client.plot(plot.name, plot.bytes as f64);
    }
}
