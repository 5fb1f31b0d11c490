//! The header fields that the search reads, each checked against its range.
//!
//! Planning the search makes the remaining checks, of whether the fields make sense together.

use std::ops::RangeInclusive;

use crate::error::InputError;
use crate::formats::survey::Survey;
use crate::formats::xml::Element;

const SAMPLE_COUNTS: RangeInclusive<usize> = 64..=1 << 24;
pub(crate) const FFT_LENGTHS: RangeInclusive<usize> = 8..=1 << 20;
const GAUSSIAN_POINTS: RangeInclusive<usize> = 4..=256;
pub(crate) const MAX_SIGNALS: usize = 100_000;
const AT_LEAST_ONE: RangeInclusive<usize> = 1..=u32::MAX as usize;
/// The limit on a field's magnitude. Within it, no product or ratio of a few fields overflows.
const LARGEST: f64 = 1e30;
/// The `gauss_null_chi_sq_thresh` of a header that has none.
const DEFAULT_NULL_CHISQR_THRESH: f64 = 1.89;

#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub name: String,
    pub sample_count: usize,
    pub bits_per_sample: usize,
    pub band: Band,
    pub recorded_jd: f64,
    /// Where the telescope pointed. At least two entries.
    pub track: Vec<Pointing>,
    /// How far the beam moved across the sky during the workunit.
    pub angle_range_degrees: f64,
    /// The beam's half-power width at this band's frequency.
    pub beam_width_degrees: f64,
    /// The FFT lengths to search: powers of two, in ascending order.
    pub lengths: Vec<usize>,
    pub chirps: Vec<ChirpRange>,
    /// Scales the step from one chirp rate to the next.
    pub chirp_resolution: f64,
    pub smoothing: Smoothing,
    pub spike: PeakRules,
    /// The FFT length that gets the autocorrelation search, and its rules.
    pub autocorr: Option<(usize, PeakRules)>,
    pub gaussian: GaussianRules,
    pub triplet: TripletRules,
    pub pulse: PulseRules,
    /// The fraction by which successive windows of the pulse and triplet searches overlap.
    pub window_overlap: f64,
    /// The slew rates at which the workunit counts as a drift scan.
    pub drift_degrees_per_s: RangeInclusive<f64>,
    /// The number of signals at which the search overflows, and stops.
    pub max_signals: usize,
    /// The survey that is to be made in place of version 8's search.
    pub survey: Option<Survey>,
}

