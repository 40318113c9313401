//! The page: markup, style, script and data in one file.

/// The page's file name, in the directory of a study, a hitch capture or a benchmark.
pub(crate) const PAGE: &str = "report.html";

const HEAD: &str = concat!(
    include_str!("page/head.html"),
    "<style>\n",
    include_str!("page/style.css"),
    "</style>\n",
    include_str!("page/body.html"),
    r#"<script id="data" type="application/json">"#,
);

const TAIL: &str = concat!(
    "</script>\n<script>\n'use strict';\n",
    include_str!("page/format.js"),
    include_str!("page/data.js"),
    include_str!("page/widgets.js"),
    include_str!("page/canvas.js"),
    include_str!("page/timeline.js"),
    include_str!("page/list.js"),
    include_str!("page/views.js"),
    include_str!("page/metrics.js"),
    include_str!("page/buckets.js"),
    include_str!("page/study.js"),
    include_str!("page/hitch.js"),
    include_str!("page/charts.js"),
    include_str!("page/changes.js"),
    include_str!("page/run.js"),
    include_str!("page/address.js"),
    include_str!("page/app.js"),
    include_str!("page/main.js"),
    "</script>\n",
);

/// The page for a document's JSON.
///
/// Users' text enters the page only as JSON, and the script shows it only as text nodes.
pub(crate) fn render(json: &str) -> String {
    // Only a `<` can end a script element early, and JSON has it only inside strings.
    [HEAD, &json.replace('<', r"\u003c"), TAIL].concat()
}
