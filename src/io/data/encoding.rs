//! From a file's columns to features and labels, in a way that can be repeated on another file.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::frame::{self, Column, Frame, Role, Texts};
use super::{Decimal, Parsed, cells, classes};
use crate::data::{Dataset, LARGEST_VALUE};
use crate::options::options;
use crate::{Error, Result};

const LABEL_NAMES: [&str; 4] = ["y", "label", "class", "target"];
const MAX_LEVELS: usize = 1000;

options! {
    /// Which of a file's columns are what.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Selection {
        "Columns" {
            /// The label's column [default: the one called y, label, class or target]
            label: Option<String>, "COLUMN";
            /// The positive label. All others are negative [default: the larger of two]
            positive: Option<String>, "VALUE";
            /// Columns to leave out, such as ids
            ignore: Vec<String>, "COLUMNS";
            /// Columns to one-hot encode although they hold numbers
            categorical: Vec<String>, "COLUMNS";
            /// A column of weights: a row of weight k counts as k rows
            weight_column: Option<String>, "COLUMN";
            /// The decimal mark, where a file leaves it in doubt
            decimal: Option<Decimal>;
        }
        besides {
            /// The column of each row's flip rate, which only sweeps take.
            #[serde(skip)]
            rate_column: Option<String>;
        }
    }
}

/// One column of the file. With `levels` it becomes one feature for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    pub column: String,
    pub levels: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub label: String,
    pub positive: String,
    /// `None` for one class against the rest, or if there was only one.
    pub negative: Option<String>,
    pub features: Vec<Feature>,
}

