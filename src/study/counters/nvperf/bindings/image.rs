//! The byte buffers that the library reads and writes.

/// Bytes, aligned to 8 as the library asks.
#[derive(Default)]
pub(super) struct Image {
    words: Vec<u64>,
    len: usize,
}

impl Image {
    pub(super) fn new(len: usize) -> Self {
        Self {
            words: vec![0; len.div_ceil(8)],
            len,
        }
    }

    /// Calls `get` with no buffer to learn the size, and then with one of that size.
    pub(super) fn fetch<E>(get: impl Fn(*mut u8, usize) -> Result<usize, E>) -> Result<Self, E> {
        let mut image = Self::new(get(std::ptr::null_mut(), 0)?);
        get(image.as_mut_ptr(), image.len)?;
        Ok(image)
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn as_ptr(&self) -> *const u8 {
        self.words.as_ptr().cast()
    }

    pub(super) fn as_mut_ptr(&mut self) -> *mut u8 {
        self.words.as_mut_ptr().cast()
    }

    pub(super) fn to_vec(&self) -> Vec<u8> {
        let bytes = self.words.iter().flat_map(|word| word.to_ne_bytes());
        bytes.take(self.len).collect()
    }
}
