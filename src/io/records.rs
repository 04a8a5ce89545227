//! Rows as CSV and JSON. Numbers keep all their digits, and a missing one is empty or null.

use serde::Serialize;

pub fn to_csv<T: Serialize>(rows: &[T]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.iter().try_for_each(|row| writer.serialize(row)).expect("rows are flat");
    String::from_utf8(writer.into_inner().expect("memory takes every write")).expect("CSV of text is text")
}

pub fn to_json<T: Serialize + ?Sized>(value: &T) -> String {
    serde_json::to_string_pretty(value).expect("keys are strings") + "\n"
}
