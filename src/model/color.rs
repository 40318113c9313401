//! The colour of a zone that has none of its own, and no ancestor with one.

/// Hues 15° apart in Oklch, in turn lighter and darker. None is grey, the colour of unzoned work.
#[rustfmt::skip]
const PALETTE: [u32; 24] = [
    0xd1_607f, 0xab_5b5c, 0xd3_654a, 0xa7_6239, 0xc4_7606, 0x96_6e1f, 0xa3_8906, 0x7a_7b27,
    0x77_9924, 0x53_8548, 0x25_a462, 0x1a_896c, 0x06_a093, 0x06_868c, 0x08_9bb4, 0x1b_81a8,
    0x27_91dc, 0x50_76b3, 0x72_81e1, 0x75_6aaf, 0x9f_71d0, 0x91_619c, 0xbf_65ad, 0xa3_5b7f,
];

/// A mid-tone as `0xRRGGBB`, which is the same for one name in every run and release.
pub(crate) fn color_of_name(name: &str) -> u32 {
    // FNV-1a, as the hashers of `std` and `rustc-hash` may change with the release or the platform.
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let hash = name.bytes().fold(0x811c_9dc5, step);
    // The low bits of the hash depend only on the low bits of each byte.
    PALETTE[(hash ^ (hash >> 16)) as usize % PALETTE.len()]
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// The contrast ratio of WCAG 2.
    fn contrast(lighter: u32, darker: u32) -> f64 {
        let luminance = |color: u32| {
            let [_, red, green, blue] = color.to_be_bytes().map(|channel| match channel {
                ..=10 => f64::from(channel) / 255.0 / 12.92,
                _ => ((f64::from(channel) / 255.0 + 0.055) / 1.055).powf(2.4),
            });
            0.2126 * red + 0.7152 * green + 0.0722 * blue
        };
        (luminance(lighter) + 0.05) / (luminance(darker) + 0.05)
    }

    #[test]
    fn a_name_keeps_its_colour() {
        let colors = ["shadow", "lighting", "bloom"].map(color_of_name);
        assert_eq!(colors, [0x72_81e1, 0x7a_7b27, 0xd3_654a]);
    }

    #[test]
    fn similar_names_spread_over_the_palette() {
        let colors = (0..200).map(|index| color_of_name(&format!("cascade {index}")));
        assert_eq!(colors.collect::<HashSet<_>>().len(), PALETTE.len());
    }

    #[test]
    fn each_colour_stands_out_on_light_and_dark() {
        for color in PALETTE {
            assert!(contrast(0xff_ffff, color) >= 3.0, "{color:06x}");
            assert!(contrast(color, 0x22_2222) >= 3.0, "{color:06x}");
        }
    }
}
