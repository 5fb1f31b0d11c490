//! The rows of a hit table.

use super::{number_in, quoted};

/// The line that names the columns starts with this.
pub(super) const FIRST_NAME: &str = "Top_Hit_";

/// One hit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Row {
    /// Its frequency at the start of the scan.
    pub start_hz: f64,
    pub drift_hz_per_s: f64,
    /// Each program measures this in its own way.
    pub snr: f64,
}

/// Where the cells that we use are in a row.
pub(super) struct Columns {
    drift: usize,
    snr: usize,
    frequency: usize,
    /// A row with fewer cells is damaged.
    count: usize,
}

impl Columns {
    /// Those of a table that does not name its columns.
    pub const USUAL: Self = Self { drift: 1, snr: 2, frequency: 3, count: 12 };

    pub fn named(line: &str) -> Result<Self, String> {
        let names = Vec::from_iter(line.split_whitespace());
        let place = |wanted: &str| {
            let found = names.iter().position(|&name| name == wanted);
            found
                .ok_or_else(|| format!("names no column {wanted}, among names that tabs or spaces must part"))
        };
        // BLISS is known by the one name that it leaves out. Its `Uncorrected_Frequency` is that in the middle of the scan.
        let is_from_bliss = names.contains(&"SEFD_freq") && !names.contains(&"SEFD");
        Ok(Self {
            drift: place("Drift_Rate")?,
            snr: place("SNR")?,
            frequency: place(if is_from_bliss { "freq_start" } else { "Uncorrected_Frequency" })?,
            count: names.len(),
        })
    }

    pub fn row(&self, line: &str) -> Result<Row, String> {
        let cells = Vec::from_iter(line.split_whitespace());
        if cells.len() < self.count {
            return Err(format!(
                "is {}, but a row has {} cells with tabs or spaces between them: is it cut short?",
                quoted(line),
                self.count
            ));
        }
        // BLISS has one cell more than it names. Many more are a second row, which must not be lost in silence.
        if cells.len() > self.count + 1 {
            return Err(format!("has {} cells, but a row has {}", cells.len(), self.count));
        }
        let cell = |place: usize, what: &str, range| {
            number_in(cells[place], range).map_err(|cause| format!("the {what} {cause}"))
        };
        Ok(Row {
            drift_hz_per_s: cell(self.drift, "drift in Hz/s", -1e9..=1e9)?,
            snr: cell(self.snr, "SNR", 0.0..=1e15)?,
            start_hz: 1e6 * cell(self.frequency, "frequency in MHz", 0.0..=1e7)?,
        })
    }
}
