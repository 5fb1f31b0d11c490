//! The hits or the candidates column by column, as a data frame holds them. The columns are the keys of their JSON.

use std::collections::HashMap;
use std::hint::black_box;

use rayon::prelude::*;
use serde::ser::{Impossible, SerializeStruct};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Watch;
use crate::candidates::ROWS_AT_ONCE;
use crate::error::Error;
use crate::sky::astrometry::Velocities;

/// The code of a null.
const NO_CODE: i32 = -1;
/// Each thread makes this many batches of rows, before all those are put in their places.
const BATCHES_IN_ROUND: usize = 4;
const FETCHED_ROWS: usize = 64;

/// One key of all the rows. At most one of `numbers` and `codes` has a cell for each row, and the other is empty. If both are
/// empty, every cell is null.
#[derive(Debug, Default)]
pub struct Column {
    /// The key.
    pub name: &'static str,
    /// Its numbers, or its truth values as 0 and 1. A null is NaN.
    pub numbers: Vec<f64>,
    /// Its texts or lists, as indices into `values`. A null is -1.
    pub codes: Vec<i32>,
    /// What the codes stand for. Rows share the texts, since most repeat.
    pub values: Vec<Value>,
}

/// The columns of a few thousand rows, which fill as each row serialises itself.
#[derive(Default)]
struct Batch {
    columns: Vec<Column>,
    /// For each column, the code of each of its texts.
    known: Vec<HashMap<String, i32>>,
    rows: usize,
    next_column: usize,
}

/// The columns of the rows that have these indices. The rows are made in the order of their `origin`, in which neighbours share
/// their texts and lie close in memory.
pub(super) fn columns<Origin: Ord + Send, Row: Serialize>(
    indices: &[usize],
    origin: impl Fn(usize) -> Origin + Sync,
    row: impl Fn(usize, &mut Velocities) -> Row + Sync,
    watch: Watch,
) -> Result<Vec<Column>, Error> {
    let mut by_origin =
        Vec::from_par_iter(indices.par_iter().enumerate().map(|(place, &index)| (origin(index), place)));
    by_origin.par_sort_unstable();
    let places = Vec::from_iter(by_origin.into_iter().map(|(_, place)| place));

    let mut columns: Vec<Column> = Vec::new();
    let round_rows = BATCHES_IN_ROUND * rayon::current_num_threads() * ROWS_AT_ONCE;
    for (round, places) in places.chunks(round_rows).enumerate() {
        watch((round * round_rows) as f64 / indices.len() as f64)?;
        let fill = |velocities: &mut Velocities, places: &[usize]| {
            let mut batch = Batch::default();
            for places in places.chunks(FETCHED_ROWS) {
                // With nothing else to do, the processor fetches all these rows' origins from memory at once.
                places.iter().for_each(|&place| drop(black_box(origin(indices[place]))));
                for &place in places {
                    row(indices[place], velocities)
                        .serialize(&mut batch)
                        .expect("a row is a struct, and holds no map");
                }
            }
            batch.known = Vec::new();
            batch
        };
        let batches: Vec<Batch> =
            places.par_chunks(ROWS_AT_ONCE).map_init(Velocities::default, fill).collect();
        let mut parts = Vec::from_iter(batches[0].columns.iter().map(|_| Vec::new()));
        for batch in batches {
            parts.iter_mut().zip(batch.columns).for_each(|(parts, part)| parts.push(part));
        }
        columns.resize_with(parts.len(), Column::default);
        columns.par_iter_mut().zip(parts).for_each(|(whole, parts)| {
            for (part, places) in parts.into_iter().zip(places.chunks(ROWS_AT_ONCE)) {
                whole.take_in(part, places, indices.len());
            }
        });
    }
    Ok(columns)
}

impl Column {
    /// Puts the cells of a part in these places. It has `rows` in all.
    fn take_in(&mut self, part: Self, places: &[usize], rows: usize) {
        self.name = part.name;
        if !part.numbers.is_empty() {
            self.numbers.resize(rows, f64::NAN);
        }
        for (&place, number) in places.iter().zip(part.numbers) {
            self.numbers[place] = number;
        }
        if !part.codes.is_empty() {
            self.codes.resize(rows, NO_CODE);
        }
        for (&place, code) in places.iter().zip(part.codes).filter(|&(_, code)| code != NO_CODE) {
            self.codes[place] = self.values.len() as i32 + code;
        }
        self.values.extend(part.values);
    }
}

impl Batch {
    #[inline]
    fn start_cell(&mut self, name: &'static str) {
        if self.rows == 0 {
            self.columns.push(Column { name, ..Column::default() });
            self.known.push(HashMap::new());
        }
    }

    #[inline]
    fn add_number(&mut self, number: f64) -> serde_json::Result<()> {
        let numbers = &mut self.columns[self.next_column].numbers;
        if numbers.is_empty() {
            numbers.resize(ROWS_AT_ONCE, f64::NAN);
        }
        // As in JSON, an infinity is a null.
        numbers[self.rows] = if number.is_finite() { number } else { f64::NAN };
        Ok(())
    }

