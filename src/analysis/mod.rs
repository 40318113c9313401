//! Answers from frames, with no viewer.
//!
//! [`Table`] prints one frame as a tree.

mod table;
mod text;

pub use table::{Order, Table};
