//! The values of a numeric option: a list (`400,2000`) of numbers, inclusive ranges (`0:0.2:0.01`)
//! and log ranges (`log:1e-4:0.1:32`).

use super::Parsed;

const MAX_VALUES: usize = 10_000;

pub fn reals(text: &str) -> Parsed<Vec<f64>> {
    parse(text, tidy)
}

/// Log ranges are rounded. Anything else must be whole already.
pub fn sizes(text: &str) -> Parsed<Vec<usize>> {
    parse(text, f64::round)?.into_iter().map(whole).collect()
}

/// One number, which may be written as `1/12`.
pub fn fraction(text: &str) -> Parsed<f64> {
    text.split_once('/').map_or_else(|| number(text), |(above, below)| finite(number(above)? / number(below)?))
}

pub(super) fn whole(value: f64) -> Parsed<usize> {
    if value.fract() == 0.0 && (0.0..=1e15).contains(&value) {
        Ok(value as usize)
    } else {
        Err(format!("{value} is not a whole number from 0 to 1e15"))
    }
}

fn parse(text: &str, round_log_point: fn(f64) -> f64) -> Parsed<Vec<f64>> {
    let mut values = Vec::new();
    for item in text.split(',').map(str::trim) {
        // Such as the second half of 10,000 or of 0,05.
        if text.contains(',')
            && item.len() > 1
            && item.starts_with('0')
            && item.bytes().all(|byte| byte.is_ascii_digit())
        {
            return Err("a comma separates values: write 10000 and 0.05, not 10,000 and 0,05".into());
        }
        match item.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [value] => values.push(number(value)?),
            ["log", first, last, points] => {
                values.extend(log_range(number(first)?, number(last)?, whole(number(points)?)?)?.map(round_log_point))
            }
            [first, last, step] if first != "log" => {
                values.extend(range(number(first)?, number(last)?, number(step)?)?)
            }
            _ => return Err("a range is FIRST:LAST:STEP or log:FIRST:LAST:COUNT".into()),
        }
        within_limit(values.len() as f64)?;
    }
    Ok(values)
}

fn number(text: &str) -> Parsed<f64> {
    text.trim().parse().ok().and_then(|value| finite(value).ok()).ok_or(format!("'{text}' is not a number"))
}

pub(super) fn finite(value: f64) -> Parsed<f64> {
    // Adding zero turns -0 into 0.
    if value.is_finite() { Ok(value + 0.0) } else { Err(format!("{value} is not a finite number")) }
}

fn range(first: f64, last: f64, step: f64) -> Parsed<impl Iterator<Item = f64>> {
    if step <= 0.0 {
        return Err("a range's step must be above 0".into());
    }
    if last < first {
        return Err("a range must not end below its start".into());
    }
    let count = within_limit(((last - first) / step + 1e-9).floor() + 1.0)?;
    Ok((0..count).map(move |index| tidy(first + step * index as f64)))
}

pub fn log_range(first: f64, last: f64, count: usize) -> Parsed<impl Iterator<Item = f64>> {
    if first <= 0.0 || last < first || count < 2 {
        return Err("a log range needs 0 < FIRST <= LAST and a COUNT of at least 2".into());
    }
    within_limit(count as f64)?;
    Ok((0..count).map(move |index| first * libm::pow(last / first, index as f64 / (count - 1) as f64)))
}

pub(super) fn within_limit(count: f64) -> Parsed<usize> {
    if count <= MAX_VALUES as f64 { Ok(count as usize) } else { Err(format!("it has more than {MAX_VALUES} values")) }
}

/// Twelve digits, so that the third step of 0.01 is the 0.03 that one would type.
fn tidy(value: f64) -> f64 {
    format!("{value:.11e}").parse().expect("a formatted number parses")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges_give_the_values_one_would_type() {
        assert_eq!(reals("0:0.3:0.1").unwrap(), [0.0, 0.1, 0.2, 0.3]);
        assert_eq!(reals("0:0.25:0.1").unwrap(), [0.0, 0.1, 0.2]);
        assert_eq!(reals("0, log:1e-3:0.1:3").unwrap(), [0.0, 0.001, 0.01, 0.1]);
        assert_eq!(sizes("1e3,log:10:100:3,5:7:1").unwrap(), [1000, 10, 32, 100, 5, 6, 7]);
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            ("0:1:0", "step"),
            ("1:0:1", "end below"),
            ("0:1", "FIRST:LAST:STEP"),
            ("log:0:1:5", "0 < FIRST"),
            ("0:1:1e-300", "more than"),
            ("nan", "not a number"),
            ("1,,2", "not a number"),
            ("10,000", "comma"),
            ("2.5", "whole"),
            ("-1", "whole"),
        ];
        for (text, cause) in cases {
            let message = sizes(text).unwrap_err();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
