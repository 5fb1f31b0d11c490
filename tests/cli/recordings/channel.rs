//! Checks each sample of one channel of a recording, through the workunit that it gives.

use num_complex::Complex64;

use super::payloads;
use super::writers::RATE_HZ;
use crate::support::Folder;

/// A sample that is lost.
pub const LOST: Complex64 = Complex64::new(f64::NAN, f64::NAN);

/// What one channel and polarisation of a recording should hold.
pub struct Channel {
    pub samples: Vec<Complex64>,
    pub is_complex: bool,
    pub rate_hz: f64,
    /// How far its middle is above that of the whole band.
    pub offset_hz: f64,
    pub number: usize,
    pub polarisation: usize,
}

impl Channel {
    /// The only channel of a complex recording.
    pub fn only(samples: Vec<Complex64>) -> Self {
        Self { samples, is_complex: true, rate_hz: RATE_HZ, offset_hz: 0.0, number: 0, polarisation: 0 }
    }

    /// Compares its workunit with that of a plain file of floats, which has the same samples in both polarisations. The noise
    /// that `split` makes up depends on the time, the frequency and the polarisation, so those must agree too.
    #[track_caller]
    pub fn assert_is_in(&self, folder: &Folder, recording: &str) {
        let Self { rate_hz, number, polarisation, .. } = self;
        let parts = 1 + usize::from(self.is_complex);
        let mut plain = format!("NBIT 32\nNPOL 2\nNDIM {parts}\n").into_bytes();
        plain.resize(4096, 0);
        for sample in &self.samples {
            let values = [sample.re, sample.im][..parts].repeat(2);
            plain.extend(values.into_iter().flat_map(|value| (value as f32).to_le_bytes()));
        }
        folder.write("plain.dada", plain);

        let options =
            format!("--rate {rate_hz} --polarisation {polarisation} --start 60000 --subbands 1 --bits 8");
        let wanted = payloads(folder, &format!("plain.dada --center {} {options}", 1e9 + self.offset_hz));
        let found = payloads(folder, &format!("{recording} --center 1G --channels {number} {options}"));
        assert!(!wanted.is_empty() && found == wanted, "{recording} has other samples in channel {number}");
    }
}
