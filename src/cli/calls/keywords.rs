//! Turns keywords into a command's flags, and the flags in its messages back into keywords.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgAction, Args, Command};
use regex_lite::{Captures, Regex};

use crate::cli::antenna_args::SiteArg;
use crate::cli::{UsageError, definition, report, run, split, tones, values};

/// A flag's name with `_` for `-`, and its value.
pub type Keyword = (String, Value);

/// What a keyword is set to.
#[derive(Clone, Debug)]
pub enum Value {
    /// A flag that takes no value is given, or is not.
    Switch(bool),
    /// What a user would type, which may be a number or a path.
    Text(OsString),
    /// The parts of one value, such as the ends of a range, or the values of a flag that may be given many times.
    List(Vec<Value>),
}

/// Each has its own keywords.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    /// Those of the search for tones.
    Tones,
    /// Those of version 8's search.
    Run,
    /// What that search takes too, if it must cut samples into workunits.
    Cut,
    /// [`CatalogueHandle::collect`](super::CatalogueHandle::collect)
    Collect,
    /// [`CatalogueHandle::list`](super::CatalogueHandle::list)
    List,
    /// [`CatalogueHandle::report`](super::CatalogueHandle::report)
    Report,
}

impl Call {
    fn command(self) -> Command {
        let empty = Command::new("call").no_binary_name(true).disable_help_flag(true);
        match self {
            Self::Tones => tones::Arguments::augment_args(empty),
            Self::Run => run::Arguments::augment_args(empty),
            Self::Cut => split::Arguments::augment_args(empty)
                .mut_arg("output", |output| output.required_unless_present("recordings")),
            Self::Collect => SiteArg::augment_args(empty),
            Self::List | Self::Report => report::Arguments::augment_args(empty),
        }
    }

    /// The keywords for those of its command's flags that mean nothing to it.
    fn left_out(self) -> &'static [&'static str] {
        match self {
            Self::Cut => &["output", "dry_run", "chirp_limits", "survey", "mask", "min_drift", "threads"],
            Self::List => &["output", "format", "candidates", "pictures"],
            Self::Report => &["output"],
            Self::Tones | Self::Run | Self::Collect => &[],
        }
    }

    /// Its keywords, each with its help.
    pub fn keywords(self) -> Vec<(String, String)> {
        let command = self.command();
        let entry = |flag: &Arg| {
            let mut help = without_flags(&flag.get_help()?.to_string());
            if let [default] = flag.get_default_values() {
                help += &format!(" [default: {}]", default.display());
            }
            Some((flag.get_long()?.replace('-', "_"), help))
        };
        let entries = command.get_arguments().filter_map(entry);
        entries.filter(|(name, _)| !self.left_out().contains(&name.as_str())).collect()
    }

    pub(super) fn takes(self, name: &str) -> bool {
        self.flag_named(&self.command(), name).is_some()
    }

    fn flag_named<'a>(self, command: &'a Command, name: &str) -> Option<&'a Arg> {
        let is_named = |flag: &&Arg| {
            let mut longs = flag.get_long().into_iter().chain(flag.get_all_aliases().into_iter().flatten());
            longs.any(|long| long.replace('-', "_") == name)
        };
        command.get_arguments().find(is_named).filter(|_| !self.left_out().contains(&name))
    }

    /// The command's arguments, with these inputs.
    pub(super) fn parse<Arguments: Args>(
        self,
        inputs: &[PathBuf],
        keywords: &[Keyword],
    ) -> Result<Arguments> {
        let command = self.command();
        let mut typed = Vec::new();
        for (name, value) in keywords {
            let flag = self.flag_named(&command, name).ok_or_else(|| self.unknown(name))?;
            let words = words_for(flag, value);
            typed.extend(words.ok_or_else(|| UsageError(format!("{name} cannot be {}", value.kind())))?);
        }
        typed.push("--".into());
        typed.extend(inputs.iter().map(OsString::from));
        let matches = command.try_get_matches_from(typed).map_err(usage_error)?;
        Ok(Arguments::from_arg_matches(&matches).map_err(usage_error)?)
    }

    fn unknown(self, name: &str) -> UsageError {
        let names = Vec::from_iter(self.keywords().into_iter().map(|(name, _)| name));
        UsageError(format!("there is no argument {name} here, but there are {}", names.join(", ")))
    }
}

