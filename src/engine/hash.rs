//! The hash of the engine's small lock-free tables.

/// Spreads a handle or an address over the high bits of the result. No two keys give one result.
#[inline]
pub(crate) fn spread(key: u64) -> u64 {
    // 2⁶⁴ divided by the golden ratio. It is odd, which makes the multiplication reversible.
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
