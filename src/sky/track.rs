//! A signal's frequency as a function of time.

use std::marker::PhantomData;

/// Frequencies are in hertz, and times in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Hertz;

/// Frequencies are in bins, and times in spectra. A spectrum lasts for one over the width of its bins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bins;

/// A straight line in time and frequency. Whoever holds one says from where its time and its frequency are counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Track<Unit = Hertz> {
    /// The frequency at `time`.
    pub frequency: f64,
    pub time: f64,
    /// How far the frequency rises in one unit of time.
    pub drift: f64,
    unit: PhantomData<Unit>,
}

impl<Unit> Track<Unit> {
    /// The track that has this frequency at time 0.
    pub fn starting_at(frequency: f64, drift: f64) -> Self {
        Self::through(frequency, 0.0, drift)
    }

    /// The track that has this frequency at this time.
    pub fn through(frequency: f64, time: f64, drift: f64) -> Self {
        Self { frequency, time, drift, unit: PhantomData }
    }

    /// The frequency at a time.
    pub fn at(&self, time: f64) -> f64 {
        self.frequency + self.drift * (time - self.time)
    }

    /// The lowest and the highest frequency between two times.
    pub fn swept(&self, times: [f64; 2]) -> [f64; 2] {
        let [first, last] = times.map(|time| self.at(time));
        [first.min(last), first.max(last)]
    }
}
