//! The tones as the `.dat` table that turboSETI writes, for the tools that read those.

use std::io::{self, Write};

use super::Report;
use crate::candidates::{HitInContext, SearchContext};
use crate::catalogue::{HitKind, Search};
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

impl Report {
    /// Writes the chosen tones, or only those of them that belong to candidates.
    pub(super) fn write_turboseti(&self, only_candidates: bool, out: &mut dyn Write) -> io::Result<()> {
        let ranking = &self.ranking;
        let mut tones = self.hits.clone();
        tones.retain(|&hit| !only_candidates || ranking.hits[hit].candidate.is_some());
        let chosen = tones.len();
        tones.retain(|&hit| ranking.strongest(hit).hit.kind() == HitKind::Tone);
        if tones.len() < chosen {
            log::warn!(
                "turboSETI's table holds only tones, so it leaves out the other hits: {}",
                chosen - tones.len()
            );
        }
        let Some(first) = self.search_for_heading(&tones) else { return Ok(()) };
        if tones.iter().any(|&hit| ranking.strongest(hit).context.scan != first.scan) {
            log::warn!(
                "turboSETI's table has the heading of one scan, {}, but these tones are from several",
                first.scan_name
            );
        }
        write_heading(first.search, out)?;
        tones.iter().try_for_each(|&hit| write_row(hit + 1, ranking.strongest(hit), out))
    }

    /// The search of the first tone, or else of a scan that the filter names, or else the first of all.
    fn search_for_heading(&self, tones: &[usize]) -> Option<SearchContext<'_>> {
        if let Some(&hit) = tones.first() {
            return Some(self.ranking.strongest(hit).context);
        }
        let listed = || self.ranking.observations.contexts().filter(|context| !context.is_off);
        let named =
            listed().find(|context| !self.filter.scans.is_empty() && self.filter.chooses_scan(*context));
        named.or(listed().next())
    }
}

fn write_heading(search: &Search, out: &mut dyn Write) -> io::Result<()> {
    let Search { scan, limits, duration_s, .. } = search;
    let [ra_hours, decl_degrees] = scan.pointing.unwrap_or_default();
    let ra = sexagesimal(ra_hours, 'h');
    let decl = sexagesimal(decl_degrees, 'd');
    let mjd = scan.start_jd.map_or(0.0, |jd| jd - MJD_ZERO_JD);
    writeln!(out, "{RULE}\n# File ID: {}\n{RULE}", one_field(&scan.name))?;
    writeln!(out, "# Source:{}", one_field(scan.target.as_deref().unwrap_or("unknown")))?;
    writeln!(out, "# MJD: {mjd:.12}\tRA: {ra}\tDEC: {decl}")?;
    write!(out, "# DELTAT: {:.6}\tDELTAF(Hz): {:.6}", limits.bin_hz.recip(), limits.bin_hz)?;
    writeln!(out, "\tmax_drift_rate: {:.6}\tobs_length: {duration_s:.6}", limits.max_drift_hz_per_s)?;
    writeln!(out, "{RULE}\n# {}\n{RULE}", COLUMNS.join("\t"))
}

fn write_row(
    number: usize,
    HitInContext { hit, context }: HitInContext,
    out: &mut dyn Write,
) -> io::Result<()> {
    let search = context.search;
    let cn0_hz = hit.tone().map_or(0.0, |tone| tone.cn0_hz);
    // The power along the track, in standard deviations of the noise there.
    let snr = cn0_hz
        * (search.duration_s.min(hit.duration_s) * search.polarisations.len() as f64 / hit.width_hz()).sqrt();
    let snr = hit.table_snr().unwrap_or(snr);
    let [start_mhz, end_mhz] =
        [0.0, search.start_s + search.duration_s].map(|time_s| hit.track.at(time_s) / 1e6);
    let lowest_hz = search.bands().next().map_or(0.0, |band| band.low_hz);
    let index = ((start_mhz * 1e6 - lowest_hz) / hit.bin_hz).round().max(0.0);
    write!(out, "{number:06}\t{:.6}\t{snr:.6}\t{start_mhz:.8}\t{start_mhz:.8}\t{index}", hit.track.drift)?;
    writeln!(out, "\t{start_mhz:.8}\t{end_mhz:.8}\t0.0\t0.000000\t0\t1")
}

/// The reader cuts the heading at colons, tabs and line ends.
fn one_field(text: &str) -> String {
    text.replace(|character: char| character == ':' || character.is_control(), "_")
}

/// Such as `17h10m03.984s`.
fn sexagesimal(value: f64, unit: char) -> String {
    let sign = if value < 0.0 { "-" } else { "" };
    let milliseconds = (value.abs() * 3.6e6).round() as u64;
    let whole = milliseconds / 3_600_000;
    let minutes = milliseconds / 60_000 % 60;
    let rest = milliseconds % 60_000;
    format!("{sign}{whole}{unit}{minutes:02}m{:06.3}s", rest as f64 / 1e3)
}
