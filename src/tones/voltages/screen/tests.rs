//! The fast back ends against the plain one, block by block.

use fearless_simd::Level;

use super::known_answer::{Case, KernelShape};
use super::{Screen, cpu, opencl};
use crate::compute::cpu::InstructionSet;
use crate::compute::opencl::{Device, OpenClOptions, unless_skipped};
use crate::compute::threads::thread_pool;

/// They have one and two polarisations, trees of one to four layers, and tracks that wrap round the spectrum.
fn cases() -> Vec<Case> {
    let case = |(length, spectra, polarisations, max_width_hz): (usize, usize, usize, f64)| {
        let case = Case::new(KernelShape { length, polarisations }, spectra, max_width_hz, vec![-2, 0, 1, 2]);
        assert_eq!(case.geometry.grid.spectra, spectra);
        assert_eq!(case.geometry.grid.spectrum_s, 1.0);
        case
    };
    [(4096, 220, 1, 2.0), (8192, 5, 2, 32.0), (32768, 37, 2, 8.0)].map(case).into()
}

impl Case {
    /// Each screen is run twice, so that the second run starts with dirty buffers.
    fn check<'a>(&self, screens: impl Iterator<Item = (String, Box<dyn Screen + 'a>)>) {
        let expected = self.plainly_stacked(Level::new()).unwrap();
        assert!(expected.scores.iter().any(|&score| score > 15.0), "the tone stands out");
        for (name, mut screen) in screens {
            let first = self.stacked_by(&mut *screen).unwrap();
            let second = self.stacked_by(&mut *screen).unwrap();
            assert!(first == second && second.scores.len() == expected.scores.len(), "{name}");
            let worst = self.compare(&second.scores, &expected.scores);
            assert!(worst.passed(), "{name}, {:?}: {worst:?}", self.geometry);
            if self.scores.lead_score.is_some() {
                // Rounding decides between tracks that are nearly as high.
                let shared = second.leads.iter().filter(|lead| expected.leads.contains(lead)).count();
                let most = second.leads.len().max(expected.leads.len());
                assert!(3 * shared > 2 * most, "{name}: {shared} of {most} leads are the plain ones");
                let of_series = self.compare_series(&mut *screen, &second.leads, Level::new()).unwrap();
                assert!(of_series.passed(), "{name}, {:?}: {of_series:?}", self.geometry);
            }
        }
    }
}

#[test]
fn every_instruction_set_gives_the_plain_scores_and_series() {
    for case in cases() {
        let screen = |set: InstructionSet| {
            (set.to_string(), cpu::screen(set.features().unwrap(), case.geometry.grid, &case.scores))
        };
        case.check(InstructionSet::available().into_iter().map(screen));
    }
}

#[test]
fn a_device_gives_the_plain_scores_and_series_with_much_memory_and_with_little() {
    let open =
        |portable| unless_skipped(Device::open(&OpenClOptions { portable, ..OpenClOptions::default() }, 2));
    let Some(large) = open(false) else { return };
    let Some(small) = open(true) else { return };
    let pool = thread_pool(2).unwrap();
    for case in cases() {
        let least = opencl::Sizes::new(&case.geometry, &small[0], 0).total_bytes;
        case.check([(&large[0], 1 << 30), (&small[0], least)].into_iter().map(|(device, bytes)| {
            (
                format!("{bytes} bytes"),
                opencl::screen(device, case.geometry, &case.scores, bytes, Level::new(), &pool).unwrap(),
            )
        }));
    }
}
