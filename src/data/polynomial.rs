//! A polynomial in the features, held expanded.

use std::collections::BTreeMap;

/// `coefficient` times the product of the features in `columns`: sorted, from 0, repeated for powers.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub coefficient: f64,
    pub columns: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial {
    terms: Vec<Term>,
}

impl Polynomial {
    pub const MAX_DEGREE: usize = 12;
    pub const MAX_TERMS: usize = 4096;

    /// Adds up like terms and drops those that cancel.
    pub fn new(terms: impl IntoIterator<Item = Term>) -> Self {
        let mut sums = BTreeMap::<Vec<usize>, f64>::new();
        for Term { coefficient, mut columns } in terms {
            columns.sort_unstable();
            *sums.entry(columns).or_default() += coefficient;
        }
        let terms = sums.into_iter().filter(|(_, sum)| *sum != 0.0);
        Self { terms: terms.map(|(columns, coefficient)| Term { coefficient, columns }).collect() }
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    pub fn degree(&self) -> usize {
        self.terms.iter().map(|term| term.columns.len()).max().unwrap_or(0)
    }

    /// The features that appear, with repeats.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().flat_map(|term| term.columns.iter().copied())
    }

    /// The root of the mean square, for independent features with these `moments` of each power.
    pub fn root_mean_square(&self, moments: impl Fn(usize) -> f64) -> f64 {
        let product = |a: &Term, b: &Term| {
            let mut columns = [&a.columns[..], &b.columns].concat();
            columns.sort_unstable();
            a.coefficient * b.coefficient * columns.chunk_by(usize::eq).map(|run| moments(run.len())).product::<f64>()
        };
        self.terms.iter().flat_map(|a| self.terms.iter().map(move |b| product(a, b))).sum::<f64>().sqrt()
    }

    /// The polynomial at `origin + v * heading`, as coefficients of the powers of v, the constant first.
    pub fn along(&self, origin: &[f64], heading: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.degree() + 1];
        for term in &self.terms {
            let mut product = [0.0; Self::MAX_DEGREE + 1];
            product[0] = term.coefficient;
            for (degree, &column) in (1..).zip(&term.columns) {
                for power in (1..=degree).rev() {
                    product[power] = product[power] * origin[column] + product[power - 1] * heading[column];
                }
                product[0] *= origin[column];
            }
            sum.iter_mut().zip(product).for_each(|(sum, product)| *sum += product);
        }
        sum
    }

    /// The value at each of `N` rows, and the sum of its terms' sizes, which scales its rounding.
    #[inline(always)]
    pub fn evaluate<const N: usize>(&self, columns: &[[f32; N]]) -> ([f64; N], [f64; N]) {
        let (mut values, mut sizes) = ([0.0; N], [0.0; N]);
        for term in &self.terms {
            let mut products = [term.coefficient; N];
            for &column in &term.columns {
                products.iter_mut().zip(&columns[column]).for_each(|(product, &x)| *product *= f64::from(x));
            }
            for row in 0..N {
                values[row] += products[row];
                sizes[row] += products[row].abs();
            }
        }
        (values, sizes)
    }
}
