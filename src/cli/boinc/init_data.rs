//! `init_data.xml`: what the client tells a task. It holds the account key, so it is never logged.
//!
//! Parts of it are free-form and need not be XML, so it is scanned for tags, any of which may be missing.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

const DEFAULT_PERIOD: Duration = Duration::from_secs(300);
/// These elements are skipped, because they may hold tags with the same names as those that we read.
const FOREIGN: [&str; 3] = ["project_preferences", "host_info", "global_preferences"];

#[derive(Clone, Debug, PartialEq)]
pub struct InitData {
    /// The key of the memory that is shared with the client, and on Windows its name.
    pub shm_key: Option<i32>,
    pub mapping_name: Option<String>,
    pub client_pid: Option<i32>,
    /// The CPU time of earlier runs of this task, up to the checkpoint that this run resumes from.
    pub earlier_cpu_s: f64,
    pub checkpoint_period: Duration,
    /// The fractions done that the client expects at the search's start and at its end.
    pub fraction_span: Range<f64>,
    /// The vendor of the assigned GPU, as the client names it.
    pub gpu_type: Option<String>,
    /// That GPU's index among the GPUs of its OpenCL platform.
    pub gpu_in_platform: Option<usize>,
    /// That GPU's index among the GPUs of its vendor.
    pub gpu_of_vendor: Option<usize>,
    /// The number of cores that the client has assigned, which may be a fraction.
    pub cpus: Option<f64>,
    pub project_dir: Option<PathBuf>,
}

impl InitData {
    /// Reads the file. If it is missing, every field has its default.
    pub fn read(path: &Path) -> Self {
        Self::parse(&String::from_utf8_lossy(&crate::formats::file::read(path).unwrap_or_default()))
    }

    pub fn parse(text: &str) -> Self {
        let own = FOREIGN.into_iter().fold(text.to_owned(), |text, name| without(&text, name));
        let text = |name: &str| content_of(&own, name).filter(|content| !content.is_empty());
        let positive =
            |name| text(name)?.parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0);
        let period =
            positive("checkpoint_period").and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self {
            shm_key: text("shm_key").and_then(|key| key.parse().ok()),
            mapping_name: text("comm_obj_name").map(str::to_owned),
            client_pid: text("client_pid").and_then(|pid| pid.parse().ok()).filter(|&pid| pid > 0),
            earlier_cpu_s: positive("wu_cpu_time").unwrap_or(0.0),
            checkpoint_period: period.unwrap_or(DEFAULT_PERIOD),
            fraction_span: positive("fraction_done_start").unwrap_or(0.0)
                ..positive("fraction_done_end").unwrap_or(1.0),
            gpu_type: text("gpu_type").map(str::to_owned),
            gpu_in_platform: text("gpu_opencl_dev_index").and_then(|index| index.parse().ok()),
            gpu_of_vendor: text("gpu_device_num").and_then(|index| index.parse().ok()),
            cpus: positive("ncpus"),
            project_dir: text("project_dir").map(PathBuf::from),
        }
    }
}

/// The trimmed content of the first element of this name.
pub(super) fn content_of<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let opening = format!("<{name}>");
    let rest = &text[text.find(&opening)? + opening.len()..];
    let end = rest.find(&format!("</{name}>"))?;
    Some(rest[..end].trim())
}

/// The text with the element of this name removed.
fn without(text: &str, name: &str) -> String {
    if let Some((before, rest)) = text.split_once(&format!("<{name}>"))
        && let Some((_, after)) = rest.rsplit_once(&format!("</{name}>"))
    {
        return [before, after].concat();
    }
    text.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_projects_own_tags_are_not_taken_for_the_clients() {
        let init = InitData::parse(
            "<app_init_data><project_preferences><ncpus>64</ncpus> & <b></project_preferences>\r\n\
             <ncpus>0.200000</ncpus><gpu_type></gpu_type><gpu_device_num>-1</gpu_device_num>\
             <checkpoint_period> 2.5e-1 </checkpoint_period><shm_key>-1</shm_key>",
        );
        assert_eq!((init.cpus, init.gpu_type, init.gpu_of_vendor), (Some(0.2), None, None));
        assert_eq!((init.checkpoint_period, init.shm_key), (Duration::from_millis(250), Some(-1)));
    }

    #[test]
    fn zeros_and_nonsense_mean_the_defaults() {
        let text = "<checkpoint_period>0</checkpoint_period><client_pid>0</client_pid><ncpus>nan</ncpus>";
        assert_eq!(InitData::parse(text), InitData::parse(""));
        assert_eq!(InitData::parse("").checkpoint_period, DEFAULT_PERIOD);
    }
}
