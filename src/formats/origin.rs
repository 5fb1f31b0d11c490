//! What was observed, and from where. No search needs this, but comparing scans does.

use super::xml::Element;

/// Telescopes by the names that recorders give them, with the sites that SETI@home's workunits state.
const TELESCOPES: [(&[&str], Site); 2] = [
    (
        &["GBT", "GB", "Green Bank"],
        Site { latitude_degrees: 38.433129, longitude_degrees: -79.83984, height_m: Some(824.363) },
    ),
    (
        &["Arecibo", "AO"],
        Site { latitude_degrees: 18.3435, longitude_degrees: -66.753083333, height_m: Some(497.0) },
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
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub latitude_degrees: f64,
    /// East is positive.
    pub longitude_degrees: f64,
    pub height_m: Option<f64>,
}

impl Site {
    pub fn of_telescope(name: &str) -> Option<Self> {
        let has_name = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        TELESCOPES.into_iter().find(|(names, _)| has_name(names)).map(|(_, site)| site)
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
            for parent in header.descendants_mut(&["group_info", parent]) {
                parent.children.extend(value.as_ref().map(|value| Element::leaf(tag, value)));
            }
        }
    }
}
