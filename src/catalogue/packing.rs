//! One search as bytes, so that it can pass to another process. They are those of a catalogue that holds it alone.

use rusqlite::MAIN_DB;

use super::database::Catalogue;
use super::inputs::Input;
use super::reading::Extent;
use super::search::Search;
use super::sql::{read_error, write_error};
use crate::error::{Error, InputError};

impl Search {
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let mut catalogue = Catalogue::in_memory()?;
        catalogue.replace(self)?;
        catalogue.commit()?;
        let bytes =
            catalogue.connection.serialize(MAIN_DB).map_err(|error| write_error(&catalogue.path, error))?;
        Ok(bytes.to_vec())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut catalogue = Catalogue::in_memory()?;
        let loaded = catalogue.connection.deserialize_read_exact(MAIN_DB, bytes, bytes.len(), false);
        loaded.map_err(|error| read_error(&catalogue.path, error))?;
        if catalogue.is_outdated()? {
            catalogue.upgrade("")?;
        }
        match catalogue.contents(Extent::Whole)?.next().transpose()? {
            Some(Input::Stored(search)) => Ok(search),
            _ => Err(InputError::new("search", "missing").in_file(&catalogue.path)),
        }
    }
}
