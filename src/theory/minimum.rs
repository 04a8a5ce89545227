//! A population minimiser, and how well a sample knows it.

/// The number of independent replicates behind a sampled value.
pub const REPLICATES: usize = 8;
/// With a standard error above this share of the risk, the sample cannot tell.
const LARGEST_ERROR: f64 = 0.25;

/// The minimiser of the corrupted, penalised risk.
#[derive(Clone, Copy, Debug)]
pub struct Minimum {
    /// `None` when the classes can be separated, so that only an infimum exists or many vectors reach it.
    pub norm: Option<f64>,
    #[cfg_attr(not(feature = "internals"), expect(dead_code, reason = "only tests read it"))]
    pub intercept: f64,
    /// The minimiser's risk on clean labels.
    pub risk: f64,
    /// The standard error of `risk`, if that comes from a sample.
    pub risk_se: Option<f64>,
}

impl Minimum {
    pub const SEPARATED: Self = Self { norm: None, intercept: 0.0, risk: 0.0, risk_se: None };

    /// This minimum, with the standard error that the spread of `replicates` gives, times `factor`. `None` where the
    /// sample cannot tell: classes that a sample shows as separable may only be nearly so.
    pub fn sampled(self, replicates: impl Iterator<Item = Option<Self>>, factor: f64) -> Option<Self> {
        let risk = |minimum: Option<Self>| minimum.filter(|minimum| minimum.norm.is_some()).map(|minimum| minimum.risk);
        let (whole, risks) = (risk(Some(self))?, replicates.map(risk).collect::<Option<Vec<_>>>()?);
        let (count, mean) = (risks.len() as f64, risks.iter().sum::<f64>() / risks.len() as f64);
        let error =
            factor * (risks.iter().map(|risk| (risk - mean).powi(2)).sum::<f64>() / (count * (count - 1.0))).sqrt();
        (error <= LARGEST_ERROR * whole.abs()).then_some(Self { risk_se: Some(error), ..self })
    }
}
