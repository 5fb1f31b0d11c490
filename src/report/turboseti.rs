//! The tones as the `.dat` table that turboSETI writes, for the tools that read those.

use std::io::{self, Write};

use super::Report;
use super::observations::Sighting;
use crate::formats::time::MJD_ZERO_JD;

const RULE: &str = "# -------------------------- o --------------------------";
const COLUMNS: [&str; 12] = [
    "Top_Hit_#",
    "Drift_Rate",
    "SNR",
    "Uncorrected_Frequency",
    "Corrected_Frequency",
    "Index",
    "freq_start",
    "freq_end",
    "SEFD",
    "SEFD_freq",
    "Coarse_Channel_Number",
    "Full_number_of_hits",
];

impl Report<'_> {
    /// Writes the chosen tones, or only those of them that belong to candidates.
    pub fn write_turboseti(&self, only_candidates: bool, out: &mut dyn Write) -> io::Result<()> {
        let chosen = self.chosen_hits().filter(|&hit| !only_candidates || self.hits[hit].candidate.is_some());
        let (tones, others): (Vec<_>, Vec<_>) =
            chosen.partition(|&hit| self.strongest(hit).hit.tone().is_some());
        if !others.is_empty() {
            log::warn!(
                "turboSETI's table holds only tones, so it leaves out the other hits: {}",
                others.len()
            );
        }
        let looks = || self.observations.looks().filter(|look| !look.is_off);
        let named = looks().find(|look| self.options.filter.scans.contains(&look.facts().name));
        let Some(first) = tones.first().map(|&hit| self.strongest(hit).look).or(named).or(looks().next())
        else {
            return Ok(());
        };
        if tones.iter().any(|&hit| self.strongest(hit).look.scan != first.scan) {
            log::warn!(
                "turboSETI's table has the heading of one scan, {}, but these tones are from several",
                first.facts().name
            );
        }
        let (scan, limits, [ra_hours, decl_degrees]) =
            (first.facts(), &first.search.limits, first.facts().pointing.unwrap_or_default());
        writeln!(out, "{RULE}\n# File ID: {}\n{RULE}", one_field(&scan.name))?;
        writeln!(out, "# Source:{}", one_field(scan.target.as_deref().unwrap_or("unknown")))?;
        let (ra, decl) = (sexagesimal(ra_hours, 'h'), sexagesimal(decl_degrees, 'd'));
        writeln!(
            out,
            "# MJD: {:.12}\tRA: {ra}\tDEC: {decl}",
            scan.start_jd.map_or(0.0, |jd| jd - MJD_ZERO_JD)
        )?;
        write!(out, "# DELTAT: {:.6}\tDELTAF(Hz): {:.6}", limits.bin_hz.recip(), limits.bin_hz)?;
        writeln!(
            out,
            "\tmax_drift_rate: {:.6}\tobs_length: {:.6}",
            limits.max_drift_hz_per_s, first.search.duration_s
        )?;
        writeln!(out, "{RULE}\n# {}\n{RULE}", COLUMNS.join("\t"))?;
        tones.iter().try_for_each(|&hit| write_row(hit + 1, self.strongest(hit), out))
    }
}

fn write_row(number: usize, Sighting { hit, look }: Sighting, out: &mut dyn Write) -> io::Result<()> {
    let (search, cn0_hz) = (look.search, hit.tone().map_or(0.0, |tone| tone.cn0_hz));
    // The power along the track, in standard deviations of the noise there.
    let snr = cn0_hz
        * (search.duration_s.min(hit.duration_s) * search.polarisations.len() as f64 / hit.width_hz()).sqrt();
    let [start_mhz, end_mhz] =
        [0.0, search.start_s + search.duration_s].map(|time_s| hit.hz_at(time_s) / 1e6);
    let lowest_hz = search.bands.first().map_or(0.0, |band| band.low_hz);
    let index = ((start_mhz * 1e6 - lowest_hz) / hit.bin_hz).round().max(0.0);
    write!(
        out,
        "{number:06}\t{:.6}\t{snr:.6}\t{start_mhz:.8}\t{start_mhz:.8}\t{index}",
        hit.drift_hz_per_s()
    )?;
    writeln!(out, "\t{start_mhz:.8}\t{end_mhz:.8}\t0.0\t0.000000\t0\t1")
}

/// The reader cuts the heading at colons, tabs and line ends.
fn one_field(text: &str) -> String {
    text.replace(|character: char| character == ':' || character.is_control(), "_")
}

/// Such as `17h10m03.984s`.
fn sexagesimal(value: f64, unit: char) -> String {
    let (sign, milliseconds) = (if value < 0.0 { "-" } else { "" }, (value.abs() * 3.6e6).round() as u64);
    let [whole, minutes, rest] =
        [milliseconds / 3_600_000, milliseconds / 60_000 % 60, milliseconds % 60_000];
    format!("{sign}{whole}{unit}{minutes:02}m{:06.3}s", rest as f64 / 1e3)
}
