//! Reads a polynomial such as `3*x1 + 0.5*x2^3` or `2(x1 - x2)**2 / 3`.

use std::str::FromStr;

use super::{Polynomial, Term};

type Parsed<T> = Result<T, String>;

/// Keeps every term within float32's range.
const COEFFICIENT_SIZES: std::ops::RangeInclusive<f64> = 1e-20..=1e20;
const MAX_NESTING: usize = 32;

impl FromStr for Polynomial {
    type Err = String;

    fn from_str(text: &str) -> Parsed<Self> {
        Self::read(text, false)
    }
}

impl Polynomial {
    /// A polynomial whose sign is that of `text` almost everywhere, with each factor's power taken down to one or zero.
    /// Rounding hides the sign of an expanded power in a wide band around its root.
    pub fn with_sign_of(text: &str) -> Parsed<Self> {
        Self::read(text, true)
    }

    fn read(text: &str, sign_only: bool) -> Parsed<Self> {
        let mut reader = Reader { rest: text, nesting: 0, sign_only };
        let polynomial = reader.sum()?;
        if !reader.rest.trim().is_empty() {
            return Err(reader.expected("+, -, *, / or ^"));
        }
        match polynomial.terms().iter().find(|term| !COEFFICIENT_SIZES.contains(&term.coefficient.abs())) {
            Some(term) => Err(format!("the coefficient {:e} is not between 1e-20 and 1e20 in size", term.coefficient)),
            None => Ok(polynomial),
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
    nesting: usize,
    /// Whether only the sign of what is being read matters.
    sign_only: bool,
}

impl<'a> Reader<'a> {
    fn sum(&mut self) -> Parsed<Polynomial> {
        let (start, mut terms) = (self.rest, self.product()?.terms().to_vec());
        // The sign of a sum depends on its terms' sizes, so it is read again in full.
        if self.sign_only && self.next_is(&['+', '-', '−']) {
            (self.rest, self.sign_only) = (start, false);
            return self.sum().inspect(|_| self.sign_only = true);
        }
        while self.next_is(&['+', '-', '−']) {
            terms.extend_from_slice(self.product()?.terms());
        }
        within_limits(Polynomial::new(terms))
    }

    fn product(&mut self) -> Parsed<Polynomial> {
        let mut product = self.power()?;
        loop {
            let factor = if self.take("*") || self.next_is(&['x', 'X', '(']) {
                self.power()?
            } else if self.take("/") {
                self.reciprocal()?
            } else {
                return Ok(product);
            };
            product = multiply(&product, &factor)?;
        }
    }

    fn reciprocal(&mut self) -> Parsed<Polynomial> {
        let divisor = self.power()?;
        if self.next_is(&['x', 'X', '(']) {
            return Err("a product after a division is ambiguous without *: write 1/2*x1".into());
        }
        match divisor.terms() {
            [Term { coefficient, columns }] if columns.is_empty() => Ok(constant(coefficient.recip())),
            _ => Err("a polynomial can only be divided by a number other than 0".into()),
        }
    }

    fn power(&mut self) -> Parsed<Polynomial> {
        let mut sign = 1.0;
        while self.next_is(&['+', '-', '−']) {
            sign *= if self.take("-") || self.take("−") { -1.0 } else { 1.0 };
            self.take("+");
        }
        let base = self.atom()?;
        let mut exponent = 1;
        if self.take("^") || self.take("**") {
            let valid = self.number().parse().ok().filter(|&exponent| exponent <= Polynomial::MAX_DEGREE);
            exponent = valid.ok_or(format!("a power must be a whole number from 0 to {}", Polynomial::MAX_DEGREE))?;
        }
        (0..if self.sign_only { exponent % 2 } else { exponent })
            .try_fold(constant(sign), |power, _| multiply(&power, &base))
    }

    fn atom(&mut self) -> Parsed<Polynomial> {
        if self.take("(") {
            self.nesting += 1;
            if self.nesting > MAX_NESTING {
                return Err(format!("brackets are nested more than {MAX_NESTING} deep"));
            }
            let inner = self.sum()?;
            self.nesting -= 1;
            if self.take(")") { Ok(inner) } else { Err(self.expected("a closing bracket")) }
        } else if self.take("x") || self.take("X") {
            self.take("_");
            let column = self.number().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            let column = column.ok_or("features are named x1, x2, x3 and so on")?;
            Ok(Polynomial::new([Term { coefficient: 1.0, columns: vec![column] }]))
        } else {
            let problem = self.expected("a number, a feature such as x1, or a bracket");
            self.number().parse().map(constant).map_err(|_| problem)
        }
    }

    /// The digits ahead, with any decimal point and exponent.
    fn number(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let mut previous = ' ';
        let end = text.find(|c: char| {
            let in_exponent = matches!(std::mem::replace(&mut previous, c), 'e' | 'E');
            !(c.is_ascii_digit() || ".eE".contains(c) || (in_exponent && "+-".contains(c)))
        });
        let number;
        (number, self.rest) = text.split_at(end.unwrap_or(text.len()));
        number
    }

    fn next_is(&self, choices: &[char]) -> bool {
        self.rest.trim_start().starts_with(choices)
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at '{}'", rest.chars().take(20).collect::<String>()),
        }
    }
}

fn constant(coefficient: f64) -> Polynomial {
    Polynomial::new([Term { coefficient, columns: vec![] }])
}

fn multiply(left: &Polynomial, right: &Polynomial) -> Parsed<Polynomial> {
    // Refused before it is expanded: like terms do not shrink a product this large to the limit.
    if left.terms().len() * right.terms().len() > 64 * Polynomial::MAX_TERMS {
        return Err(too_many_terms());
    }
    let pairs = left.terms().iter().flat_map(|a| right.terms().iter().map(move |b| (a, b)));
    within_limits(Polynomial::new(pairs.map(|(a, b)| Term {
        coefficient: a.coefficient * b.coefficient,
        columns: [&a.columns[..], &b.columns].concat(),
    })))
}

fn within_limits(polynomial: Polynomial) -> Parsed<Polynomial> {
    if polynomial.degree() > Polynomial::MAX_DEGREE {
        Err(format!("its degree is above {}", Polynomial::MAX_DEGREE))
    } else if polynomial.terms().len() > Polynomial::MAX_TERMS {
        Err(too_many_terms())
    } else {
        Ok(polynomial)
    }
}

fn too_many_terms() -> String {
    format!("it expands to more than {} terms", Polynomial::MAX_TERMS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_have_their_usual_values() {
        let cases = [
            ("3*x1+0.5*x2^3", -7.5),
            (" 3 X1 + .5 x_2 ** 3 ", -7.5),
            ("-x1^2", -4.0),
            ("x1 - -x2", -1.0),
            ("x1 + -+x2 − 1", 4.0),
            ("(x1 - x2)^2 / 5 - 1e-1*x1*x2", 5.6),
            ("2(x1+1)(x2+1)", -12.0),
            ("x1x2", -6.0),
            ("x1^0 + x2 - x2", 1.0),
        ];
        for (text, value) in cases {
            let ([found], _) = text.parse::<Polynomial>().unwrap().evaluate(&[[2.0], [-3.0]]);
            approx::assert_abs_diff_eq!(found, value, epsilon = 1e-12);
        }
    }

    #[test]
    fn only_factors_lose_their_powers_for_a_sign() {
        let cases = [
            ("-(x1-1)^3*(x2^3+1)^5/2^2", "-(x1-1)(x2^3+1)"),
            ("((x1-1)^3)*x2^2", "x1-1"),
            ("(x1-1)^3+x2", "(x1-1)^3+x2"),
        ];
        for (text, reduced) in cases {
            assert_eq!(Polynomial::with_sign_of(text), reduced.parse());
        }
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            ("", "at the end"),
            ("x0", "x1, x2"),
            ("3*y1", "at 'y1'"),
            ("sin(x1)", "at 'sin(x1)'"),
            ("0,5*x1", "at ',5*x1'"),
            ("x1^2.5", "whole number"),
            ("x1^-1", "whole number"),
            ("x1^2^3", "at '^3'"),
            ("x1/x2", "divided by a number"),
            ("x1/0", "divided by a number"),
            ("1/2x1", "ambiguous"),
            ("(x1", "closing bracket"),
            ("1e999*x1", "coefficient"),
            ("x1^12*x2", "degree"),
            ("(x1+x2+x3+x4+x5+x6+x7+x8+x9)^12", "terms"),
            (&"(".repeat(9999), "nested"),
        ];
        for (text, cause) in cases {
            let message = text.parse::<Polynomial>().unwrap_err();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
