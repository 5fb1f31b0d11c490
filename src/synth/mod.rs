//! Seeded workunits and recordings of noise, with chosen signals in them.

mod filterbank;
mod header;
mod injection;
mod recording;

use std::path::Path;

use crate::compute::complex::single;
use crate::compute::noise::noise;
use crate::error::{Error, InputError};
use crate::formats::workunit::header::Header;
use crate::formats::workunit::{self, Workunit, payload};
use crate::v8::plan::Plan;
use injection::Backdrop;
pub(crate) use injection::{Injection, Shape};
pub(crate) use recording::{RecordingFormat, RecordingRecipe};

/// What a synthetic workunit is to hold. The same recipe gives the same bytes on every machine.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// The name in the header.
    pub name: String,
    /// Chooses the noise.
    pub seed: u64,
    /// A power of two from 2¹² to 2²⁴. Real workunits have 2²⁰.
    pub samples: usize,
    /// 2, 4, 8 or 16.
    pub bits_per_sample: usize,
    /// How many beam widths the telescope moves: 0 is a stare, and 4.6 to 22.5 a drift scan.
    pub beams: f64,
    /// The chirp limit for all FFT lengths, and the limit for all but the longest two.
    pub chirp_limits_hz_per_s: [f64; 2],
    /// The number of signals at which the search overflows.
    pub max_signals: usize,
    /// The signals to add.
    pub injections: Vec<Injection>,
}

impl Default for Recipe {
    /// A full-size drift scan of plain noise.
    fn default() -> Self {
        Self {
            name: "synthetic".to_owned(),
            seed: 1,
            samples: 1 << 20,
            bits_per_sample: 4,
            beams: 8.8,
            chirp_limits_hz_per_s: [30.0, 100.0],
            max_signals: 30,
            injections: Vec::new(),
        }
    }
}

impl Recipe {
    /// Makes the workunit.
    pub fn workunit(&self) -> Result<Workunit, Error> {
        let path = Path::new(&self.name);
        self.make(path).map_err(|error| error.in_file(path))
    }

    fn make(&self, path: &Path) -> Result<Workunit, InputError> {
        if !self.samples.is_power_of_two() || !(1 << 12..=1 << 24).contains(&self.samples) {
            return Err(InputError::new(
                "samples",
                format!("{} is not a power of two from 4096 to 16777216", self.samples),
            ));
        }
        let element = header::element(self);
        let plan = Plan::new(&Header::parse(&element)?)?;
        let backdrop = Backdrop {
            count: self.samples,
            rate_hz: plan.header.band.sample_rate_hz,
            subbands: 1,
            decimation: 1.0,
            workunit_samples: self.samples,
            longest_fft: plan.header.lengths.last().copied().unwrap_or(0),
            beam_fraction: (plan.header.beam_width_degrees / plan.header.angle_range_degrees).min(1.0),
        };
        let mut samples: Vec<_> = noise(self.seed).take(self.samples).collect();
        for injection in &self.injections {
            injection.waveform(&backdrop)?.add_to(0, &mut samples);
        }
        // Each part is scaled to the standard deviation that suits the quantiser's levels at this bit depth.
        let deviation = match plan.header.bits_per_sample {
            16 => 20.0,
            8 => 2.0,
            _ => 2.2086,
        };
        let scale = deviation * std::f64::consts::SQRT_2;
        let scaled: Vec<_> = samples.into_iter().map(|sample| single(sample * scale)).collect();
        let text = workunit::compose(&element, &payload::pack(&scaled, plan.header.bits_per_sample));
        Workunit::parse(text.as_bytes(), path)
    }
}