impl Value {
    fn kind(&self) -> &'static str {
        match self {
            Self::Switch(_) => "True or False",
            Self::Text(_) => "a number or a text",
            Self::List(_) => "such a list",
        }
    }

    /// It as one value of a flag.
    fn text(&self, separator: &str) -> Option<OsString> {
        match self {
            Self::Switch(is_on) => Some(is_on.to_string().into()),
            Self::Text(text) => Some(text.clone()),
            Self::List(parts) => {
                let text_of =
                    |part: &Self| if let Self::Text(text) = part { Some(text.clone()) } else { None };
                let texts: Vec<OsString> = parts.iter().map(text_of).collect::<Option<_>>()?;
                Some(texts.join(separator.as_ref()))
            }
        }
    }

    fn is_frequency(&self) -> bool {
        matches!(self, Self::Text(text) if values::hertz(&text.to_string_lossy()).is_ok())
    }
}

/// What a user would type to give a flag this value, if it can have one of that kind.
fn words_for(flag: &Arg, value: &Value) -> Option<Vec<OsString>> {
    let long = format!("--{}", flag.get_long()?);
    let needs_no_value = !flag.get_action().takes_values() || flag.is_require_equals_set();
    let form = flag.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
    let is_range = form.starts_with("LOW-") || form.starts_with("FROM-");
    let separator = match form {
        "I/N" => "/",
        _ if is_range => "-",
        _ => ",",
    };
    let values = match value {
        Value::Switch(is_on) if needs_no_value => return Some(Vec::from_iter(is_on.then(|| long.into()))),
        // Only an answer, such as that of `off_target`, can be true or false.
        Value::Switch(_) if form != "ANSWER" => return None,
        _ if !flag.get_action().takes_values() => return None,
        Value::List(ends) if is_range && ends.len() == 2 && ends.iter().all(Value::is_frequency) => {
            std::slice::from_ref(value)
        }
        Value::List(values) if matches!(flag.get_action(), ArgAction::Append) => values,
        _ => std::slice::from_ref(value),
    };
    // With `=`, no value can be taken for a flag.
    let word = |value: &Value| Some(OsString::from_iter([format!("{long}=").into(), value.text(separator)?]));
    values.iter().map(word).collect()
}

/// The first paragraph of the parser's message, on one line.
fn usage_error(error: clap::Error) -> UsageError {
    let message = error.render().to_string();
    let paragraph = message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    UsageError(Vec::from_iter(paragraph.split_whitespace()).join(" "))
}

/// A message or a help text, with the keyword in the place of each of our flags.
pub fn without_flags(text: &str) -> String {
    if !text.contains("--") && !text.contains(" -o") {
        return text.to_owned();
    }
    let commands = definition();
    let longs =
        Vec::from_iter(commands.get_subcommands().flat_map(Command::get_arguments).flat_map(Arg::get_long));
    // The parser follows a flag with the form of its value.
    let flag = Regex::new(r"(^|[ ('])-(?:-([a-z][a-z-]*)|o\b)(?:(?: |\[=)<[^>]*>\]?(?:\.\.\.)?)?");
    let keyword = |found: &Captures| {
        let long = found.get(2).map_or("output", |long| long.as_str());
        if longs.contains(&long) {
            found[1].to_owned() + &long.replace('-', "_")
        } else {
            found[0].to_owned()
        }
    };
    flag.expect("the pattern is valid").replace_all(text, keyword).into_owned()
}
