//! The options that ask for a survey.

use clap::Args;

use super::masks::{self, Masks};
use super::values;
use crate::Survey;

#[derive(Args, Default)]
pub struct SurveyArgs {
    /// Search to the end without overflowing, and merge the detections of each source into one hit
    #[arg(long)]
    survey: bool,
    /// Replace these frequencies by noise, such as 1420.001M-1420.002M, or those that a file lists; may be given many times
    #[arg(long, value_name = "LOW-HIGH|FILE", value_parser = masks::parse, requires = "survey")]
    pub mask: Vec<Masks>,
    /// Drop hits that surely drift more slowly than this, up or down, in Hz/s
    #[arg(long, value_name = "RATE", value_parser = values::non_negative, requires = "survey")]
    min_drift: Option<f64>,
}

impl SurveyArgs {
    pub fn options(&self) -> Option<Survey> {
        self.survey.then(|| Survey {
            masks_hz: self.mask.concat(),
            min_drift_hz_per_s: self.min_drift.unwrap_or(0.0),
        })
    }
}
