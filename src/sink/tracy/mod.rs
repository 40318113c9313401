//! Tracy.
