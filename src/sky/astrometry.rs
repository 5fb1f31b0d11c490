//! Where an antenna on the turning Earth points, and how fast it moves that way.
//!
//! The Doppler shift is that of the first order, to the solar system's barycentre. It leaves out a few metres a second of
//! relativity, which hardly change. The ephemeris and the Earth's rotation come from `sofars`, which is derived from the
//! IAU's SOFA library.

use std::collections::HashMap;

use sofars::astro::{IauAstrom, apco13, atoc13};

use super::track::Track;
use crate::formats::origin::Site;

/// How fast the Earth's turning can change a drift, in Hz/s² for each Hz of the tone's frequency.
pub(crate) const CURVATURE: f64 = 1.2e-5 / 1.4e9;
const MINUTES_PER_DAY: f64 = 1440.0;
/// The years 1960 to 2100, in which UTC and the ephemeris are both defined.
const KNOWN_JD: std::ops::Range<f64> = 2_436_934.5..2_488_069.5;

/// The right ascension in hours and the declination in degrees, both J2000, of an azimuth and an elevation. The air's
/// refraction is left out.
pub(crate) fn pointing(site: Site, time_jd: f64, [azimuth, elevation]: [f64; 2]) -> Option<[f64; 2]> {
    if !KNOWN_JD.contains(&time_jd) {
        return None;
    }
    let [east, north, height_m] = place(site);
    let [azimuth, from_zenith] = [azimuth, 90.0 - elevation].map(f64::to_radians);
    let found = atoc13(
        "A",
        azimuth,
        from_zenith,
        time_jd,
        0.0,
        0.0,
        east,
        north,
        height_m,
        0.0,
        0.0,
        0.0,
        0.0,
        0.0,
        1.0,
    );
    found.ok().map(|(ra, decl)| [(ra.to_degrees() / 15.0).rem_euclid(24.0), decl.to_degrees()])
}

/// Radians east, radians north, and metres.
fn place(site: Site) -> [f64; 3] {
    [site.longitude_degrees.to_radians(), site.latitude_degrees.to_radians(), site.height_m.unwrap_or(0.0)]
}

/// Remembers each site's velocity at whole minutes, because working one out is slow. A straight line between two is
/// within 2 mm/s of the truth.
#[derive(Default)]
pub(crate) struct Velocities(HashMap<([u64; 3], u64), Option<[f64; 3]>>);

/// What the telescope's motion does to a signal at one time.
#[derive(Clone, Copy)]
pub(crate) struct DopplerShift {
    factor: f64,
    /// How fast that factor changes, per second.
    change: f64,
}

impl DopplerShift {
    pub fn at_barycentre(self, seen: Track) -> Track {
        Track::through(
            seen.frequency * self.factor,
            seen.time,
            seen.drift * self.factor + seen.frequency * self.change,
        )
    }

    pub fn at_telescope(self, sent: Track) -> Track {
        let frequency = sent.frequency / self.factor;
        Track::through(frequency, sent.time, (sent.drift - frequency * self.change) / self.factor)
    }
}

impl Velocities {
    /// What a frequency that is seen from this site and direction is multiplied by. The direction is in J2000
    /// coordinates: right ascension in hours, and declination in degrees.
    pub fn doppler_factor(&mut self, site: Site, time_jd: f64, direction: [f64; 2]) -> Option<f64> {
        Some(self.shift(site, time_jd, direction)?.factor)
    }

    /// That factor, and how it changes.
    pub fn shift(
        &mut self,
        site: Site,
        time_jd: f64,
        [ra_hours, decl_degrees]: [f64; 2],
    ) -> Option<DopplerShift> {
        if !KNOWN_JD.contains(&time_jd) {
            return None;
        }
        let minutes = time_jd * MINUTES_PER_DAY;
        let before = self.at_minute(site, minutes as u64)?;
        let after = self.at_minute(site, minutes as u64 + 1)?;
        let (sin_ra, cos_ra) = libm::sincos((15.0 * ra_hours).to_radians());
        let (sin_decl, cos_decl) = libm::sincos(decl_degrees.to_radians());
        let towards = |[x, y, z]: [f64; 3]| (x * cos_ra + y * sin_ra) * cos_decl + z * sin_decl;
        let per_minute = towards(after) - towards(before);
        let factor = (1.0 + towards(before) + per_minute * minutes.fract()).recip();
        Some(DopplerShift { factor, change: -factor * factor * per_minute / 60.0 })
    }

    /// The velocity over that of light.
    fn at_minute(&mut self, site: Site, minute: u64) -> Option<[f64; 3]> {
        let place = place(site);
        *self.0.entry((place.map(f64::to_bits), minute)).or_insert_with(|| {
            let mut frame = IauAstrom::default();
            let [east, north, height_m] = place;
            let day = minute as f64 / MINUTES_PER_DAY;
            // UT1 is taken for UTC, which costs up to 0.03 m/s. The pole's wander and the air do not matter.
            apco13(day, 0.0, 0.0, east, north, height_m, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, &mut frame, &mut 0.0)
                .ok()
                .map(|_| frame.v)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fixed_antenna_points_where_astropy_says() {
        let cases = [
            ([38.433129, -79.83984], 2458406.4972717, [180.0, 45.0], [20.160265, -6.624590]),
            ([-32.9984, 148.2635], 2458602.9, [75.0, 20.0], [14.285163, 1.103136]),
        ];
        for ([latitude_degrees, longitude_degrees], time_jd, direction, [ra_hours, decl_degrees]) in cases {
            let found =
                pointing(Site { latitude_degrees, longitude_degrees, height_m: None }, time_jd, direction)
                    .unwrap();
            assert!((15.0 * (found[0] - ra_hours)).hypot(found[1] - decl_degrees) < 0.002, "{found:?}");
        }
    }

    #[test]
    fn the_velocity_is_within_a_tenth_of_a_metre_a_second_of_astropys() {
        // The site, the time, the direction, and the velocity in that direction that astropy 8.0.3 gives. The last is on a day
        // with a leap second.
        let cases = [
            ([38.433129, -79.83984, 824.363], 2457976.6058873, [15.170476477, -16.370849], -29637.374),
            ([38.433129, -79.83984, 824.363], 2458406.4972717, [17.606919924, 68.333201], 1250.802),
            ([18.3435, -66.753083333, 497.0], 2454167.25, [5.5, 22.0], -29359.402),
            ([-32.9984, 148.2635, 415.0], 2458602.9, [14.495, -62.68], 7856.016),
            ([0.0, 10.0, 0.0], 2460400.123, [23.9, 0.5], 4904.264),
            ([78.2, 15.6, 450.0], 2457754.4995, [11.0, 80.0], 2607.657),
        ];
        for ([latitude_degrees, longitude_degrees, height_m], time_jd, direction, expected) in cases {
            let site = Site { latitude_degrees, longitude_degrees, height_m: Some(height_m) };
            let factor = Velocities::default().doppler_factor(site, time_jd, direction).unwrap();
            let found = (factor.recip() - 1.0) * 299_792_458.0;
            assert!((found - expected).abs() < 0.1, "{found} m/s, not {expected}");
            assert_eq!(Velocities::default().doppler_factor(site, 0.0, direction), None);
        }
    }
}
