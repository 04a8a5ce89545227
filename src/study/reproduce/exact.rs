//! van Rooyen et al.'s results on distributions of three points, which are fitted exactly, with weighted points.

use rand::RngExt;

use super::{Landscape, Protocol, Reproduction};
use crate::Result;
use crate::data::features::Parameters;
use crate::data::stream::{Address, Purpose};
use crate::data::{Dataset, FeatureKind};
use crate::estimate::{Kernel, Scorer};
use crate::objective::{Estimator, Loss};
use crate::runtime::{BackendChoice, Hardware};
use crate::study::{Batch, FitSpec, FittedModel};

const MASSES: [f64; 3] = [0.25, 0.25, 0.5];

fn long_servedio(gamma: f64) -> Dataset {
    let features = FeatureKind::LongServedio
        .with(&Parameters { d: 2, gamma, masses: MASSES })
        .expect("the parameters are in range");
    let columns = [0, 1].map(|column| features.atoms().iter().map(|atom| atom.point[column]).collect());
    Dataset { weights: Some(MASSES.into()), ..Dataset::new(columns.into(), vec![true; 3]) }
}

fn appendix_g() -> Dataset {
    Dataset::new(vec![vec![1.0, 1.0, -1.0], vec![2.0, -4.0, 1.0]], vec![true, true, false])
}

/// The smoothed estimator on a distribution's own points is its corrupted risk.
fn under_noise(loss: Loss, rho: f64, l2: f64) -> FitSpec {
    FitSpec { loss, l2, rho, estimator: Estimator::Smoothed, intercept: false, ..FitSpec::default() }
}

fn weights(fitted: &FittedModel) -> [f64; 2] {
    let Scorer::Linear { weights, .. } = &fitted.scorer else { unreachable!("the fit is linear") };
    [weights[0], weights[1]]
}

fn margins(data: &Dataset, [first, second]: [f64; 2]) -> [f64; 3] {
    std::array::from_fn(|row| {
        (first * data.columns[0][row] + second * data.columns[1][row]) * if data.labels[row] { 1.0 } else { -1.0 }
    })
}

fn long_servedio_error(data: &Dataset, fitted: &FittedModel) -> f64 {
    margins(data, weights(fitted)).iter().zip(MASSES).map(|(&margin, mass)| f64::from(margin <= 0.0) * mass).sum()
}

impl Reproduction {
    fn weights(&mut self, item: &str, case: &str, prefix: &str, weights: [f64; 2]) {
        (0..2).for_each(|index| self.exact(item, case, &format!("{prefix}w{}", index + 1), weights[index]));
    }
}

