//! What was observed, and from where. No search needs this, but comparing scans does.

use serde::Serialize;

use super::xml::Element;

/// Telescopes by the names that recorders give them, with their sites. The first two are as SETI@home's workunits
/// state them.
const TELESCOPES: [(&[&str], Site); 9] = [
    (
        &["GBT", "GB", "Green Bank"],
        Site { latitude_degrees: 38.433129, longitude_degrees: -79.83984, height_m: Some(824.363) },
    ),
    (
        &["Arecibo", "AO"],
        Site { latitude_degrees: 18.3435, longitude_degrees: -66.753083333, height_m: Some(497.0) },
    ),
    (
        &["Parkes", "Murriyang"],
        Site { latitude_degrees: -32.9984, longitude_degrees: 148.2635, height_m: Some(415.0) },
    ),
    (&["Effelsberg"], Site { latitude_degrees: 50.5247, longitude_degrees: 6.8828, height_m: Some(417.0) }),
    (
        &["Sardinia", "SRT"],
        Site { latitude_degrees: 39.4931, longitude_degrees: 9.2452, height_m: Some(672.0) },
    ),
    (&["FAST"], Site { latitude_degrees: 25.6529, longitude_degrees: 106.8567, height_m: Some(1110.0) }),
    (
        &["MeerKAT"],
        Site { latitude_degrees: -30.711056, longitude_degrees: 21.443889, height_m: Some(1086.6) },
    ),
    (
        &["ATA", "Allen", "Allen Telescope Array", "Hat Creek"],
        Site { latitude_degrees: 40.817431, longitude_degrees: -121.470736, height_m: Some(1019.2) },
    ),
    (
        &["VLA", "JVLA", "EVLA", "Very Large Array"],
        Site { latitude_degrees: 34.078749, longitude_degrees: -107.617728, height_m: Some(2124.0) },
    ),
];

/// Each field is `None` if the recording does not state it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub target: Option<String>,
    pub telescope: Option<String>,
    pub site: Option<Site>,
    /// Whether the two polarisations are `linear` or `circular`.
    pub feed: Option<&'static str>,
}

/// Where a telescope stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Site {
    /// North is positive.
    pub latitude_degrees: f64,
    /// East is positive.
    pub longitude_degrees: f64,
    /// The height above the reference ellipsoid, if it is known.
    pub height_m: Option<f64>,
}

impl Site {
    /// The site of a well-known telescope, such as `GBT` or `Parkes`.
    pub fn of_telescope(name: &str) -> Option<Self> {
        let has_name = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        TELESCOPES.into_iter().find(|(names, _)| has_name(names)).map(|(_, site)| site)
    }

    /// The first name of each telescope that [`Self::of_telescope`] knows.
    pub(crate) fn telescopes() -> [&'static str; TELESCOPES.len()] {
        TELESCOPES.map(|(names, _)| names[0])
    }

    /// `None` unless the latitude and the longitude are angles that a place can have, and the height one on Earth.
    pub(crate) fn checked(self) -> Option<Self> {
        let is_on_earth = self.height_m.is_none_or(|height_m| height_m.abs() <= 1e4);
        (self.latitude_degrees.abs() <= 90.0 && self.longitude_degrees.abs() <= 360.0 && is_on_earth)
            .then_some(self)
    }

    /// The site that a workunit's header states.
    ///
    /// A version 8 result keeps only the older tags, in which Green Bank's longitude has the wrong sign. So those serve
    /// only to recognise a telescope.
    pub(crate) fn in_header(header: &Element) -> Option<Self> {
        const NEAR_DEGREES: f64 = 0.05;
        let receiver = header.all("group_info").next()?.all("receiver_cfg").next()?;
        let number = |tag: &str| receiver.number(tag).ok();
        if let Some((latitude_degrees, longitude_degrees)) =
            number("glat").zip(number("glon")).filter(|&place| place != (0.0, 0.0))
        {
            return Self { latitude_degrees, longitude_degrees, height_m: number("galt") }.checked();
        }
        let latitude = number("latitude")?;
        let longitude = number("longitude")?;
        let is_there = |site: &Self| {
            (site.latitude_degrees - latitude).hypot(site.longitude_degrees.abs() - longitude.abs())
                < NEAR_DEGREES
        };
        TELESCOPES.into_iter().map(|(_, site)| site).find(is_there)
    }
}

impl Origin {
    /// Adds these facts to the header of a workunit of one polarisation. The stock application knows all the
    /// tags but `target` and `pol_number`, and passes over those.
    pub fn add_to(&self, header: &mut Element, polarisation: usize) {
        let text = |number: Option<f64>| number.map(|number| number.to_string());
        let fields = [
            ("data_desc", "target", self.target.clone()),
            ("receiver_cfg", "name", self.telescope.clone()),
            ("receiver_cfg", "glat", text(self.site.map(|site| site.latitude_degrees))),
            ("receiver_cfg", "glon", text(self.site.map(|site| site.longitude_degrees))),
            ("receiver_cfg", "galt", text(self.site.and_then(|site| site.height_m))),
            ("receiver_cfg", "polarization", self.feed.map(str::to_owned)),
            ("receiver_cfg", "pol_number", Some(polarisation.to_string())),
        ];
        for (parent, tag, value) in fields {
            let Some(value) = value else { continue };
            for parent in header.descendants_mut(&["group_info", parent]) {
                parent.children.push(Element::leaf(tag, &value));
            }
        }
    }
}

/// An angle with minutes and seconds, such as `-00:30:00`, in the unit of its first number.
pub(crate) fn sexagesimal(text: &str) -> Option<f64> {
    let parts: Option<Vec<f64>> = text.split(':').map(|part| part.trim().parse().ok()).collect();
    let size = parts?.iter().rev().fold(0.0, |lesser, part| part.abs() + lesser / 60.0);
    let angle = if text.starts_with('-') { -size } else { size };
    angle.is_finite().then_some(angle)
}
