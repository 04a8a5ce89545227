//! What the text of one cell means.

use unicode_normalization::UnicodeNormalization;

use crate::options::named;

named!(
    "snake_case",
    /// The decimal mark. The other one may then group thousands.
    pub enum Decimal {
        Point,
        Comma,
    }
);

pub fn is_missing(text: &str) -> bool {
    ["", "na", "n/a", "#n/a", "nan", "null", "?", "."].iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub fn truth(text: &str) -> Option<bool> {
    [false, true].into_iter().find(|truth| text.eq_ignore_ascii_case(if *truth { "true" } else { "false" }))
}

/// One spelling for each whole number and truth value. 1.10 and long runs of digits are codes, which a float would
/// blur.
pub fn canonical(text: &str) -> String {
    let text = text.trim();
    let whole = number(text).filter(|number| number.fract() == 0.0 && number.abs() < 1e15 && !is_grouped(text, ','));
    whole.map(|number| (number + 0.0).to_string()).or(truth(text).map(|truth| truth.to_string())).unwrap_or(text.into())
}

/// The number that a text spells, with either decimal mark.
pub fn number(text: &str) -> Option<f64> {
    text.replace('−', "-").replace(',', ".").parse().ok()
}

/// What is left of a text without its case, the form of its accents and a closing full stop.
pub fn loose(text: &str) -> String {
    text.trim_end_matches('.').nfkc().collect::<String>().to_lowercase()
}

/// Such as 12%, $5, 3 kg or a date: not a number as it stands, but hardly a category.
pub fn looks_numeric(text: &str) -> bool {
    text.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(|c: char| c.is_ascii_digit())
}

/// Whether `mark` could be grouping the thousands of this whole number.
fn is_grouped(text: &str, mark: char) -> bool {
    let mut groups = text.trim_start_matches(['-', '+']).split(mark);
    let digits = |group: &str, sizes: std::ops::RangeInclusive<usize>| {
        sizes.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    text.contains(mark)
        && groups.next().is_some_and(|first| digits(first, 1..=3) && !first.starts_with('0'))
        && groups.all(|group| digits(group, 3..=3))
}

/// Reads the numbers of one file, and watches for a decimal mark that could be a thousands separator.
pub struct Numbers {
    stated: Option<Decimal>,
    /// For the point and the comma: the first cell that has it, and whether any cell shows it to be decimal.
    seen: [(Option<String>, bool); 2],
}

impl Numbers {
    pub fn new(stated: Option<Decimal>) -> Self {
        Self { stated, seen: Default::default() }
    }

    /// `place` names the cell, should it be needed later.
    #[inline]
    pub fn parse(&mut self, text: &str, place: impl FnOnce() -> String) -> Option<f64> {
        if self.stated != Some(Decimal::Comma)
            && let Ok(number) = text.parse()
        {
            if !self.seen[0].1 && text.contains('.') {
                self.note(0, text, place);
            }
            return Some(number);
        }
        let text = text.replace('−', "-");
        let Some(stated) = self.stated else {
            let number = number(&text).or(truth(&text).map(f64::from))?;
            if let Some(mark) = ['.', ','].iter().position(|&mark| text.contains(mark)) {
                self.note(mark, &text, place);
            }
            return Some(number);
        };
        let (mark, other) = if stated == Decimal::Comma { (',', '.') } else { ('.', ',') };
        let (whole, fraction) = text.split_at(text.find(mark).unwrap_or(text.len()));
        let whole = if is_grouped(whole, other) { whole.replace(other, "") } else { whole.into() };
        (whole + fraction)
            .chars()
            .map(|c| {
                if c == mark {
                    '.'
                } else if c == other {
                    '!'
                } else {
                    c
                }
            })
            .collect::<String>()
            .parse()
            .ok()
            .or(truth(&text).map(f64::from))
    }

    fn note(&mut self, mark: usize, text: &str, place: impl FnOnce() -> String) {
        self.seen[mark].0.get_or_insert_with(|| format!("'{text}' at {}", place()));
        self.seen[mark].1 |= !is_grouped(text, ['.', ','][mark]);
    }

    /// Files with semicolons usually have decimal commas, and others decimal points. The unusual mark must prove
    /// itself.
    pub fn ambiguity(&self, delimiter: u8) -> Option<String> {
        let problem = match (&self.seen[0], &self.seen[1]) {
            _ if self.stated.is_some() => return None,
            ((Some(point), _), (Some(comma), _)) => format!("{point} has a point, but {comma} has a comma"),
            ((Some(cell), false), _) if delimiter == b';' => {
                format!("the point in {cell} could be decimal or group thousands")
            }
            (_, (Some(cell), false)) if delimiter != b';' => {
                format!("the comma in {cell} could be decimal or group thousands")
            }
            _ => return None,
        };
        Some(format!("{problem}: give --decimal point or --decimal comma"))
    }
}

/// The first few, for a message.
pub fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut items: Vec<_> = items.into_iter().take(13).map(|item| item.as_ref().to_owned()).collect();
    items.iter_mut().skip(12).for_each(|item| *item = "...".into());
    items.join(", ")
}
