//! Opens a back end when a search first needs it.

use std::sync::OnceLock;

use crate::compute::threads::thread_count;
use crate::{Backend, Error, Options, Searcher, ToneSearch};

pub struct Searchers {
    options: Options,
    chosen: OnceLock<Searcher>,
    /// This one serves the searches that would be over before a GPU could help.
    on_cpu: OnceLock<Searcher>,
}

impl Searchers {
    pub fn new(options: Options) -> Self {
        Self { options, chosen: OnceLock::new(), on_cpu: OnceLock::new() }
    }

    /// The back end that the options choose.
    pub fn chosen(&self) -> Result<&Searcher, Error> {
        opened(&self.chosen, &self.options)
    }

    pub fn for_tones(&self, search: &ToneSearch) -> Result<&Searcher, Error> {
        if self.options.may_use_cpu() && search.is_quicker_on_cpu(thread_count(self.options.threads)) {
            return opened(&self.on_cpu, &Options { backend: Backend::Cpu, ..self.options.clone() });
        }
        self.chosen()
    }
}

fn opened<'a>(place: &'a OnceLock<Searcher>, options: &Options) -> Result<&'a Searcher, Error> {
    if let Some(searcher) = place.get() {
        return Ok(searcher);
    }
    let searcher = Searcher::new(options)?;
    Ok(place.get_or_init(|| searcher))
}
