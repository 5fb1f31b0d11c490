//! The fast back ends against the plain one, block by block.

use super::known_answer::{Case, Shape};
use super::{Screen, cpu, opencl};
use crate::compute::cpu::InstructionSet;
use crate::compute::opencl::{Device, OpenClOptions, unless_skipped};
use crate::compute::threads::thread_pool;
use crate::tones::confirm::track::PlainScreen;

/// They have one and two polarisations, trees of one to four layers, and tracks that wrap round the spectrum.
fn cases() -> Vec<Case> {
    let case = |(length, spectra, polarisations, max_width_hz): (usize, usize, usize, f64)| {
        let case = Case::new(Shape { length, polarisations }, spectra, max_width_hz, vec![-2, 0, 1, 2]);
        assert_eq!((case.grid.spectra, case.grid.spectrum_s()), (spectra, 1.0));
        case
    };
    [(4096, 220, 1, 2.0), (8192, 5, 2, 32.0), (32768, 37, 2, 8.0)].map(case).into()
}

impl Case {
    /// Each screen is run twice, so that the second run starts with dirty buffers.
    fn check<'a>(&self, screens: impl Iterator<Item = (String, Box<dyn Screen + 'a>)>) {
        let expected = self.scores(&mut PlainScreen::new(self.grid, &self.scores)).unwrap();
        assert!(expected.iter().any(|&score| score > 15.0), "the tone stands out");
        for (name, mut screen) in screens {
            let [first, found] = [(); 2].map(|()| self.scores(&mut *screen).unwrap());
            assert!(first == found && found.len() == expected.len(), "{name}");
            let worst = self.compare(&found, &expected);
            assert!(worst.passed(), "{name}, {:?}: {worst:?}", self.grid);
        }
    }
}

#[test]
fn every_instruction_set_gives_the_plain_scores() {
    for case in cases() {
        let screen = |set: InstructionSet| {
            (set.to_string(), cpu::screen(set.features().unwrap(), case.grid, &case.scores))
        };
        case.check(InstructionSet::available().into_iter().map(screen));
    }
}

#[test]
fn a_device_gives_the_plain_scores_with_much_memory_and_with_little() {
    let open =
        |portable| unless_skipped(Device::open(&OpenClOptions { portable, ..OpenClOptions::default() }, 2));
    let (Some(large), Some(small), pool) = (open(false), open(true), thread_pool(2).unwrap()) else { return };
    for case in cases() {
        let least = opencl::Sizes::new(&case.grid, &small[0], 0).total_bytes;
        case.check([(&large[0], 1 << 30), (&small[0], least)].into_iter().map(|(device, bytes)| {
            (format!("{bytes} bytes"), opencl::screen(device, case.grid, &case.scores, bytes, &pool).unwrap())
        }));
    }
}
