//! Finds a name in the debug instructions of SPIR-V.

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

const OP_SOURCE: u32 = 3;
const OP_NAME: u32 = 5;
const OP_STRING: u32 = 7;
const OP_DECORATE: u32 = 71;
/// The types follow all that is read here.
const OP_TYPES: std::ops::RangeInclusive<u32> = 19..=39;

/// `Block`, `BufferBlock` and `Binding`.
const OF_RESOURCES: [u32; 3] = [2, 3, 33];

/// The name of the shader's source file, or else those of its first two resources.
pub(super) fn name(code: &[u8]) -> Option<String> {
    let (words, _) = code.as_chunks::<4>();
    let word = |words: &[[u8; 4]], index: usize| words.get(index).copied().map(u32::from_ne_bytes);
    let mut rest = (words.get(HEADER_WORDS..)).filter(|_| word(words, 0) == Some(MAGIC))?;
    let instructions = std::iter::from_fn(move || {
        let first = word(rest, 0)?;
        let operands = rest.split_off(..(first >> 16) as usize)?.get(1..)?;
        Some((first & 0xffff, operands))
    });
    let instructions = Vec::from_iter(instructions.take_while(|(op, _)| !OP_TYPES.contains(op)));
    let all = |wanted: u32| {
        let found = instructions.iter().filter(move |(op, _)| *op == wanted);
        found.map(|&(_, operands)| operands)
    };
    let text = |op: u32, id: u32| {
        let operands = all(op).find(|operands| word(operands, 0) == Some(id))?;
        let text = std::ffi::CStr::from_bytes_until_nul(operands[1..].as_flattened()).ok()?;
        Some(text.to_string_lossy()).filter(|text| !text.is_empty())
    };

    let file = all(OP_SOURCE).find_map(|source| text(OP_STRING, word(source, 2)?));
    if let Some(file) = file {
        return file.rsplit(['/', '\\']).next().map(str::to_owned);
    }
    let is_resource =
        |operands: &&[_]| word(operands, 1).is_some_and(|it| OF_RESOURCES.contains(&it));
    let resources = all(OP_DECORATE).filter(is_resource).take(64);
    let names = resources.filter_map(|operands| text(OP_NAME, word(operands, 0)?));
    let names = Vec::from_iter(names.filter(|name| !name.starts_with("gl_")).take(2));
    (!names.is_empty()).then(|| format!("shader({})", names.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(instructions: &[(u32, &[u32], &str)]) -> Vec<u8> {
        let mut code = [MAGIC, 0, 0, 0, 0].map(u32::to_ne_bytes).concat();
        for &(op, numbers, text) in instructions {
            let mut operands = Vec::from_iter(numbers.iter().flat_map(|n| n.to_ne_bytes()));
            if !text.is_empty() {
                operands.extend(text.bytes().chain([0]));
                operands.resize(operands.len().next_multiple_of(4), 0);
            }
            code.extend(((operands.len() as u32 / 4 + 1) << 16 | op).to_ne_bytes());
            code.extend(operands);
        }
        code
    }

    #[test]
    fn the_file_comes_before_the_resources_and_damaged_code_has_no_name() {
        let instructions: [(u32, &[u32], &str); 9] = [
            (OP_STRING, &[1], r"C:\game\shaders/blur.comp"),
            (OP_SOURCE, &[2, 450, 1], ""),
            (OP_NAME, &[2], "gl_PerVertex"),
            (OP_NAME, &[3], "local"),
            (OP_NAME, &[4], "Particles"),
            (OP_NAME, &[5], "noise"),
            (OP_DECORATE, &[2, 2], ""),
            (OP_DECORATE, &[4, 2], ""),
            (OP_DECORATE, &[5, 33, 0], ""),
        ];
        let code = module(&instructions);
        assert_eq!(name(&code).unwrap(), "blur.comp");
        let without_file = name(&module(&instructions[1..]));
        assert_eq!(without_file.unwrap(), "shader(Particles, noise)");
        assert_eq!(name(&code[..40]), None);
        assert_eq!(name(&[&code[..20], &[0; 64]].concat()), None);
    }
}
