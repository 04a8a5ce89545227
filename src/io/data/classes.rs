//! Which of a label column's values is the positive class.

use super::frame::{Frame, Texts};
use super::{Parsed, cells};

/// The positive label, and the negative one if there is just one. `two_classes` refuses a single class.
pub fn find(
    frame: &Frame,
    name: &str,
    texts: &Texts,
    wanted: Option<&str>,
    two_classes: bool,
) -> Parsed<(String, Option<String>)> {
    let is_missing = |level: &String| level.is_empty() || (cells::is_missing(level) && wanted != Some(level));
    if let Some(level) = texts.levels.iter().position(is_missing) {
        return Err(format!("{}: the label is missing", frame.place(texts.first_row(level), name)).into());
    }
    // Yes and yes are one class, unless they are all there is.
    let same = |a: &str, b: &str| a == b || (texts.levels.len() > 2 && a.eq_ignore_ascii_case(b));
    let mut classes: Vec<(usize, &String)> = Vec::new();
    for (level, text) in texts.levels.iter().enumerate() {
        if classes.len() < 100 && classes.iter().all(|(_, known)| !same(known, text)) {
            classes.push((level, text));
        }
    }
    let listed = cells::listed(classes.iter().map(|(_, text)| text));
    if two_classes && classes.len() == 1 {
        return Err(format!("the label column {name} holds only one class, {listed}").into());
    }
    if let Some(wanted) = wanted.map(cells::canonical) {
        let is_close = |text: &&String| {
            text.eq_ignore_ascii_case(&wanted) || value(text).is_some_and(|own| Some(own) == value(&wanted))
        };
        let positive = texts.levels.iter().find(|text| **text == wanted).or(texts.levels.iter().find(is_close));
        let positive = positive.ok_or(format!("--positive is {wanted}, but column {name} holds {listed}"))?;
        let other = classes.iter().find(|(_, text)| classes.len() == 2 && !same(text, positive));
        return Ok((positive.clone(), other.map(|(_, text)| (*text).clone())));
    }
    let order = |text: &String| (value(text).unwrap_or(f64::INFINITY), text.to_lowercase(), text.clone());
    match classes[..] {
        [(_, only)] if order(only).0 <= 0.0 => Ok(("1".into(), Some(only.clone()))),
        [(_, only)] => Ok((only.clone(), None)),
        [(_, a), (_, b)] if order(a) > order(b) => Ok((a.clone(), Some(b.clone()))),
        [(_, a), (_, b)] => Ok((b.clone(), Some(a.clone()))),
        _ => {
            // The rarest is the likeliest to be a slip.
            let count = |level: usize| texts.codes.iter().filter(|&&code| code as usize == level).count();
            let &(level, text) =
                classes.iter().rev().min_by_key(|(level, _)| count(*level)).expect("there are classes");
            let place = frame.place(texts.first_row(level), name);
            Err(format!(
                "{place}: '{text}' is a third class among {listed}. For one class against the rest, give --positive"
            )
            .into())
        }
    }
}

/// The number that a label stands for.
fn value(text: &str) -> Option<f64> {
    match text {
        "+" => Some(1.0),
        "-" | "−" => Some(-1.0),
        _ => cells::number(text).or(cells::truth(text).map(f64::from)),
    }
}
