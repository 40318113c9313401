//! The report page, which studies and hitch captures share.
//!
//! A caller fills in a [`Document`](document::Document), and [`render`] embeds its JSON in one HTML
//! file with the script that draws it. Nothing here knows how the numbers were measured.

pub(crate) mod document;
mod page;

pub(crate) use page::{PAGE, render};
