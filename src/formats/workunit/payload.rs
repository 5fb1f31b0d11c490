//! A workunit's *payload*, the content of its `<data>` element: from text to bytes to samples, and back.

use num_complex::Complex32;

use crate::error::InputError;
use crate::formats::xml;

const CLOSING_TAG: &[u8] = b"</data>";
/// Most real payloads are up to two bytes short. Version 8 then decodes its own closing tag as data, which
/// gives these bytes.
const CLOSING_TAG_AS_DATA: [u8; 2] = [0xDC, 0x43];
/// The character that stands for six zero bits.
const ZERO: u8 = b' ';
const LINE_CHARACTERS: usize = 64;
/// The limit on everything in a workunit but the payload. Real workunits have up to 21 kB.
const MAX_MARKUP_BYTES: usize = 1 << 20;

/// The content of `<data>`.
pub(super) enum Data<'a> {
    Text(&'a [u8]),
    Binary(&'a [u8]),
}

/// A workunit, cut in two.
pub(super) struct Separated<'a> {
    pub data: Data<'a>,
    /// Everything else, which is XML.
    pub markup: Vec<u8>,
}

/// Splits a workunit into its payload and the markup around it.
pub(super) fn cut_out(file: &[u8]) -> Result<Separated<'_>, InputError> {
    let invalid = |cause: &str| InputError::new("data", cause);
    let too_long = || InputError::new("header", format!("over the limit of {} MiB", MAX_MARKUP_BYTES >> 20));
    let start = &file[..file.len().min(MAX_MARKUP_BYTES)];
    let missing = || match find(start, b"<workunit") {
        Some(_) if start.len() < file.len() => too_long(),
        _ => invalid("missing: this is not a workunit, or is not saved as UTF-8"),
    };
    let tag_start = opening_tag(start).ok_or_else(missing)?;
    let tag_length = find(&start[tag_start..], b">").ok_or_else(|| invalid("the tag is cut short"))? + 1;
    let (before, rest) = file.split_at(tag_start + tag_length);
    let tag = xml::parse(&String::from_utf8_lossy(&before[tag_start..]))?.root;
    let (data, after) = match tag.attribute("encoding") {
        Some("x-setiathome") => {
            let end = find(rest, CLOSING_TAG).ok_or_else(|| invalid("no </data>: the file is cut short"))?;
            (Data::Text(&rest[..end]), &rest[end..])
        }
        Some("binary") => {
            let length = tag.attribute("length").and_then(|text| text.parse().ok());
            let length = length.ok_or_else(|| invalid("binary data need a whole number as length"))?;
            let (bytes, after) = rest
                .split_at_checked(length)
                .ok_or_else(|| invalid("shorter than its length: the file is cut short"))?;
            if !after.trim_ascii_start().starts_with(CLOSING_TAG) {
                return Err(invalid("</data> is not where length says: the binary data were altered"));
            }
            (Data::Binary(bytes), after)
        }
        _ => return Err(invalid("the encoding must be \"x-setiathome\" or \"binary\"")),
    };
    if before.len() + after.len() > MAX_MARKUP_BYTES {
        return Err(too_long());
    }
    Ok(Separated { data, markup: [before, after].concat() })
}

/// The offset of the `<data ...>` tag. `<data_desc>` and comments are skipped.
fn opening_tag(file: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += find(&file[at..], b"<")?;
        match &file[at + 1..] {
            [b'd', b'a', b't', b'a', next, ..] if *next == b'>' || next.is_ascii_whitespace() => {
                return Some(at);
            }
            [b'!', b'-', b'-', ..] => at += find(&file[at..], b"-->")?,
            _ => at += 1,
        }
    }
}

fn find(bytes: &[u8], wanted: &[u8]) -> Option<usize> {
    bytes.windows(wanted.len()).position(|window| window == wanted)
}