    fn add_text(&mut self, text: &str) -> serde_json::Result<()> {
        let Column { codes, values, .. } = &self.columns[self.next_column];
        // Most texts are those of the row before.
        let last = codes.last().filter(|&&code| values[code as usize] == text);
        match last.or_else(|| self.known[self.next_column].get(text)) {
            Some(&code) => self.add_code(code),
            None => {
                self.known[self.next_column].insert(text.to_owned(), values.len() as i32);
                self.add_value(text.into());
            }
        }
        Ok(())
    }

    fn add_value(&mut self, value: Value) {
        self.add_code(self.columns[self.next_column].values.len() as i32);
        self.columns[self.next_column].values.push(value);
    }

    fn add_code(&mut self, code: i32) {
        let codes = &mut self.columns[self.next_column].codes;
        codes.resize(self.rows, NO_CODE);
        codes.push(code);
    }
}

impl SerializeStruct for &mut Batch {
    type Ok = ();
    type Error = serde_json::Error;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        cell: &T,
    ) -> serde_json::Result<()> {
        self.start_cell(name);
        if cell.serialize(&mut **self).is_err() {
            self.add_value(serde_json::to_value(cell)?);
        }
        self.next_column += 1;
        Ok(())
    }

    fn skip_field(&mut self, name: &'static str) -> serde_json::Result<()> {
        self.serialize_field(name, &None::<bool>)
    }

    fn end(self) -> serde_json::Result<()> {
        self.rows += 1;
        self.next_column = 0;
        Ok(())
    }
}

/// Writes the methods of a serialiser for numbers.
macro_rules! numbers {
    ($($method:ident($number:ty);)*) => {$(
        #[inline]
        fn $method(self, number: $number) -> serde_json::Result<()> {
            self.add_number(number as f64)
        }
    )*};
}

/// Writes those for all that is neither a row nor a plain cell.
macro_rules! refuse {
    ($($method:ident $(<$value:ident>)? ($($argument:ty),*) -> $output:ty;)*) => {$(
        fn $method $(<$value: Serialize + ?Sized>)? (self, $(_: $argument),*) -> serde_json::Result<$output> {
            Err(serde::ser::Error::custom("it is not plain"))
        }
    )*};
}

type Never = Impossible<(), serde_json::Error>;

/// It takes a struct as a row, and a number, a text or a null as the next cell.
impl Serializer for &mut Batch {
    type Ok = ();
    type Error = serde_json::Error;
    type SerializeStruct = Self;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStructVariant = Never;

    fn serialize_struct(self, _name: &'static str, _fields: usize) -> serde_json::Result<Self> {
        if self.next_column == 0 { Ok(self) } else { Err(serde::ser::Error::custom("it is within a row")) }
    }

    fn serialize_bool(self, truth: bool) -> serde_json::Result<()> {
        self.add_number(truth.into())
    }

    fn serialize_str(self, text: &str) -> serde_json::Result<()> {
        self.add_text(text)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, name: &'static str) -> serde_json::Result<()> {
        self.add_text(name)
    }

    fn serialize_none(self) -> serde_json::Result<()> {
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, cell: &T) -> serde_json::Result<()> {
        cell.serialize(self)
    }

    numbers! {
        serialize_i8(i8);
        serialize_i16(i16);
        serialize_i32(i32);
        serialize_i64(i64);
        serialize_u8(u8);
        serialize_u16(u16);
        serialize_u32(u32);
        serialize_u64(u64);
        serialize_f32(f32);
        serialize_f64(f64);
    }

    refuse! {
        serialize_char(char) -> ();
        serialize_bytes(&[u8]) -> ();
        serialize_unit() -> ();
        serialize_unit_struct(&'static str) -> ();
        serialize_newtype_struct<T>(&'static str, &T) -> ();
        serialize_newtype_variant<T>(&'static str, u32, &'static str, &T) -> ();
        serialize_seq(Option<usize>) -> Never;
        serialize_tuple(usize) -> Never;
        serialize_tuple_struct(&'static str, usize) -> Never;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Never;
        serialize_map(Option<usize>) -> Never;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Never;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Serialize)]
    struct Row {
        rare: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
        never: Option<f64>,
        list: Option<[usize; 2]>,
    }

    #[test]
    fn each_cell_keeps_its_row_across_batches_and_nulls() {
        let indices = Vec::from_iter(0..5 * ROWS_AT_ONCE + 7);
        let rare = |index: usize| (index % 9000 == 4500).then_some(index);
        let text = |index: usize| (index % 3 == 1).then(|| format!("scan {}", index / 1000));
        let row = |index, _: &mut _| Row {
            rare: rare(index),
            text: text(index),
            never: None,
            list: rare(index).map(|own| [own, 1]),
        };
        let columns = columns(&indices, |index| index % 77, row, &|_| Ok(())).unwrap();

        assert_eq!(
            Vec::from_iter(columns.iter().map(|column| column.name)),
            ["rare", "text", "never", "list"]
        );
        for index in indices {
            let number = columns[0].numbers[index];
            assert_eq!((!number.is_nan()).then_some(number as usize), rare(index));
            let value = usize::try_from(columns[1].codes[index]).ok().map(|code| &columns[1].values[code]);
            assert_eq!(value.and_then(Value::as_str), text(index).as_deref());
        }
        assert_eq!(columns[3].values[columns[3].codes[4500] as usize], serde_json::json!([4500, 1]));
        assert!(columns[2].numbers.is_empty() && columns[2].codes.is_empty());
    }
}
