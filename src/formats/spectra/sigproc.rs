//! SIGPROC's `.fil`: a header of keywords and values, and then the rows.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::keywords::{Contents, Keywords, MAX_BINS};
use super::values::ValueType;
use super::{Filterbank, Shape, Storage};
use crate::error::{Error, InputError};

pub(super) const SIGNATURE: &[u8] = b"\x0c\0\0\0HEADER_START";
/// A header is this long only if it lists the frequencies of 800,000 bins.
const MAX_HEADER_BYTES: u64 = 16 << 20;
const MAX_TEXT_BYTES: usize = 4096;

// A value carries no type, so each keyword must be known.
const INTEGERS: [&str; 12] = [
    "telescope_id",
    "machine_id",
    "data_type",
    "nchans",
    "nbits",
    "nifs",
    "nbeams",
    "ibeam",
    "barycentric",
    "pulsarcentric",
    "nsamples",
    "nbins",
];
const FLOATS: [&str; 10] =
    ["tstart", "tsamp", "fch1", "foff", "src_raj", "src_dej", "az_start", "za_start", "refdm", "period"];

/// The rest of a header.
struct Cursor<R> {
    input: R,
    position: u64,
}

pub(super) fn open(path: &Path) -> Result<Filterbank, Error> {
    let failed = |source| Error::Read { path: path.to_owned(), source };
    let file = File::open(path).map_err(failed)?;
    let length = file.metadata().map_err(failed)?.len();
    let cursor = Cursor { input: io::BufReader::new(file.take(MAX_HEADER_BYTES)), position: 0 };
    describe(path, cursor, length).map_err(|error| error.in_file(path))
}

fn describe(path: &Path, mut cursor: Cursor<impl Read>, length: u64) -> Result<Filterbank, InputError> {
    let keywords = cursor.keywords()?;
    if let Some(kind) = keywords.get("data_type").filter(|&kind| kind > 1.0) {
        return Err(InputError::new("data_type", format!("is {kind}, but that of spectra is 1")));
    }
    let value_type = value_type(&keywords)?;
    let bins = keywords.within("nchans", 1.0..=MAX_BINS as f64)? as usize;
    let products = keywords.get("nifs").map_or(Ok(1.0), |_| keywords.within("nifs", 1.0..=4.0))? as usize;
    let row_bits = (products * bins * value_type.bits()) as u64;
    let bits = 8 * length.saturating_sub(cursor.position);
    let shape = Shape { rows: (bits / row_bits) as usize, products, bins };
    let storage = Storage::Sigproc { first_byte: cursor.position };
    let mut filterbank = keywords.describe(path, Contents { shape, value_type, storage })?;
    if bits % row_bits >= 8 || keywords.get("nsamples").is_some_and(|stated| stated > shape.rows as f64) {
        filterbank.warnings.push(format!("the file is cut short, after {} whole spectra", shape.rows));
    }
    Ok(filterbank)
}

fn value_type(keywords: &Keywords) -> Result<ValueType, InputError> {
    // Despite the keyword's name, +1 means unsigned.
    let is_signed = keywords.get("signed").is_some_and(|flag| flag < 0.0);
    match keywords.within("nbits", 0.0..=f64::MAX)? as usize {
        bits @ (8 | 16) if is_signed => Ok(ValueType::Signed(bits)),
        bits @ (1 | 2 | 4 | 8 | 16) => Ok(ValueType::Unsigned(bits)),
        bits @ (32 | 64) => Ok(ValueType::Float(bits)),
        bits => Err(InputError::new("nbits", format!("is {bits}, but must be 1, 2, 4, 8, 16, 32 or 64"))),
    }
}

