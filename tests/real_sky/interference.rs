//! The kinds of transmitter that a receiver meets, each with random figures.

use std::f64::consts::TAU;
use std::rc::Rc;

use crate::sky::Sky;

/// What has been added to a sky.
pub struct Transmitter {
    /// Its figures, in words.
    pub name: String,
    /// The frequency of its middle at each time.
    pub hz_at: Rc<dyn Fn(f64) -> f64>,
    /// How far a hit's track, or a zone's middle, may be from that.
    pub reach_hz: f64,
    /// Its mean C/N0, if it is a single line.
    pub cn0_hz: Option<f64>,
}

pub struct Bursts {
    pub name: String,
    /// That of the noise, bursts included.
    pub mean_power: f64,
}

/// Each adds its kind at about this frequency.
pub const KINDS: [fn(&mut Sky, f64) -> Transmitter; 11] = [
    steady,
    warming,
    wandering,
    far_satellite,
    near_satellite,
    modulated,
    keyed,
    comb,
    hump,
    twinkling,
    spacecraft,
];

fn line(sky: &mut Sky, name: String, cn0_hz: f64, hz_at: impl Fn(f64) -> f64 + 'static) -> Transmitter {
    sky.add(&hz_at, |_| cn0_hz);
    Transmitter {
        name: format!("{name}, C/N0 {cn0_hz:.0}"),
        hz_at: Rc::new(hz_at),
        reach_hz: 1.0,
        cn0_hz: Some(cn0_hz),
    }
}

fn steady(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(5.0, 2e5);
    line(sky, "steady".into(), cn0_hz, move |_| hz)
}

/// An oscillator that has just been switched on.
fn warming(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(5.0, 2e4);
    let change_hz = sky.random.sign() * sky.random.scale(20.0, 200.0);
    let time_s = sky.random.scale(150.0, 1500.0);
    line(sky, format!("warming by {change_hz:.0} Hz in {time_s:.0} s"), cn0_hz, move |now_s| {
        hz + change_hz * (-now_s / time_s).exp()
    })
}

fn wandering(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(15.0, 2e4);
    let reach_hz = sky.random.scale(2.0, 30.0);
    let time_s = sky.random.scale(25.0, 150.0);
    let meander = sky.random.meander(time_s);
    line(sky, format!("wandering by {reach_hz:.0} Hz in {time_s:.0} s"), cn0_hz, move |now_s| {
        hz + reach_hz * meander(now_s)
    })
}

fn far_satellite(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(4.0, 2e4);
    let drift = sky.random.sign() * sky.random.scale(0.1, 0.6);
    let bend = sky.random.sign() * sky.random.scale(3e-5, 1e-3);
    line(sky, format!("far satellite bending by {bend:.5}"), cn0_hz, move |now_s| {
        hz + (drift + bend * now_s / 2.0) * now_s
    })
}

/// It sweeps over much of the band, and so over the others.
fn near_satellite(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(500.0, 2e5);
    let overhead_s = sky.random.uniform(-100.0, 200.0);
    let time_s = sky.random.scale(150.0, 400.0);
    let doppler_hz = move |now_s: f64| -9000.0 * ((now_s - overhead_s) / time_s).tanh();
    let middle_hz = doppler_hz(sky.seconds / 2.0);
    line(sky, "near satellite".into(), cn0_hz, move |now_s| hz / 2.0 + doppler_hz(now_s) - middle_hz)
}

fn modulated(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(250.0, 2e4);
    let deviation_hz = sky.random.scale(20.0, 100.0);
    let beat_hz = sky.random.scale(2.0, 20.0);
    sky.add(|now_s| hz + deviation_hz * (TAU * beat_hz * now_s).sin(), |_| cn0_hz);
    let name = format!("modulated by {deviation_hz:.0} Hz at {beat_hz:.1} Hz, C/N0 {cn0_hz:.0}");
    Transmitter { name, hz_at: Rc::new(move |_| hz), reach_hz: deviation_hz, cn0_hz: None }
}

fn keyed(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(30.0, 2e4);
    let period_s = sky.random.scale(1.0, 40.0);
    let duty = sky.random.uniform(0.2, 0.8);
    sky.add(|_| hz, |now_s| if (now_s / period_s).fract() < duty { cn0_hz } else { 0.0 });
    let name = format!("keyed for {duty:.2} of {period_s:.1} s, C/N0 {cn0_hz:.0}");
    Transmitter { name, hz_at: Rc::new(move |_| hz), reach_hz: 2.0, cn0_hz: None }
}

fn comb(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(5.0, 200.0);
    let spacing_hz = sky.random.scale(20.0, 60.0);
    let meander = sky.random.meander(300.0);
    for tooth in -3..=3 {
        sky.add(|now_s| hz + f64::from(tooth) * spacing_hz + meander(now_s), |_| cn0_hz);
    }
    let name = format!("comb at {spacing_hz:.1} Hz, C/N0 {cn0_hz:.0}");
    Transmitter {
        name,
        hz_at: Rc::new(move |now_s| hz + meander(now_s)),
        reach_hz: 1.0,
        cn0_hz: Some(7.0 * cn0_hz),
    }
}

fn hump(sky: &mut Sky, hz: f64) -> Transmitter {
    let width_hz = sky.random.scale(100.0, 300.0);
    let height = sky.random.scale(1.5, 25.0);
    sky.add_hump(|_| hz, width_hz, height);
    Transmitter {
        name: format!("hump of {height:.1}, {width_hz:.0} Hz wide"),
        hz_at: Rc::new(move |_| hz),
        reach_hz: width_hz,
        cn0_hz: None,
    }
}

/// A tone whose strength scintillates.
fn twinkling(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(6.0, 60.0);
    let drift = sky.random.uniform(-0.6, 0.6);
    let [real, imaginary] = [(); 2].map(|()| sky.random.meander(10.0));
    sky.add(
        |now_s| hz + drift * now_s,
        |now_s| cn0_hz * (real(now_s).powi(2) + imaginary(now_s).powi(2)) / 2.0,
    );
    Transmitter {
        name: format!("twinkling, C/N0 {cn0_hz:.0}"),
        hz_at: Rc::new(move |now_s| hz + drift * now_s),
        reach_hz: 1.0,
        cn0_hz: None,
    }
}

/// A carrier between two sidebands.
fn spacecraft(sky: &mut Sky, hz: f64) -> Transmitter {
    let cn0_hz = sky.random.scale(8.0, 100.0);
    let drift = sky.random.uniform(-0.6, 0.6);
    let offset_hz = sky.random.scale(40.0, 120.0);
    for side in [-1.0, 1.0] {
        sky.add(|now_s| hz + side * offset_hz + drift * now_s, |_| cn0_hz / 4.0);
    }
    line(sky, format!("spacecraft with sidebands at {offset_hz:.0} Hz"), cn0_hz, move |now_s| {
        hz + drift * now_s
    })
}

/// Bursts that fill the band. They are made of the sky's own noise, so they must come first.
pub fn add_bursts(sky: &mut Sky) -> Bursts {
    let period_s = sky.random.scale(0.5, 12.0);
    let duty = sky.random.scale(0.02, 0.2);
    let power = sky.random.scale(5.0, 100.0);
    sky.amplify(|now_s| if (now_s / period_s).fract() < duty { power } else { 1.0 });
    let name = format!("bursts of {power:.0} for {duty:.2} of {period_s:.1} s");
    Bursts { name, mean_power: 1.0 + duty * (power - 1.0) }
}
