//! Pure functions over frames.
