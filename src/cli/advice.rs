//! Adds flags and commands to the library's messages, which say only what is wrong.

use crate::Error;
use crate::error::Setting;

/// What the user types to give each setting.
const FLAGS: [(Setting, &str); 27] = [
    (Setting::Format, "--format cu8, cs8, cs16 or cf32"),
    (Setting::SampleRate, "--rate"),
    (Setting::CenterFrequency, "--center"),
    (Setting::StartTime, "--start"),
    (Setting::Duration, "--seconds"),
    (Setting::FrequencyRange, "--frequencies"),
    (Setting::TimeRange, "--times"),
    (Setting::Channels, "--channels"),
    (Setting::Polarisation, "--polarisation"),
    (Setting::Subbands, "--subbands"),
    (Setting::BitsPerSample, "--bits"),
    (Setting::Pointing, "--pointing"),
    (Setting::BeamWidth, "--beam-width"),
    (Setting::PointingAndBeamWidth, "--pointing and --beam-width"),
    (Setting::FixedAntenna, "--fixed-antenna"),
    (Setting::Azimuth, "--site and --start"),
    (Setting::Site, "--site"),
    (Setting::Injection, "--inject"),
    (Setting::MaxDrift, "--max-drift"),
    (Setting::MinDrift, "--min-drift"),
    (Setting::Resolution, "--resolution"),
    (Setting::Integration, "--integration"),
    (Setting::MaxWidth, "--max-width"),
    (Setting::FalseAlarms, "--false-alarms"),
    (Setting::Mask, "--mask"),
    (Setting::Sefd, "--sefd"),
    (Setting::Distance, "--distance"),
];

/// `text`, followed in brackets by the flag that gives `setting`.
pub fn text_with_flag(text: &str, setting: Setting) -> String {
    append_flag(text, setting.name())
}

/// Adds the flag to an error about a setting, and returns any other error as it is.
///
/// Use it only on errors about recordings. In a workunit or a result, an XML element may have the same name
/// as a setting.
pub fn error_with_flag(mut error: Error) -> Error {
    if let Error::Invalid { field, cause, .. } = &mut error {
        *cause = append_flag(cause, field);
    }
    error
}

fn append_flag(text: &str, setting_name: &str) -> String {
    match FLAGS.iter().find(|(setting, _)| setting.name() == setting_name) {
        Some((_, flag)) => format!("{text} ({flag})"),
        None => text.to_owned(),
    }
}

/// What to try if the error is that no OpenCL device will do.
pub fn for_missing_device(error: &Error) -> Option<&'static str> {
    match error {
        // A missing instruction set has the same variant, and another back end would not help with that.
        Error::NoDevice(cause) if !cause.starts_with("this processor") => {
            Some("`multibeam devices` lists the OpenCL devices. `multibeam run --backend cpu` needs none.")
        }
        _ => None,
    }
}
