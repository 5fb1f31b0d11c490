//! How a DADA file's samples are stored.

use crate::error::InputError;
use crate::formats::recording::keywords::Keywords;
use crate::formats::recording::{Encoding, Layout, NumberType};

const MAX_CHANNELS: u64 = 1 << 20;
/// The instruments whose names start so have an order of samples that no key describes.
const OWN_ORDERS: [&str; 2] = ["MKBF", "CASPSR"];
/// What `STATE` calls powers.
const DETECTED_STATES: [&str; 4] = ["Intensity", "PPQQ", "Coherence", "Stokes"];

pub(super) struct Samples {
    pub layout: Layout,
    pub channels: u64,
    pub polarisations: u64,
}

impl Samples {
    pub fn of(keys: &Keywords) -> Result<Self, InputError> {
        check_instrument(keys)?;
        let encoding = encoding(keys)?;
        let channels = keys.count("NCHAN", Some(1), 1..=MAX_CHANNELS)?;
        let polarisations = keys.count("NPOL", None, 1..=2)?;
        let by_channel = Layout::interleaved(encoding, channels, polarisations);
        let by_polarisation = Layout {
            channel_bits: encoding.bits(),
            polarisation_bits: channels * encoding.bits(),
            ..by_channel
        };

        // The letters stand for time, polarisation and frequency, slowest first. An axis of one place has no order.
        let stated = keys.text("ORDER").unwrap_or("TPF");
        let mut order = stated.to_uppercase();
        order.retain(|axis| (axis != 'F' || channels > 1) && (axis != 'P' || polarisations > 1));
        let layout = match order.as_str() {
            "T" | "TP" | "TF" | "TPF" => by_polarisation,
            "TFP" => by_channel,
            _ => {
                return Err(InputError::new(
                    "ORDER",
                    format!("is {stated:?}, but only TPF and TFP can be read"),
                ));
            }
        };
        Ok(Self { layout, channels, polarisations })
    }

    /// The bytes of all channels and polarisations at one time.
    pub fn time_bytes(&self) -> u64 {
        self.layout.time_bits / 8
    }
}

fn check_instrument(keys: &Keywords) -> Result<(), InputError> {
    let instrument = keys.text("INSTRUMENT").unwrap_or_default();
    if OWN_ORDERS.iter().any(|name| instrument.to_uppercase().starts_with(name)) {
        let cause =
            format!("is {instrument:?}, which has an order of samples of its own that cannot be read");
        return Err(InputError::new("INSTRUMENT", cause));
    }
    if let Some(state) = keys.text("STATE").filter(|state| DETECTED_STATES.contains(state)) {
        return Err(InputError::new(
            "STATE",
            format!("is {state}, so the file holds powers and not voltages"),
        ));
    }
    keys.count("NANT", Some(1), 1..=1).map(drop)
}

fn encoding(keys: &Keywords) -> Result<Encoding, InputError> {
    let bits = keys.number("NBIT")?.ok_or_else(|| InputError::new("NBIT", "missing"))?;
    // Some writers mark floats with a minus sign, as FITS does.
    let number = match bits {
        8.0 | 16.0 => NumberType::Signed,
        32.0 | -32.0 => NumberType::Float,
        _ => {
            return Err(InputError::new("NBIT", format!("is {bits}, but must be 8 or 16, or 32 for floats")));
        }
    };
    let complex = keys.count("NDIM", None, 1..=2)? == 2;
    Ok(Encoding { complex, ..Encoding::complex(number, bits.abs() as u64) })
}
