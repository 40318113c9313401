//! Which spans count as `gpu = true` without saying so.

use crate::engine::options::Options;
use crate::model::Callsite;

/// Whether any may.
pub(super) fn may_imply_gpu(options: &Options) -> bool {
    options.all_spans || !options.zone_spans.is_empty()
}

/// Whether a span with no `gpu` value makes zones. See `Builder::zone_spans`.
#[inline]
pub(super) fn implies_gpu(options: &Options, callsite: Callsite) -> bool {
    let Some(first) = options.zone_spans.first() else {
        return options.all_spans;
    };
    let verdict = |pattern: &String| {
        let name = pattern.strip_prefix('-').unwrap_or(pattern);
        let below = callsite.target().strip_prefix(name);
        let fits = callsite.name() == name
            || below.is_some_and(|rest| rest.is_empty() || rest.starts_with("::"));
        fits.then_some(name.len() == pattern.len())
    };
    let last = options.zone_spans.iter().rev().find_map(verdict);
    last.unwrap_or(first.starts_with('-'))
}