impl Data<'_> {
    /// Decodes the payload, and keeps exactly the bytes that hold the samples.
    pub fn decode(&self, sample_count: usize, bits_per_sample: usize) -> Result<Vec<u8>, InputError> {
        let needed = (sample_count * bits_per_sample).div_ceil(16) * 2;
        let mut bytes = match self {
            Self::Text(text) => decode_text(text)?,
            Self::Binary(bytes) => bytes.to_vec(),
        };
        let padding: &[u8] = if matches!(self, Self::Text(_)) { &CLOSING_TAG_AS_DATA } else { &[] };
        if bytes.len() + padding.len() < needed {
            let cause = format!(
                "holds {} bytes, but {sample_count} samples of {bits_per_sample} bits need {needed}",
                bytes.len()
            );
            return Err(InputError::new("data", cause));
        }
        bytes.extend(padding);
        bytes.truncate(needed);
        Ok(bytes)
    }
}

fn is_break(byte: &u8) -> bool {
    b"\r\n".contains(byte)
}

/// The text without the blank rest of the two tags' lines. On any other line, spaces are data.
fn between_tag_lines(text: &[u8]) -> &[u8] {
    let start = text.iter().position(is_break).filter(|&at| text[..at].trim_ascii().is_empty());
    let end = text.iter().rposition(is_break).filter(|&at| text[at..].trim_ascii().is_empty());
    &text[start.unwrap_or(0)..end.unwrap_or(text.len())]
}

fn decode_text(text: &[u8]) -> Result<Vec<u8>, InputError> {
    let mut lines = between_tag_lines(text).split(is_break).filter(|line| !line.is_empty()).peekable();
    // An editor may have indented every line alike.
    let indent = lines.peek().map(|first| &first[..first.len().saturating_sub(LINE_CHARACTERS)]);
    let indent = indent.filter(|indent| indent.trim_ascii().is_empty()).unwrap_or_default();
    let mut characters = Vec::with_capacity(text.len());
    while let Some(line) = lines.next() {
        let data = line.strip_prefix(indent).unwrap_or_default();
        let is_last = lines.peek().is_none();
        let is_whole = data.len() == LINE_CHARACTERS
            || (is_last && (4..LINE_CHARACTERS).contains(&data.len()) && data.len().is_multiple_of(4));
        let number = characters.len() / LINE_CHARACTERS + 1;
        let invalid =
            |problem: String| InputError::new("data", format!("line {number} of the payload {problem}"));
        if !is_whole {
            return Err(invalid(format!(
                "has {} characters, not 64: were spaces stripped or added?",
                line.len()
            )));
        }
        if let Some(byte) = data.iter().find(|byte| !(ZERO..ZERO + 64).contains(byte)) {
            return Err(invalid(format!("holds '{}', which x-setiathome does not use", byte.escape_ascii())));
        }
        characters.extend(data);
    }
    let bytes_of = |group: &[u8]| {
        let bits = group.iter().rev().fold(0, |bits, character| bits << 6 | u32::from(character - ZERO));
        bits.to_le_bytes().into_iter().take(3)
    };
    Ok(characters.chunks_exact(4).flat_map(bytes_of).collect())
}

/// Encodes bytes as `x-setiathome` text.
pub(super) fn encode(bytes: &[u8]) -> String {
    let characters = |group: &[u8; 3]| {
        let bits = u32::from_le_bytes([group[0], group[1], group[2], 0]);
        [0, 6, 12, 18].map(|shift| ZERO + (bits >> shift & 63) as u8)
    };
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().next_multiple_of(3), 0);
    let groups: Vec<[u8; 4]> = padded.as_chunks().0.iter().map(characters).collect();
    let lines: Vec<&[u8]> = groups.as_flattened().chunks(LINE_CHARACTERS).collect();
    format!("\n{}\n", str::from_utf8(&lines.join(&b'\n')).expect("the characters are ASCII"))
}

