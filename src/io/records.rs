//! Rows as text. In CSV and JSON numbers keep all their digits, and a missing one is empty or null.

use serde::Serialize;
use serde_json::Value;

pub fn to_json<T: Serialize + ?Sized>(value: &T) -> String {
    serde_json::to_string_pretty(value).expect("keys are strings") + "\n"
}

/// The header, then each row. `show` gets the values that are not null.
fn grid<T: Serialize>(rows: &[T], show: impl Fn(&Value) -> String) -> impl Iterator<Item = Vec<String>> {
    let fields = |row: &T| match serde_json::to_value(row) {
        Ok(Value::Object(fields)) => fields,
        _ => unreachable!("a row is a struct"),
    };
    let header = rows.first().map(|row| fields(row).into_iter().map(|(name, _)| show(&name.into())).collect());
    let cells = move |row: &T| {
        fields(row).values().map(|value| if value.is_null() { String::new() } else { show(value) }).collect()
    };
    header.into_iter().chain(rows.iter().map(cells))
}

/// A spreadsheet would run text that starts like a formula.
fn inert(text: &str) -> String {
    let is_formula =
        text.len() > 1 && text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.into() }
}

fn csv(records: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    records.for_each(|record| writer.write_record(record).expect("rows are of one length"));
    String::from_utf8(writer.into_inner().expect("memory takes every write")).expect("CSV of text is text")
}

pub fn to_csv<T: Serialize>(rows: &[T]) -> String {
    csv(grid(rows, |value| value.as_str().map_or_else(|| value.to_string(), inert)))
}

pub fn columns_to_csv(names: &[String], columns: &[Vec<f64>]) -> String {
    let rows = (0..columns[0].len()).map(|row| columns.iter().map(|column| column[row].to_string()).collect());
    csv([names.iter().map(|name| inert(name)).collect()].into_iter().chain(rows))
}

/// For reading: seven significant digits, and text with its `special` characters escaped.
fn readable(value: &Value, escape: impl Fn(char) -> Option<String>) -> String {
    match value {
        Value::String(text) => text.chars().map(|c| escape(c).unwrap_or(c.into())).collect(),
        Value::Number(number) if number.is_f64() => short(number.as_f64().unwrap_or(f64::NAN), 7),
        other => other.to_string(),
    }
}

pub fn to_markdown<T: Serialize>(rows: &[T]) -> String {
    let mut rows: Vec<_> =
        grid(rows, |value| readable(value, |c| "\\|*<`".contains(c).then(|| format!("\\{c}")))).collect();
    rows.splice(1.min(rows.len())..1.min(rows.len()), rows.first().map(|header| vec!["---".into(); header.len()]));
    rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect()
}

pub fn to_latex<T: Serialize>(rows: &[T]) -> String {
    let escape = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => Some(format!("\\{c}")),
        '<' | '>' | '|' => Some(format!("${c}$")),
        '\\' | '^' | '~' => Some(format!("\\symbol{{{}}}", u32::from(c))),
        _ => None,
    };
    let rows: Vec<_> = grid(rows, |value| readable(value, escape)).collect();
    let lines = rows
        .iter()
        .enumerate()
        .map(|(index, row)| row.join(" & ") + if index == 0 { " \\\\ \\hline\n" } else { " \\\\\n" });
    format!(
        "\\begin{{tabular}}{{{}}}\n{}\\end{{tabular}}\n",
        "l".repeat(rows.first().map_or(0, Vec::len)),
        lines.collect::<String>()
    )
}

/// `value` with at most `digits` significant digits.
pub fn short(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}
