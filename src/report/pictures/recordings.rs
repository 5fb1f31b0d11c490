//! Finds a tone search's recording again, and draws from it.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::strip::{Drawing, View};
use crate::catalogue::Search;
use crate::error::Error;
use crate::formats::recording::Recording;
use crate::report::Watch;
use crate::tones::Settings;

/// A drawing for each view, if the recording is where it was or in one of these places.
pub(super) fn draw(
    search: &Search,
    views: &[View],
    places: &[PathBuf],
    watch: Watch,
) -> Result<Vec<Option<Drawing>>, Error> {
    let settings: Option<Settings> =
        search.settings.as_ref().and_then(|text| serde_json::from_str(text).ok());
    let found = settings.as_ref().and_then(|settings| Some((settings, find(search, settings, places)?)));
    let Some((settings, recording)) = found else {
        log::warn!(
            "the samples of {} are gone or have changed, so only the waterfalls that were kept are drawn",
            search.file
        );
        return Ok(views.iter().map(|_| None).collect());
    };
    let tracks = Vec::from_iter(views.iter().map(View::request));
    let go_on =
        |share: f64| if watch(share).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let strips = recording.tones(&settings.options)?.strips(&tracks, &go_on)?;
    Ok(views.iter().zip(strips).map(|(view, strip)| Some(view.draw(&strip?))).collect())
}

fn find(search: &Search, settings: &Settings, places: &[PathBuf]) -> Option<Recording> {
    let first = Path::new(&search.file);
    let name = first.file_name()?;
    let in_place = |place: &PathBuf| if place.is_dir() { place.join(name) } else { place.clone() };
    // Opening a recording costs a checksum, so those of the right name come first.
    let (named, renamed): (Vec<_>, Vec<_>) =
        places.iter().map(in_place).partition(|path| path.file_name() == Some(name));
    let paths = named.into_iter().chain([first.to_owned()]).chain(renamed);
    paths.filter(|path| path.is_file()).find_map(|path| settings.reopen(&path).ok().flatten())
}
