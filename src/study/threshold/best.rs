//! The flip rate with the least excess risk, and the rates that cannot be told from it.

/// One rate's mean excess risk, and half the width of its 95% interval.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub rho: f64,
    pub excess_risk: f64,
    pub half_width: f64,
}

pub struct Best {
    pub candidate: Candidate,
    /// The nearest rates on either side beyond which every one is clearly worse, or else the first and the last.
    pub interval: [f64; 2],
    /// On some side none is, so the true best may lie beyond the rates.
    pub at_edge: bool,
}

/// `candidates` are in the order of their rates. Means are compared as if they were independent, which for nested
/// flips errs on the wide side.
pub fn best(candidates: &[Candidate]) -> Option<Best> {
    let best = *candidates.iter().min_by(|a, b| a.excess_risk.total_cmp(&b.excess_risk))?;
    let may_be_best =
        |other: &Candidate| other.excess_risk - best.excess_risk <= other.half_width.hypot(best.half_width);
    let (first, last) = (candidates.iter().position(may_be_best)?, candidates.iter().rposition(may_be_best)?);
    let interval = [first.saturating_sub(1), (last + 1).min(candidates.len() - 1)].map(|index| candidates[index].rho);
    Some(Best { candidate: best, interval, at_edge: first == 0 || last + 1 == candidates.len() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_optimum_is_interior_only_if_both_ends_are_clearly_worse() {
        let of = |risks: [f64; 5]| {
            let candidate = |index: usize| Candidate { rho: index as f64, excess_risk: risks[index], half_width: 0.1 };
            best(&std::array::from_fn::<_, 5, _>(candidate))
                .map(|best| (best.candidate.rho, best.interval, best.at_edge))
        };
        assert_eq!(of([3.0, 2.0, 1.0, 1.1, 2.0]), Some((2.0, [1.0, 4.0], false)));
        assert_eq!(of([1.1, 1.0, 2.0, 3.0, 4.0]), Some((1.0, [0.0, 2.0], true)));
    }
}
