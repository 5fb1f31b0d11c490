//! The hits or the candidates column by column, as a data frame holds them. The columns are the keys of their JSON.

use std::collections::HashMap;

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
    /// What the codes stand for. Rows share these, since most texts repeat.
    pub values: Vec<Value>,
}

/// The columns of a few thousand rows, which fill as each row serialises itself.
#[derive(Default)]
struct Batch {
    columns: Vec<Column>,
    /// For each column, the code of each of its values.
    known: Vec<HashMap<Value, i32>>,
    rows: usize,
    next_column: usize,
}

/// The columns of the rows that have these indices. The rows are made in the order of their `origin`, in which neighbours share
/// their texts and lie close in memory.
pub(super) fn columns<Origin: Ord + Send, Row: Serialize>(
    indices: &[usize],
    origin: impl Fn(usize) -> Origin,
    row: impl Fn(usize, &mut Velocities) -> Row + Sync,
    watch: Watch,
) -> Result<Vec<Column>, Error> {
    let mut by_origin =
        Vec::from_iter(indices.iter().enumerate().map(|(place, &index)| (origin(index), place)));
    by_origin.par_sort_unstable();
    let places = Vec::from_iter(by_origin.into_iter().map(|(_, place)| place));

    let mut velocities = Vec::from_iter((0..rayon::current_num_threads()).map(|_| Velocities::default()));
    let mut columns = Vec::new();
    let mut done = 0;
    for round in places.chunks(ROWS_AT_ONCE * velocities.len()) {
        watch(done as f64 / indices.len() as f64)?;
        let fill = |(places, velocities): (&[usize], &mut _)| {
            Batch::of(places.iter().map(|&place| row(indices[place], velocities)))
        };
        let batches: Vec<Batch> = round.par_chunks(ROWS_AT_ONCE).zip(&mut velocities).map(fill).collect();
        for batch in batches {
            columns.resize_with(batch.columns.len(), Column::default);
            let parts = columns.par_iter_mut().zip(batch.columns);
            parts.for_each(|(whole, part)| whole.take_in(part, &places[done..], indices.len()));
            done += batch.rows;
        }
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
    fn of(rows: impl Iterator<Item = impl Serialize>) -> Self {
        let mut batch = Self::default();
        for row in rows {
            row.serialize(&mut batch).expect("a row is a struct, and holds no map");
        }
        batch
    }

    #[inline]
    fn add_cell(&mut self, name: &'static str, cell: Value) {
        if self.rows == 0 {
            self.columns.push(Column { name, ..Column::default() });
            self.known.push(HashMap::new());
        }
        let column = &mut self.columns[self.next_column];
        let known = &mut self.known[self.next_column];
        self.next_column += 1;
        if let Some(number) = cell.as_f64().or(cell.as_bool().map(f64::from)) {
            column.numbers.resize(self.rows, f64::NAN);
            column.numbers.push(number);
        } else if !cell.is_null() {
            // Most texts are those of the row before.
            let last = column.codes.last().filter(|&&code| column.values[code as usize] == cell).copied();
            let code = last.unwrap_or_else(|| {
                *known.entry(cell).or_insert_with_key(|cell| {
                    column.values.push(cell.clone());
                    column.values.len() as i32 - 1
                })
            });
            column.codes.resize(self.rows, NO_CODE);
            column.codes.push(code);
        }
    }
}

impl SerializeStruct for &mut Batch {
    type Ok = ();
    type Error = serde_json::Error;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        cell: &T,
    ) -> serde_json::Result<()> {
        self.add_cell(name, serde_json::to_value(cell)?);
        Ok(())
    }

    fn skip_field(&mut self, name: &'static str) -> serde_json::Result<()> {
        self.add_cell(name, Value::Null);
        Ok(())
    }

    fn end(self) -> serde_json::Result<()> {
        self.rows += 1;
        self.next_column = 0;
        Ok(())
    }
}

/// Writes the methods of a serialiser for all that is no struct.
macro_rules! refuse {
    ($($method:ident $(<$value:ident>)? ($($argument:ty),*) -> $output:ty;)*) => {$(
        fn $method $(<$value: Serialize + ?Sized>)? (self, $(_: $argument),*) -> serde_json::Result<$output> {
            Err(serde::ser::Error::custom("a row must be a struct"))
        }
    )*};
}

type Never = Impossible<(), serde_json::Error>;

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
        Ok(self)
    }

    refuse! {
        serialize_bool(bool) -> ();
        serialize_i8(i8) -> ();
        serialize_i16(i16) -> ();
        serialize_i32(i32) -> ();
        serialize_i64(i64) -> ();
        serialize_u8(u8) -> ();
        serialize_u16(u16) -> ();
        serialize_u32(u32) -> ();
        serialize_u64(u64) -> ();
        serialize_f32(f32) -> ();
        serialize_f64(f64) -> ();
        serialize_char(char) -> ();
        serialize_str(&str) -> ();
        serialize_bytes(&[u8]) -> ();
        serialize_none() -> ();
        serialize_some<T>(&T) -> ();
        serialize_unit() -> ();
        serialize_unit_struct(&'static str) -> ();
        serialize_unit_variant(&'static str, u32, &'static str) -> ();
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
    }

    #[test]
    fn each_cell_keeps_its_row_across_batches_and_nulls() {
        let indices = Vec::from_iter(0..5 * ROWS_AT_ONCE + 7);
        let rare = |index: usize| (index % 9000 == 4500).then_some(index);
        let text = |index: usize| (index % 3 == 1).then(|| format!("scan {}", index / 1000));
        let row = |index, _: &mut _| Row { rare: rare(index), text: text(index), never: None };
        let columns = columns(&indices, |index| index % 77, row, &|_| Ok(())).unwrap();

        assert_eq!(Vec::from_iter(columns.iter().map(|column| column.name)), ["rare", "text", "never"]);
        for index in indices {
            let number = columns[0].numbers[index];
            assert_eq!((!number.is_nan()).then_some(number as usize), rare(index));
            let value = usize::try_from(columns[1].codes[index]).ok().map(|code| &columns[1].values[code]);
            assert_eq!(value.and_then(Value::as_str), text(index).as_deref());
        }
        assert!(columns[2].numbers.is_empty() && columns[2].codes.is_empty());
    }
}
