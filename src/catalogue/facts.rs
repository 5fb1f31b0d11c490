//! Keeps the searches of one scan agreed on its facts: its name, time, place and pointing.
//!
//! A scan is known by its samples. Where two searches of it state different facts, the later stands.

use super::hit::Measurement;
use super::search::{Method, Scan, Search};

impl Search {
    /// Takes from an earlier search of its scan what it does not state itself.
    pub fn keep_facts_of(&mut self, earlier: &Self) {
        let path = self.path.or_else(|| earlier.path_during(self));
        self.set_facts(self.scan.completed_by(&earlier.scan), path);
        self.beam_width_degrees = self.beam_width_degrees.or(earlier.beam_width_degrees);
        if self.method == Method::Tones {
            self.flux_scale = self.flux_scale.or(earlier.flux_scale);
        }
        if let Some(scale) = &mut self.flux_scale {
            scale.distance_m = scale.distance_m.or(earlier.flux_scale.and_then(|earlier| earlier.distance_m));
        }
    }

    /// Takes the facts of a later search of its scan, which has [kept](Self::keep_facts_of) those that it lacked.
    pub fn take_facts_of(&mut self, later: &Self) {
        // The workunits of one recording differ a little in their paths and beams, and each knows its own best.
        let are_tones = self.method == Method::Tones && later.method == Method::Tones;
        if self.scan != later.scan || are_tones {
            self.set_facts(later.scan.clone(), later.path_during(self));
            self.beam_width_degrees = later.beam_width_degrees.or(self.beam_width_degrees);
        }
    }

    /// Its path, carried on to the start and the end of another search.
    fn path_during(&self, other: &Self) -> Option<[[f64; 2]; 2]> {
        if [self.start_s, self.duration_s] == [other.start_s, other.duration_s] {
            return self.path;
        }
        self.path_between([other.start_s, other.start_s + other.duration_s])
    }

    /// Version 8's signals have their own times and pointings, which must follow.
    fn set_facts(&mut self, scan: Scan, path: Option<[[f64; 2]; 2]>) {
        let has_moved = scan.start_jd != self.scan.start_jd || path != self.path;
        self.scan = scan;
        self.path = path;
        if !has_moved {
            return;
        }
        let mut hits = std::mem::take(&mut self.hits);
        for hit in &mut hits {
            let time_s = hit.middle_s();
            if let Measurement::Signal(signal) = &mut hit.measurement {
                signal.time_jd = self.scan.jd_at(time_s).unwrap_or(signal.time_jd);
                if let Some(pointing) = self.pointing_at(time_s) {
                    [signal.ra_hours, signal.decl_degrees] = pointing;
                }
            }
        }
        self.hits = hits;
    }
}