impl Selection {
    fn is_label(&self, name: &str) -> bool {
        self.label
            .as_ref()
            .map_or_else(|| LABEL_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known)), |label| label == name)
    }

    pub fn role(&self, name: &str) -> Role {
        if self.ignore.iter().any(|ignored| ignored == name) {
            Role::Skip
        } else if self.is_label(name) || self.categorical.iter().any(|listed| listed == name) {
            Role::Text
        } else {
            Role::Auto
        }
    }

    /// With an intercept a single class has nothing to fit, so `two_classes` refuses it.
    pub fn encode(&self, frame: &mut Frame, two_classes: bool) -> Result<(Dataset, Encoding)> {
        self.try_encode(frame, two_classes).map_err(|fault| Error::file(&frame.source, fault))
    }

    fn try_encode(&self, frame: &mut Frame, two_classes: bool) -> Parsed<(Dataset, Encoding)> {
        if frame.rows() == 0 {
            return Err("it has no rows of data".into());
        }
        if let Some(unknown) = self.ignore.iter().chain(&self.categorical).find(|name| !frame.has(name)) {
            return Err(frame.no_such(unknown).into());
        }
        frame
            .columns
            .iter_mut()
            .filter(|(name, _)| self.role(name) == Role::Skip)
            .for_each(|(_, column)| *column = None);
        let candidates: Vec<_> =
            frame.columns.iter().filter(|(name, column)| column.is_some() && self.is_label(name)).collect();
        let label = match (&self.label, &candidates[..]) {
            (Some(label), _) | (None, [(label, _)]) => label.clone(),
            _ => {
                return Err(format!(
                    "say which column is the label, with --label. There are {}",
                    cells::listed(frame.columns.iter().map(|(name, _)| name))
                )
                .into());
            }
        };
        let texts = frame.take(&label)?.into_texts();
        let (positive, negative) = classes::find(frame, &label, &texts, self.positive.as_deref(), two_classes)?;
        let mut encoding = Encoding { label, positive, negative, features: Vec::new() };
        let labels = encoding.labels(frame, &texts)?;

        let exposures =
            self.rate_column.as_ref().map(|name| up_to(1.0, frame, name, "a rate from 0 to 1")).transpose()?;
        let weights = self.weight_column.as_ref().map(|name| weights(frame, name)).transpose()?;
        if let Some((name, weights)) = self.weight_column.as_ref().zip(weights.as_ref()) {
            let has_weight =
                |class: bool| labels.iter().zip(weights).any(|(&label, &weight)| label == class && weight > 0.0);
            let classes = [false, true].into_iter().filter(|&class| has_weight(class)).count();
            if classes < 1 + usize::from(two_classes) {
                return Err(
                    format!("column {name} gives a weight above zero to only {classes} of the two classes").into()
                );
            }
        }

        let remaining = frame.columns.iter().filter_map(|(name, column)| Some((name, column.as_ref()?)));
        encoding.features = remaining.map(|(name, column)| self.feature(frame, name, column)).collect::<Parsed<_>>()?;
        let names = encoding.names();
        if names.is_empty() {
            return Err("it has no column besides the label".into());
        }
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(format!("two features would be called {name}: rename a column").into());
        }
        frame::check_room(labels.len(), names.len())?;
        Ok((Dataset { names, columns: encoding.try_features(frame)?, labels, exposures, weights }, encoding))
    }

    fn feature(&self, frame: &Frame, name: &str, column: &Column) -> Parsed<Feature> {
        let declared = self.categorical.iter().any(|listed| listed == name);
        if !declared && matches!(column, Column::Numbers(_)) {
            return Ok(Feature { column: name.into(), levels: None });
        }
        let texts = column.clone().into_texts();
        let numeric: Vec<_> =
            (0..texts.levels.len()).filter(|&level| cells::looks_numeric(&texts.levels[level])).collect();
        let has_a_number = texts.levels.iter().any(|level| level.parse::<f64>().is_ok_and(f64::is_finite));
        if !declared && (has_a_number || 2 * numeric.len() >= texts.levels.len()) {
            let level = texts.levels.iter().position(|level| level.parse::<f64>().is_err()).unwrap_or(0);
            let (place, text) = (frame.place(texts.first_row(level), name), &texts.levels[level]);
            return Err(format!("{place}: '{text}' is text, in a column that looks numeric. Make it a plain number, or give --categorical or --ignore").into());
        }
        let (levels, rows) = (texts.levels.len(), texts.codes.len());
        if levels > MAX_LEVELS || (!declared && levels >= 10 && 2 * levels > rows) {
            return Err(format!("column {name} has {levels} different values in {rows} rows. If it is an id, give --ignore. --categorical takes up to {MAX_LEVELS}").into());
        }
        let mut spellings = HashMap::new();
        for (level, text) in texts.levels.iter().enumerate().filter(|_| !declared) {
            if let Some(other) = spellings.insert(cells::loose(text), text) {
                let place = frame.place(texts.first_row(level), name);
                return Err(format!("{place}: '{text}' may be another spelling of '{other}'. Make them the same, or give --categorical to keep them apart").into());
            }
        }
        let mut levels = texts.levels;
        levels.sort();
        Ok(Feature { column: name.into(), levels: Some(levels) })
    }
}

impl Encoding {
    pub fn names(&self) -> Vec<String> {
        let of = |Feature { column, levels }: &Feature| {
            levels
                .as_ref()
                .map_or(vec![column.clone()], |levels| levels.iter().map(|level| format!("{column}={level}")).collect())
        };
        self.features.iter().flat_map(of).collect()
    }