/// The value of each code of a real or imaginary part.
fn levels(bits_per_sample: usize) -> Vec<f32> {
    match bits_per_sample {
        2 => vec![-1.0, 1.0],
        4 => vec![-3.335875, -1.0, 1.0, 3.335875],
        8 => (0..16u8).map(|code| f32::from(code) - 7.5).collect(),
        _ => (0..=255u8).map(|code| f32::from(code as i8)).collect(),
    }
}

/// Converts two bytes from file order to the order of their parts, or back. The second byte is read first, so
/// it holds the earlier samples, or at 16 bits the real part.
fn reorder([first, second]: [u8; 2], bits_per_sample: usize) -> [u8; 2] {
    if bits_per_sample == 16 { [first, second] } else { [second, first] }
}

/// Unpacks the samples. Their parts fill each byte from the low end, the imaginary before the real.
pub(crate) fn unpack(bytes: &[u8], sample_count: usize, bits_per_sample: usize) -> Vec<Complex32> {
    let levels = levels(bits_per_sample);
    let part_bits = bits_per_sample / 2;
    let part = |index: usize| {
        let word = index * part_bits / 16;
        let shift = index * part_bits % 16;
        let bits =
            u16::from_le_bytes(reorder([bytes[2 * word], bytes[2 * word + 1]], bits_per_sample)) >> shift;
        levels[usize::from(bits) & (levels.len() - 1)]
    };
    (0..sample_count).map(|index| Complex32::new(part(2 * index + 1), part(2 * index))).collect()
}

/// Rounds each part to the nearest level, and packs the codes as [`unpack`] reads them.
pub(crate) fn pack(samples: &[Complex32], bits_per_sample: usize) -> Vec<u8> {
    let levels = levels(bits_per_sample);
    let code = |value: f32| {
        let distance = |code: usize| (levels[code] - value).abs();
        let nearest = (0..levels.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        nearest.unwrap_or(0) as u16
    };
    let word = |samples: &[Complex32]| {
        let parts = samples.iter().rev().flat_map(|sample| [sample.re, sample.im]);
        let word = parts.fold(0u16, |word, part| word << (bits_per_sample / 2) | code(part));
        reorder(word.to_le_bytes(), bits_per_sample)
    };
    samples.chunks(16 / bits_per_sample).flat_map(word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_second_byte_of_a_pair_holds_the_first_samples() {
        let samples = unpack(&[0x00, 0b0000_0110], 3, 2);
        assert_eq!(samples, [(1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|(re, im)| Complex32::new(re, im)));
        assert_eq!(unpack(&[0xff, 0x05], 1, 16), [Complex32::new(5.0, -1.0)]);
    }

    #[test]
    fn samples_survive_packing_and_encoding_at_every_width() {
        let bytes: Vec<u8> = (0..=255).collect();
        for bits in [2, 4, 8, 16] {
            let count = bytes.len() * 8 / bits;
            let text = encode(&pack(&unpack(&bytes, count, bits), bits));
            assert_eq!(Data::Text(text.as_bytes()).decode(count, bits).unwrap(), bytes);
        }
    }

    #[test]
    fn indents_are_not_data_and_stripped_spaces_are_noticed() {
        let bytes = [[7; 49].as_slice(), &[0; 2]].concat();
        let decoded = |text: String| Data::Text(text.as_bytes()).decode(208, 2).map_err(|error| error.cause);
        let text = encode(&bytes);
        let expected = Ok([&bytes[..], &[0xDC]].concat());
        assert_eq!(decoded(format!("  {text}    ")), expected);
        assert_eq!(decoded(text.replace('\n', "\r\n\t ")), expected);
        assert!(decoded(text.trim_end().to_owned() + "\n").unwrap_err().contains("spaces stripped"));
    }

    #[test]
    fn a_payload_two_bytes_short_is_completed_as_version_8_does() {
        let text = encode(&[1, 2, 3, 4, 5, 6]);
        let data = Data::Text(text.as_bytes());
        assert_eq!(data.decode(32, 2).unwrap(), [1, 2, 3, 4, 5, 6, 0xDC, 0x43]);
        assert!(data.decode(40, 2).is_err());
    }
}
