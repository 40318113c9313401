//! Patterns for zone paths.

/// Whether `path` fits `pattern`, in which `*` stands for any text without a `/` and `**` for any
/// text. A pattern that ends in `/**` also fits what stands before that.
pub(super) fn matches(pattern: &str, path: &str) -> bool {
    fits(pattern.as_bytes(), path.as_bytes())
        || pattern
            .strip_suffix("/**")
            .is_some_and(|own| matches(own, path))
}

fn fits(mut pattern: &[u8], path: &[u8]) -> bool {
    // Whether the pattern so far can take the path's first 0, 1, 2… bytes.
    let mut reached = vec![false; path.len() + 1];
    reached[0] = true;
    loop {
        pattern = match pattern {
            [] => return reached[path.len()],
            [b'*', rest @ ..] => {
                let deep = rest.strip_prefix(b"*");
                for (index, &byte) in path.iter().enumerate() {
                    reached[index + 1] |= reached[index] && (deep.is_some() || byte != b'/');
                }
                deep.unwrap_or(rest)
            }
            [wanted, rest @ ..] => {
                for (index, byte) in path.iter().enumerate().rev() {
                    reached[index + 1] = reached[index] && byte == wanted;
                }
                reached[0] = false;
                rest
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn one_star_stays_within_a_name_and_two_cross_names() {
        assert!(matches("frame/*", "frame/shadow"));
        assert!(!matches("frame/*", "frame/shadow/cascade"));
        assert!(matches("**/cas*", "frame/shadow/cascade"));
        assert!(matches("frame/shadow/**", "frame/shadow"));
        assert!(!matches("frame/shadow/**", "frame/shadows"));
        assert!(!matches("shadow", "frame/shadow"));
    }
}
