//! puffin.
