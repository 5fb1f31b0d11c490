//! What `multibeam tones` prints of the tones that it has injected.

use serde_json::{Value, json};

use crate::FoundTones;
use crate::cli::output::{counted, table};
use crate::tones::words::figures;
use crate::tones::{InjectedTone, Recovery, Share};

/// The injected tones, and what became of them.
pub struct Injected<'a> {
    tones: &'a [InjectedTone],
    /// One for each tone.
    recoveries: Vec<Recovery>,
    shares: Vec<Share>,
    limit_cn0_hz: Option<f64>,
}

impl<'a> Injected<'a> {
    pub fn new(tones: &'a [InjectedTone], found: &FoundTones) -> Self {
        let recoveries = Vec::from_iter(tones.iter().map(|tone| found.recovery_of(tone)));
        let shares = Share::of_each_strength(tones, &recoveries, &found.limits);
        Self { tones, recoveries, shares, limit_cn0_hz: found.faintest_cn0_hz() }
    }

    pub fn tones_json(&self) -> Vec<Value> {
        let one = |(tone, &recovery): (&InjectedTone, &Recovery)| {
            let hit = if let Recovery::Hit(index) = recovery { Some(index) } else { None };
            json!({
                "freq_hz": tone.hz_at(0.0), "chirp_hz_per_s": tone.drift_at(0.0),
                "bend_hz_per_s2": tone.bend_hz_per_s2, "width_hz": tone.width_hz, "cn0_hz": tone.cn0_hz,
                "population": tone.is_in_population, "found": recovery.came_back(), "hit": hit,
            })
        };
        self.tones.iter().zip(&self.recoveries).map(one).collect()
    }

    pub fn shares_json(&self) -> Vec<Value> {
        let one = |share: &Share| {
            json!({
                "cn0_hz": share.cn0_hz, "injected": share.injected, "found": share.found, "share": share.fraction(),
            })
        };
        self.shares.iter().map(one).collect()
    }

    /// It is empty if nothing was injected.
    pub fn text(&self) -> String {
        self.single_tones() + &self.population()
    }

    fn single_tones(&self) -> String {
        let singles = Vec::from_iter(
            self.tones.iter().zip(&self.recoveries).filter(|(tone, _)| !tone.is_in_population),
        );
        if singles.is_empty() {
            return String::new();
        }
        let row = |&(tone, recovery): &(&InjectedTone, &Recovery)| {
            let outcome = match recovery {
                Recovery::Hit(index) => format!("came back as hit {}", index + 1),
                Recovery::Again => "came back again".to_owned(),
                Recovery::Lost => "did not come back".to_owned(),
                Recovery::NotSearched => "was not searched".to_owned(),
            };
            [
                format!("{:.2}", tone.hz_at(0.0)),
                format!("{:.4}", tone.drift_at(0.0)),
                figures(tone.cn0_hz),
                outcome,
            ]
        };
        let back = singles.iter().filter(|(_, recovery)| recovery.came_back() == Some(true)).count();
        let rows = table([">frequency, Hz", ">drift, Hz/s", ">C/N0, Hz", ""], singles.iter().map(row));
        format!("\nOf {} injected, {back} came back:\n{rows}", counted(singles.len(), "tone"))
    }

    fn population(&self) -> String {
        if self.shares.is_empty() {
            return String::new();
        }
        let row = |share: &Share| {
            [
                figures(share.cn0_hz),
                self.limit_cn0_hz.map_or(String::new(), |limit_hz| format!("{:.2}", share.cn0_hz / limit_hz)),
                share.injected.to_string(),
                share.found.to_string(),
                share.fraction().map_or(String::new(), |fraction| format!("{:.0}%", 100.0 * fraction)),
            ]
        };
        let all = self.tones.iter().filter(|tone| tone.is_in_population).count();
        let searched: usize = self.shares.iter().map(|share| share.injected).sum();
        let found: usize = self.shares.iter().map(|share| share.found).sum();
        let mut text = format!("\nOf a population of {}, ", counted(all, "tone"));
        if searched < all {
            text += &format!("{searched} lay in what was searched, and ");
        }
        text += &format!("{found} came back:\n");
        text + &table(
            [">C/N0, Hz", ">× limit", ">injected", ">came back", ">share"],
            self.shares.iter().map(row),
        )
    }
}
