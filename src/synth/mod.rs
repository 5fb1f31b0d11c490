//! Seeded workunits of noise, with chosen signals in them.

mod header;
mod injection;

use std::f64::consts::TAU;
use std::path::Path;

use num_complex::{Complex32, Complex64};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use crate::error::{Error, Fault};
use crate::plan::Plan;
use crate::workunit::header::Header;
use crate::workunit::{self, Workunit, payload};
pub use injection::Injection;

/// What a synthetic workunit is to hold. The same recipe gives the same bytes on every machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recipe {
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
    /// The limit for all FFT lengths, and the one for all but the longest two.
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
        self.make(path).map_err(|fault| fault.in_file(path))
    }

    fn make(&self, path: &Path) -> Result<Workunit, Fault> {
        if !self.samples.is_power_of_two() || !(1 << 12..=1 << 24).contains(&self.samples) {
            return Err(Fault::new(
                "samples",
                format!("{} is not a power of two from 4096 to 16777216", self.samples),
            ));
        }
        let element = header::element(self);
        let plan = Plan::new(&Header::parse(&element)?)?;
        let mut samples = noise(self.seed, self.samples);
        for injection in &self.injections {
            injection.add_to(&mut samples, &plan.header)?;
        }
        // What a part's standard deviation is scaled to, for each width's levels to suit it.
        let deviation = match plan.header.bits_per_sample {
            16 => 20.0,
            8 => 2.0,
            _ => 2.2086,
        };
        let scaled = samples.iter().map(|sample| sample * (deviation * std::f64::consts::SQRT_2));
        let scaled: Vec<_> =
            scaled.map(|sample| Complex32::new(sample.re as f32, sample.im as f32)).collect();
        let text = workunit::compose(&element, &payload::pack(&scaled, plan.header.bits_per_sample));
        Workunit::parse(text.as_bytes(), path)
    }
}

/// Complex Gaussian noise of mean power 1.
fn noise(seed: u64, count: usize) -> Vec<Complex64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut uniform = move || (f64::from(random.next_u32()) + 0.5) / (1u64 << 32) as f64;
    (0..count).map(|_| (-libm::log(uniform())).sqrt() * turned(uniform())).collect()
}

/// The same, as a search takes it.
pub(crate) fn plain_noise(seed: u64, count: usize) -> Vec<Complex32> {
    noise(seed, count).iter().map(|sample| Complex32::new(sample.re as f32, sample.im as f32)).collect()
}

fn turned(turns: f64) -> Complex64 {
    let (sin, cos) = libm::sincos(TAU * turns.fract());
    Complex64::new(cos, sin)
}
