//! The manual. Start with the [`tutorial`], or with [`troubleshooting`] if you see no zones.
//!
//! These are the users' pages of the repository's `docs` folder, without their pictures. The module
//! holds no code, and exists only in this documentation.

macro_rules! pages {
    ($($page:ident: $file:literal,)*) => {$(
        #[doc = include_str!(concat!("../../docs/", $file))]
        #[doc = include_str!("links.html")]
        pub mod $page {}
    )*};
}

pages! {
    automatic_zones: "automatic-zones.md",
    benchmarks: "benchmarks.md",
    command: "command.md",
    counters: "counters.md",
    crashes: "crashes.md",
    filters: "filters.md",
    formats: "formats.md",
    frames: "frames.md",
    gates: "gates.md",
    hitches: "hitches.md",
    libraries: "libraries.md",
    limits: "limits.md",
    perfetto: "perfetto.md",
    performance: "performance.md",
    platforms: "platforms.md",
    puffin: "puffin.md",
    reports: "reports.md",
    settings: "settings.md",
    slow_frames: "slow-frames.md",
    spans: "spans.md",
    studies: "studies.md",
    tracy: "tracy.md",
    troubleshooting: "troubleshooting.md",
    tutorial: "tutorial.md",
}
