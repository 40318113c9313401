//! Hitch capture.
