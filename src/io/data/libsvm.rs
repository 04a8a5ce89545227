//! LIBSVM's sparse text: a label, then index:value pairs. Column f3 is index 3, whether they count from 0 or from 1.

use std::io::BufRead;

use super::Parsed;
use super::frame::{self, Column, Frame, Texts};
use crate::runtime::available_memory;

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split('#').next().unwrap_or("").split_whitespace().filter(|word| !word.starts_with("qid:"))
}

pub fn is_libsvm(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let first_with_features =
        head.lines().map(|line| words(line).collect::<Vec<_>>()).take(100).find(|words| words.len() > 1);
    let is_pair = |word: &str| {
        word.split_once(':').is_some_and(|(index, value)| index.parse::<u64>().is_ok() && value.parse::<f64>().is_ok())
    };
    first_with_features.is_some_and(|words| words[0].parse::<f64>().is_ok() && is_pair(words[1]))
}

pub fn read(text: impl BufRead) -> Parsed<Frame> {
    let (mut columns, mut labels, mut lines, memory) =
        (Vec::<Vec<f64>>::new(), Texts::default(), Vec::new(), available_memory());
    for (number, line) in (1..).zip(text.lines()) {
        let (line, row) = (line?, lines.len());
        let mut words = words(&line);
        let Some(label) = words.next() else { continue };
        if label.contains(':') {
            return Err(format!("line {number} has no label").into());
        }
        labels.push(label);
        lines.push(number);
        for word in words {
            let pair = word
                .split_once(':')
                .and_then(|(index, value)| Some((index.parse::<u32>().ok()? as usize, value.parse::<f64>().ok()?)));
            let (index, value) = pair.ok_or_else(|| format!("line {number}: '{word}' is not index:number"))?;
            frame::check_size(row, columns.len().max(index + 1), memory)?;
            columns.resize(columns.len().max(index + 1), Vec::new());
            if columns[index].len() > row {
                return Err(format!("line {number} has index {index} twice").into());
            }
            columns[index].resize(row, 0.0);
            columns[index].push(value);
        }
    }
    frame::check_size(lines.len(), columns.len(), memory)?;
    let first = usize::from(columns.first().is_some_and(Vec::is_empty));
    let features = columns.into_iter().enumerate().skip(first).map(|(index, mut values)| {
        values.resize(lines.len(), 0.0);
        (format!("f{index}"), Some(Column::Numbers(values)))
    });
    let columns = features.chain([("y".into(), Some(Column::Text(labels)))]).collect();
    Ok(Frame { columns, lines, sparse: true, ..Frame::default() })
}