#[derive(Clone, Debug)]
pub(crate) struct Band {
    pub center_hz: f64,
    /// The frequency of bin 0.
    pub base_hz: f64,
    pub sample_rate_hz: f64,
    /// How many of the splitter's channels make up this band.
    pub channels: usize,
    /// Where subbands overlap, the part of this one that it answers for. The rest is its neighbours'.
    pub own_hz: Option<RangeInclusive<f64>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointing {
    pub time_jd: f64,
    pub ra_hours: f64,
    pub decl_degrees: f64,
}

/// How far, up and down, the chirp rates of some FFT lengths go.
#[derive(Clone, Debug)]
pub(crate) struct ChirpRange {
    pub limit_hz_per_s: f64,
    /// The FFT lengths that the limit applies to, as a bit mask.
    pub lengths: usize,
}

/// Baseline smoothing flattens the spectrum of each `chunk` samples, by a moving average of `boxcar` bins.
#[derive(Clone, Debug)]
pub(crate) struct Smoothing {
    pub chunk: usize,
    pub boxcar: usize,
}

/// The threshold for spikes or autocorrelations, and the most to report from one spectrum.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PeakRules {
    pub thresh: f64,
    pub per_spectrum: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct GaussianRules {
    pub points: usize,
    pub power_thresh: f64,
    pub peak_thresh: f64,
    pub chisqr_thresh: f64,
    pub null_chisqr_thresh: f64,
    /// How far from either end of the power over time the first fit is centred.
    pub margin_sigmas: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct TripletRules {
    pub thresh: f64,
    pub min_window: usize,
    pub max_window: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct PulseRules {
    pub thresh: f64,
    pub display_thresh: f64,
    pub min_window: usize,
    pub max_window: usize,
    pub max_length: usize,
    /// A folded profile this long or longer is left out of the result.
    pub pot_length: usize,
    /// The length of a window, in beam crossings.
    pub beams: f64,
}

impl Header {
    pub fn parse(header: &Element) -> Result<Self, InputError> {
        let group = header.child("group_info")?;
        let data = group.child("data_desc")?;
        let receiver = group.child("receiver_cfg")?;
        let splitter = group.child("splitter_cfg")?;
        let analysis = group.child("analysis_cfg")?;
        let band = Band::parse(header.child("subband_desc")?, splitter)?;
        let sample_count = count_in(data, "nsamples", SAMPLE_COUNTS)?;
        let receiver_hz = positive(receiver, "center_freq")? * 1e6;
        Ok(Self {
            name: header.optional("name")?.map_or("", |name| name.text.trim()).to_owned(),
            sample_count,
            bits_per_sample: bits_per_sample(splitter)?,
            recorded_jd: number(data, "time_recorded_jd")?,
            track: track(data.child("coords")?)?,
            angle_range_degrees: not_negative(data, "true_angle_range")?,
            beam_width_degrees: positive(receiver, "beam_width")? * receiver_hz / band.center_hz,
            band,
            lengths: lengths(analysis, sample_count)?,
            chirps: chirps(analysis.child("chirps")?)?,
            chirp_resolution: positive(analysis, "chirp_resolution")?,
            smoothing: Smoothing::parse(analysis)?,
            spike: PeakRules::parse(analysis, "spike_thresh", "spikes_per_spectrum")?,
            autocorr: autocorr(analysis)?,
            gaussian: GaussianRules::parse(analysis)?,
            triplet: TripletRules::parse(analysis)?,
            pulse: PulseRules::parse(analysis)?,
            window_overlap: not_negative(analysis, "pot_overlap_factor")?,
            drift_degrees_per_s: not_negative(analysis, "pot_min_slew")?
                ..=not_negative(analysis, "pot_max_slew")?,
            max_signals: count_in(analysis, "max_signals", 1..=MAX_SIGNALS)?,
            survey: survey(header)?,
        })
    }

    pub fn duration_s(&self) -> f64 {
        self.sample_count as f64 / self.band.sample_rate_hz
    }

    /// Whether the beam moved at a rate at which sources rise and fall as Gaussians.
    pub fn is_drift_scan(&self) -> bool {
        self.drift_degrees_per_s.contains(&(self.angle_range_degrees / self.duration_s()))
    }

    pub fn chirp_limits_hz_per_s(&self) -> Vec<f64> {
        self.chirps.iter().map(|chirp| chirp.limit_hz_per_s).collect()
    }
}

impl Band {
    fn parse(subband: &Element, splitter: &Element) -> Result<Self, InputError> {
        Ok(Self {
            center_hz: positive(subband, "center")?,
            base_hz: number(subband, "base")?,
            sample_rate_hz: positive(subband, "sample_rate")?,
            channels: count_in(splitter, "ifft_len", AT_LEAST_ONE)?,
            own_hz: own_range(subband)?,
        })
    }
}

impl Smoothing {
    fn parse(analysis: &Element) -> Result<Self, InputError> {
        let chunk = count_in(analysis, "bsmooth_chunk_size", 2..=*SAMPLE_COUNTS.end())?;
        Ok(Self { chunk, boxcar: count_in(analysis, "bsmooth_boxcar_length", 1..=chunk / 2)? })
    }
}

impl PeakRules {
    fn parse(analysis: &Element, thresh: &str, per_spectrum: &str) -> Result<Self, InputError> {
        Ok(Self {
            thresh: positive(analysis, thresh)?,
            per_spectrum: count_in(analysis, per_spectrum, 1..=1000)?,
        })
    }
}

impl GaussianRules {
    fn parse(analysis: &Element) -> Result<Self, InputError> {
        let null = "gauss_null_chi_sq_thresh";
        Ok(Self {
            points: count_in(analysis, "gauss_pot_length", GAUSSIAN_POINTS)?,
            power_thresh: not_negative(analysis, "gauss_power_thresh")?,
            peak_thresh: not_negative(analysis, "gauss_peak_power_thresh")?,
            chisqr_thresh: positive(analysis, "gauss_chi_sq_thresh")?,
            null_chisqr_thresh: if is_set(analysis, null)? {
                positive(analysis, null)?
            } else {
                DEFAULT_NULL_CHISQR_THRESH
            },
            margin_sigmas: not_negative(analysis, "pot_t_offset")?,
        })
    }
}

impl TripletRules {
    fn parse(analysis: &Element) -> Result<Self, InputError> {
        Ok(Self {
            thresh: positive(analysis, "triplet_thresh")?,
            min_window: count_in(analysis, "triplet_min", AT_LEAST_ONE)?,
            max_window: analysis.count("triplet_max")?,
        })
    }
}

impl PulseRules {
    fn parse(analysis: &Element) -> Result<Self, InputError> {
        Ok(Self {
            thresh: positive(analysis, "pulse_thresh")?,
            display_thresh: not_negative(analysis, "pulse_display_thresh")?,
            min_window: count_in(analysis, "pulse_min", AT_LEAST_ONE)?,
            max_window: count_in(analysis, "pulse_max", AT_LEAST_ONE)?,
            max_length: analysis.count("pulse_fft_max")?,
            pot_length: analysis.count("pulse_pot_length")?,
            beams: positive(analysis, "pulse_beams")?,
        })
    }
}

fn survey(header: &Element) -> Result<Option<Survey>, InputError> {
    let survey = Survey::within(header)?;
    if let Some(survey) = &survey {
        survey.check()?;
    }
    Ok(survey)
}

fn own_range(subband: &Element) -> Result<Option<RangeInclusive<f64>>, InputError> {
    if subband.optional("own_low")?.or(subband.optional("own_high")?).is_none() {
        return Ok(None);
    }
    let low = number(subband, "own_low")?;
    let high = number(subband, "own_high")?;
    if low > high {
        return Err(subband.child_error("own_high", format!("is {high}, but own_low is {low}")));
    }
    Ok(Some(low..=high))
}

fn bits_per_sample(splitter: &Element) -> Result<usize, InputError> {
    let data_type = splitter.child("data_type")?.text.trim();
    if !["encoded", "sun_binary"].contains(&data_type) {
        let cause = format!("{data_type:?} is neither \"encoded\" nor \"sun_binary\"");
        return Err(splitter.child_error("data_type", cause));
    }
    let field = "wu_bits_per_sample";
    if !is_set(splitter, field)? {
        return Ok(2);
    }
    match splitter.count(field)? {
        bits @ (2 | 4 | 8 | 16) => Ok(bits),
        bits => Err(splitter.child_error(field, format!("is {bits}, but must be 2, 4, 8 or 16"))),
    }
}

fn track(coords: &Element) -> Result<Vec<Pointing>, InputError> {
    let pointing = |entry: &Element| {
        Ok(Pointing {
            time_jd: number(entry, "time")?,
            ra_hours: number(entry, "ra")?,
            decl_degrees: number(entry, "dec")?,
        })
    };
    let track: Vec<_> = coords.all("coordinate_t").map(pointing).collect::<Result<_, _>>()?;
    if track.len() < 2 {
        return Err(coords.child_error("coordinate_t", format!("found {}, need two or more", track.len())));
    }
    Ok(track)
}

fn lengths(analysis: &Element, sample_count: usize) -> Result<Vec<usize>, InputError> {
    let field = "analysis_fft_lengths";
    let bits = count_in(analysis, field, AT_LEAST_ONE)?;
    let lengths: Vec<usize> = (0..32).map(|bit| 1 << bit).filter(|length| bits & length != 0).collect();
    for length in &lengths {
        let invalid = |problem: String| {
            analysis.child_error(field, format!("asks for an FFT of {length}, but {problem}"))
        };
        if !FFT_LENGTHS.contains(length) {
            return Err(invalid(format!(
                "lengths run from {} to {}",
                FFT_LENGTHS.start(),
                FFT_LENGTHS.end()
            )));
        }
        if !sample_count.is_multiple_of(*length) {
            return Err(invalid(format!("that does not divide nsamples, {sample_count}")));
        }
    }
    Ok(lengths)
}

fn chirps(chirps: &Element) -> Result<Vec<ChirpRange>, InputError> {
    let range = |entry: &Element| {
        Ok(ChirpRange {
            limit_hz_per_s: not_negative(entry, "chirp_limit")?,
            lengths: entry.count("fft_len_flags")?,
        })
    };
    chirps.all("chirp_parameter_t").map(range).collect()
}

fn autocorr(analysis: &Element) -> Result<Option<(usize, PeakRules)>, InputError> {
    if !is_set(analysis, "autocorr_fftlen")? {
        return Ok(None);
    }
    let rules = PeakRules::parse(analysis, "autocorr_thresh", "autocorr_per_spectrum")?;
    Ok(Some((analysis.count("autocorr_fftlen")?, rules)))
}

/// Whether an optional field is given. A value of 0 means the same as an absent field.
fn is_set(parent: &Element, name: &str) -> Result<bool, InputError> {
    Ok(parent.optional(name)?.is_some() && parent.number(name)? != 0.0)
}

fn number(parent: &Element, name: &str) -> Result<f64, InputError> {
    match parent.number(name)? {
        value if value.abs() <= LARGEST => Ok(value),
        value => Err(parent.child_error(name, format!("is {value:e}, but the limit is {LARGEST:e}"))),
    }
}

fn positive(parent: &Element, name: &str) -> Result<f64, InputError> {
    match number(parent, name)? {
        value if value >= LARGEST.recip() => Ok(value),
        value if value > 0.0 => Err(parent.child_error(name, format!("is {value:e}, which is too small"))),
        value => Err(parent.child_error(name, format!("is {value}, but must be above 0"))),
    }
}

fn not_negative(parent: &Element, name: &str) -> Result<f64, InputError> {
    match number(parent, name)? {
        value if value >= 0.0 => Ok(value.abs()),
        value => Err(parent.child_error(name, format!("is {value}, but must not be negative"))),
    }
}

fn count_in(parent: &Element, name: &str, range: RangeInclusive<usize>) -> Result<usize, InputError> {
    match parent.count(name)? {
        count if range.contains(&count) => Ok(count),
        count => {
            let cause = format!("is {count}, but must be from {} to {}", range.start(), range.end());
            Err(parent.child_error(name, cause))
        }
    }
}
