//! One thread's hold on the engine.

use super::Engine;
use super::check::Checked;
use crate::Result;
use crate::solver::{Backend, Problem};

pub struct Worker<'a> {
    pub engine: &'a Engine,
    number: usize,
    /// The backend, and the key and width that it was made for.
    held: Option<((usize, usize), Held)>,
}

enum Held {
    Trusted(Box<dyn Backend>),
    Checked(Box<Checked>),
}

impl<'a> Worker<'a> {
    pub fn new(engine: &'a Engine, number: usize) -> Self {
        Self { engine, number, held: None }
    }

    /// The same backend is given for as long as `key` and the problem's width stay the same.
    pub fn backend(&mut self, key: usize, problem: &Problem, capacity: usize) -> Result<&mut dyn Backend> {
        let key = (key, problem.width);
        if self.held.as_ref().is_none_or(|(held, _)| *held != key) {
            self.check()?;
            // Its memory is needed for the next.
            self.held = None;
            let backend = self.engine.workspace(self.number, problem, capacity)?;
            let is_trusted = !self.engine.checks_cards || self.engine.cards().is_empty();
            let held =
                if is_trusted { Held::Trusted(backend) } else { Held::Checked(Checked::new(backend, problem).into()) };
            self.held = Some((key, held));
        }
        Ok(match &mut self.held.as_mut().expect("it has just been made").1 {
            Held::Trusted(backend) => &mut **backend,
            Held::Checked(backend) => &mut **backend,
        })
    }

    /// Whether it is cheap to `check` now: there is nothing to check, or the last check is long enough ago.
    pub fn is_check_due(&self) -> bool {
        !matches!(&self.held, Some((_, Held::Checked(backend))) if !backend.is_due())
    }

    /// Checks a GPU's latest work. No result of this worker's may be used before a later check has passed.
    pub fn check(&mut self) -> Result<()> {
        if let Some((_, Held::Checked(backend))) = &mut self.held { backend.check() } else { Ok(()) }
    }
}