impl<R: Read> Cursor<R> {
    fn keywords(&mut self) -> Result<Keywords, InputError> {
        let mut keywords = Keywords::default();
        let mut listed_mhz = Vec::new();
        let mut last = self.text("HEADER_START")?;
        loop {
            let name = self.text(&format!("the keyword after {last}"))?;
            match name.as_str() {
                "HEADER_END" => break,
                "FREQUENCY_START" | "FREQUENCY_END" => {}
                "fchannel" => listed_mhz.push(f64::from_le_bytes(self.bytes(&name)?)),
                "source_name" => keywords.source_name = Some(self.text(&name)?),
                "rawdatafile" => drop(self.text(&name)?),
                _ => drop(keywords.numbers.insert(name.clone(), self.number(&name)?)),
            }
            last = name;
        }
        if let [first, .., last] = listed_mhz[..] {
            let step = (last - first) / (listed_mhz.len() - 1) as f64;
            if !listed_mhz.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() <= 0.01 * step.abs()) {
                return Err(InputError::new("fchannel", "the frequencies are not evenly spaced"));
            }
            keywords.numbers.extend([("fch1".to_owned(), first), ("foff".to_owned(), step)]);
        }
        Ok(keywords)
    }

    fn number(&mut self, name: &str) -> Result<f64, InputError> {
        match name {
            "signed" => Ok(i8::from_le_bytes(self.bytes(name)?).into()),
            "src_raj" | "src_dej" => Ok(from_digits(f64::from_le_bytes(self.bytes(name)?))),
            _ if INTEGERS.contains(&name) => Ok(i32::from_le_bytes(self.bytes(name)?).into()),
            _ if FLOATS.contains(&name) => Ok(f64::from_le_bytes(self.bytes(name)?)),
            _ => Err(InputError::new(
                format!("{name:?}"),
                "is no keyword of SIGPROC's, so its value cannot be read",
            )),
        }
    }

    fn text(&mut self, field: &str) -> Result<String, InputError> {
        let length = u32::from_le_bytes(self.bytes(field)?) as usize;
        if length > MAX_TEXT_BYTES {
            return Err(InputError::new(
                field,
                format!("has {length} bytes, and the limit is {MAX_TEXT_BYTES}"),
            ));
        }
        let mut bytes = vec![0; length];
        self.fill(field, &mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn bytes<const COUNT: usize>(&mut self, field: &str) -> Result<[u8; COUNT], InputError> {
        let mut bytes = [0; COUNT];
        self.fill(field, &mut bytes)?;
        Ok(bytes)
    }

    fn fill(&mut self, field: &str, bytes: &mut [u8]) -> Result<(), InputError> {
        self.position += bytes.len() as u64;
        self.input
            .read_exact(bytes)
            .map_err(|_| InputError::new(field, "the header ends here, with no HEADER_END"))
    }
}

/// An angle whose digits are those of its whole units, its minutes and its seconds, such as 171240.5.
fn from_digits(digits: f64) -> f64 {
    let size = digits.abs();
    let angle = (size / 1e4).floor() + (size % 1e4 / 100.0).floor() / 60.0 + size % 100.0 / 3600.0;
    angle.copysign(digits)
}

/// The header of a file of floats that has these further keywords.
pub(crate) fn header(numbers: &[(&str, f64)]) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let mut bytes = SIGNATURE.to_vec();
    for &(name, value) in [("data_type", 1.0), ("nifs", 1.0), ("nbits", 32.0)].iter().chain(numbers) {
        bytes.extend(text(name));
        if INTEGERS.contains(&name) {
            bytes.extend((value as i32).to_le_bytes());
        } else {
            bytes.extend(value.to_le_bytes());
        }
    }
    bytes.extend(text("HEADER_END"));
    bytes
}

/// An open file.
pub(super) struct Rows {
    file: File,
    first_byte: u64,
    bytes: Vec<u8>,
}

impl Rows {
    pub fn open(path: &Path, first_byte: u64) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, first_byte, bytes: Vec::new() })
    }

    /// Fills `out` with the file's values from this one on.
    pub fn read(&mut self, value_type: ValueType, first: u64, out: &mut [f32]) -> io::Result<()> {
        let first_bit = first * value_type.bits() as u64;
        self.file.seek(SeekFrom::Start(self.first_byte + first_bit / 8))?;
        if value_type == ValueType::Float(32) && cfg!(target_endian = "little") {
            return self.file.read_exact(bytemuck::cast_slice_mut(out));
        }
        let bit_in_byte = (first_bit % 8) as usize;
        self.bytes.resize((bit_in_byte + out.len() * value_type.bits()).div_ceil(8), 0);
        self.file.read_exact(&mut self.bytes)?;
        value_type.decode(&self.bytes, bit_in_byte, out);
        Ok(())
    }
}
