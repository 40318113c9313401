//! The report page, which studies, hitch captures and benchmarks share.
//!
//! A caller fills in a [`Document`](document::Document) or a [`RunDocument`](run::RunDocument), and
//! [`render`] embeds its JSON in one HTML file with the script that draws it. Nothing here knows how
//! the numbers were measured.

pub(crate) mod document;
mod page;
pub(crate) mod run;

pub(crate) use page::{PAGE, render};