    /// How to read each column of another file that this encoding is applied to.
    pub fn role(&self, with_label: bool) -> impl Fn(&str) -> Role + '_ {
        let features = self
            .features
            .iter()
            .map(|feature| (&feature.column[..], if feature.levels.is_some() { Role::Text } else { Role::Auto }));
        let roles: HashMap<_, _> = features.chain(with_label.then_some((&self.label[..], Role::Text))).collect();
        move |name| roles.get(name).copied().unwrap_or(Role::Skip)
    }

    /// Another file's features, found by name.
    pub fn features(&self, frame: &mut Frame) -> Result<Vec<Vec<f64>>> {
        self.try_features(frame).map_err(|fault| Error::file(&frame.source, fault))
    }

    /// Another file's features and labels, and its weights if it has that column.
    pub fn dataset(&self, frame: &mut Frame, weight_column: Option<&str>) -> Result<Dataset> {
        let read = |frame: &mut Frame| -> Parsed<Dataset> {
            let labels = frame.take(&self.label).and_then(|column| self.labels(frame, &column.into_texts()))?;
            let missing = weight_column.filter(|name| !frame.has(name));
            frame.notes.extend(missing.map(|name| format!("it has no column {name}, so its rows count equally")));
            let weights = weight_column.filter(|_| missing.is_none()).map(|name| weights(frame, name)).transpose()?;
            Ok(Dataset { names: self.names(), columns: self.try_features(frame)?, labels, weights, exposures: None })
        };
        read(frame).map_err(|fault| Error::file(&frame.source, fault))
    }

    fn labels(&self, frame: &Frame, texts: &Texts) -> Parsed<Vec<bool>> {
        let class = |(level, text): (usize, &String)| match &self.negative {
            Some(negative) if text == negative => Ok(false),
            _ if text.eq_ignore_ascii_case(&self.positive) => Ok(true),
            Some(negative) if text.eq_ignore_ascii_case(negative) => Ok(false),
            None if !cells::is_missing(text) => Ok(false),
            _ => Err(format!(
                "{}: the label '{text}' is neither of the training classes",
                frame.place(texts.first_row(level), &self.label)
            )),
        };
        let classes = texts.levels.iter().enumerate().map(class).collect::<std::result::Result<Vec<_>, _>>()?;
        Ok(texts.codes.iter().map(|&code| classes[code as usize]).collect())
    }

    fn try_features(&self, frame: &mut Frame) -> Parsed<Vec<Vec<f64>>> {
        if frame.rows() == 0 {
            return Err("it has no rows of data".into());
        }
        let mut features = Vec::new();
        for Feature { column: name, levels } in &self.features {
            let column = frame.take_feature(name)?;
            let Some(levels) = levels else {
                features.push(numbers(frame, name, column)?);
                continue;
            };
            let texts = column.into_texts();
            if let Some(level) = texts.levels.iter().position(String::is_empty) {
                return Err(format!("{}: the value is missing", frame.place(texts.first_row(level), name)).into());
            }
            let new: Vec<_> = texts.levels.iter().filter(|level| !levels.contains(level)).collect();
            frame.notes.extend((!new.is_empty()).then(|| format!("column {name} has values that the training data had not, which count as none of its categories: {}", cells::listed(new))));
            let indicator = |level: &String| {
                let code = texts.levels.iter().position(|text| text == level);
                texts.codes.iter().map(|&other| f64::from(Some(other as usize) == code)).collect::<Vec<_>>()
            };
            features.extend(levels.iter().map(indicator));
        }
        Ok(features)
    }
}

fn weights(frame: &mut Frame, name: &str) -> Parsed<Vec<f64>> {
    up_to(LARGEST_VALUE, frame, name, "a weight of 0 or more")
}

/// A column of numbers from zero to `most`.
fn up_to(most: f64, frame: &mut Frame, name: &str, what: &str) -> Parsed<Vec<f64>> {
    let column = frame.take(name)?;
    let values = numbers(frame, name, column)?;
    match values.iter().position(|value| !(0.0..=most).contains(value)) {
        Some(row) => Err(format!("{}: {} is not {what}", frame.place(row, name), values[row]).into()),
        None => Ok(values),
    }
}

fn numbers(frame: &Frame, name: &str, column: Column) -> Parsed<Vec<f64>> {
    let (row, problem) = match column {
        Column::Text(texts) => {
            let level = texts.levels.iter().position(|level| level.parse::<f64>().is_err()).unwrap_or(0);
            (texts.first_row(level), format!("'{}' is text, and a number is needed", texts.levels[level]))
        }
        Column::Numbers(values) => {
            match values.iter().position(|value| value.is_nan() || value.abs() > LARGEST_VALUE) {
                Some(row) if values[row].is_nan() => (row, "the value is missing".into()),
                Some(row) => (row, format!("{:e} is beyond the limit of 1e100", values[row])),
                None => return Ok(values),
            }
        }
    };
    Err(format!("{}: {problem}", frame.place(row, name)).into())
}