impl Protocol<'_> {
    pub(super) fn proposition_one(&self, found: &mut Reproduction) -> Result<()> {
        let data = long_servedio(1.0 / 60.0);
        for (rho, loss) in [0.1, 0.3, 0.49]
            .into_iter()
            .flat_map(|rho| [Loss::Hinge, Loss::Logistic, Loss::Square, Loss::Unhinged].map(|loss| (rho, loss)))
        {
            let (fitted, case) = (under_noise(loss, rho, 0.0).run(&data, self.hardware)?, format!("{loss} rho {rho}"));
            found.exact("Proposition 1", &case, "error", long_servedio_error(&data, &fitted));
            if !loss.is_linear() {
                found.exact("Proposition 1", &case, "objective", fitted.objective);
            }
        }
        Ok(())
    }

    pub(super) fn landscapes(&self, found: &mut Reproduction) -> Result<()> {
        let data = long_servedio(1.0 / 60.0);
        let x: Vec<_> = (0..3).flat_map(|row| [data.columns[0][row], data.columns[1][row]]).collect();
        let grid: Vec<_> = (-400..=400).map(|step| f64::from(step) / 40.0).collect();
        let points: Vec<_> =
            grid.iter().flat_map(|&first| grid.iter().flat_map(move |&second| [first, second, 0.0])).collect();
        let mut stream = Address { seed: self.seed, ..Address::default() }.open(Purpose::Starts, 0);
        let starts: Vec<_> = (0..100)
            .flat_map(|_| [stream.random_range(-100.0..100.0), stream.random_range(-100.0..100.0), 0.0])
            .collect();
        let reference = Hardware { backend: BackendChoice::Reference, ..Hardware::default() };
        let labels = vec![1; points.len()];
        let from = |starts| Batch {
            x: &x,
            y: &labels[..<[f64]>::len(starts)],
            n: 3,
            d: 2,
            row_weights: Some(&MASSES),
            starts: Some(starts),
        };

        for loss in [Loss::Tangent, Loss::TLogistic] {
            let (spec, case) = (under_noise(loss, 0.3, 0.0), loss.to_string());
            let (risks, fitted) = (from(&points).evaluate(&spec, self.hardware)?, spec.run(&data, self.hardware)?);
            let (minimiser, mut lowest) = (weights(&fitted), Vec::from_iter(0..risks.len()));
            // The valley is too flat for float32 to rank its lowest points.
            lowest.select_nth_unstable_by(100, |&a, &b| risks[a].total_cmp(&risks[b]));
            let lowest: Vec<_> = lowest[..100].iter().flat_map(|index| &points[3 * index..][..3]).copied().collect();
            let exact_risks = Batch { starts: Some(&lowest), ..from(&starts) }.evaluate(&spec, &reference)?;
            let (best, least) =
                lowest.chunks(3).zip(exact_risks).min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are points");
            found.weights("Appendix B", &case, "grid ", [best[0], best[1]]);
            found.exact("Appendix B", &case, "grid risk", least);
            found.weights("Appendix B", &case, "", minimiser);
            found.exact("Appendix B", &case, "objective", fitted.objective);
            found.exact("Appendix B", &case, "error", long_servedio_error(&data, &fitted));
            let ends = from(&starts).fit(&spec, self.hardware, &mut |_| ())?.weights;
            let reached =
                ends.chunks(3).filter(|end| (end[0] - minimiser[0]).hypot(end[1] - minimiser[1]) < 0.01).count();
            found.exact("Appendix B", &case, "starts that reach it", reached as f64);
            found.landscapes.push(Landscape { loss, grid: grid.clone(), risks, minimiser });
        }
        Ok(())
    }

    pub(super) fn counterexamples(&self, found: &mut Reproduction) -> Result<()> {
        for (name, gamma) in [("1/60", 1.0 / 60.0), ("1/24", 1.0 / 24.0), ("0.08", 0.08), ("0.09", 0.09), ("1/2", 0.5)]
        {
            let (data, case) = (long_servedio(gamma), format!("square gamma {name}"));
            let fitted = under_noise(Loss::Square, 0.0, 0.0).run(&data, self.hardware)?;
            found.weights("Appendix F", &case, "", weights(&fitted));
            found.exact("Appendix F", &case, "error", long_servedio_error(&data, &fitted));
        }
        let fitted = under_noise(Loss::SquaredHinge, 0.0, 0.0).run(&long_servedio(1.0 / 60.0), self.hardware)?;
        found.exact("Appendix F", "squared-hinge gamma 1/60", "error", fitted.train.error);

        let data = appendix_g();
        let unhinged = under_noise(Loss::Unhinged, 0.0, 1.0);
        let fitted = unhinged.run(&data, self.hardware)?;
        found.weights("Appendix G", "unhinged", "", weights(&fitted));
        found.exact("Appendix G", "unhinged", "error", fitted.train.error);
        found.weights(
            "Appendix G",
            "square",
            "",
            weights(&under_noise(Loss::Square, 0.0, 0.0).run(&data, self.hardware)?),
        );
        // Between its kinks the smoothed hinge is the unhinged loss, and beyond them an exact penalty on |score| > 1.
        let bounded = weights(&under_noise(Loss::Hinge, 0.49, 0.0).run(&data, self.hardware)?);
        found.weights("Appendix G", "bounded scores", "", bounded);
        found.exact(
            "Appendix G",
            "bounded scores",
            "unhinged risk",
            margins(&data, bounded).iter().map(|margin| (1.0 - margin) / 3.0).sum(),
        );
        found.exact(
            "Appendix G",
            "bounded scores",
            "largest score",
            margins(&data, bounded).iter().fold(0.0, |largest, margin| margin.abs().max(largest)),
        );

        for bandwidth in [1.0, 3.12298, 3.12299] {
            let (spec, case) = (
                FitSpec { kernel: Kernel::Rbf, bandwidth: Some(bandwidth), ..unhinged.clone() },
                format!("rbf bandwidth {bandwidth}"),
            );
            let fitted = spec.run(&data, self.hardware)?;
            found.exact("Appendix G", &case, "error", fitted.train.error);
            let scores = fitted.scorer.scores(&data.columns, self.hardware)?;
            (1..)
                .zip(scores)
                .filter(|_| bandwidth == 1.0)
                .for_each(|(number, score)| found.exact("Appendix G", &case, &format!("score {number}"), score));
        }
        Ok(())
    }

    pub(super) fn limits(&self, found: &mut Reproduction) -> Result<()> {
        let fit =
            |loss, l2| under_noise(loss, 0.0, l2).run(&appendix_g(), self.hardware).map(|fitted| weights(&fitted));
        for l2 in [1.0, 4.0, 4.9, 5.0, 17.0, 100.0] {
            let (hinge, unhinged, case) = (fit(Loss::Hinge, l2)?, fit(Loss::Unhinged, l2)?, format!("hinge l2 {l2}"));
            found.weights("Proposition 8", &case, "", hinge);
            found.exact(
                "Proposition 8",
                &case,
                "distance from unhinged",
                (hinge[0] - unhinged[0]).abs().max((hinge[1] - unhinged[1]).abs()),
            );
        }
        let direction = |[first, second]: [f64; 2]| [first, second].map(|weight| weight / first.hypot(second));
        for (loss, l2) in [Loss::Logistic, Loss::Square, Loss::TLogistic, Loss::Tangent]
            .into_iter()
            .flat_map(|loss| [1.0, 10.0, 100.0, 1e3, 1e4].map(|l2| (loss, l2)))
        {
            let (weights, case) = (fit(loss, l2)?, format!("{loss} l2 {l2}"));
            let (ours, unhinged) = (direction(weights), direction(fit(Loss::Unhinged, l2)?));
            found.weights("Proposition 9", &case, "", weights);
            found.exact(
                "Proposition 9",
                &case,
                "squared distance of directions",
                (ours[0] - unhinged[0]).powi(2) + (ours[1] - unhinged[1]).powi(2),
            );
        }
        Ok(())
    }
}
