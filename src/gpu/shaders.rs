//! The WGSL templates, and the constants that specialise them to a problem.

use std::path::Path;

use minijinja::{Environment, UndefinedBehavior, context};

use super::Layout;
use super::layout::DRAW_THREADS;
use crate::model::{Labels, TIE};
use crate::solver::Problem;
use crate::{Error, Result};

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../shaders/", $name)))),*] };
}

const BUILT_IN: &[(&str, &str)] = &built_in![
    "chacha.wgsl",
    "common.wgsl",
    "features.wgsl",
    "fused.wgsl",
    "gradients.wgsl",
    "labels.wgsl",
    "logistic.wgsl",
    "report.wgsl",
    "scores.wgsl",
    "step.wgsl",
    "team.wgsl"
];

#[derive(Clone)]
pub struct Shaders(Environment<'static>);

impl Default for Shaders {
    fn default() -> Self {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        for (name, source) in BUILT_IN {
            templates.add_template(name, source).expect("the built-in templates parse");
        }
        Self(templates)
    }
}

impl Shaders {
    /// The built-in shaders, but for those that have a file of the same name in `folder`.
    pub fn edited(folder: &Path) -> Result<Self> {
        let refuse = |reason: String| Error::input("shaders", folder.display(), reason);
        let edited: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).filter(|name| folder.join(name).exists()).collect();
        if edited.is_empty() {
            return Err(refuse("it holds none of flipfit's .wgsl files".into()));
        }
        let mut shaders = Self::default();
        for name in edited {
            let source =
                std::fs::read_to_string(folder.join(name)).map_err(|error| refuse(format!("{name}: {error}")))?;
            shaders.0.add_template_owned(name, source).map_err(|error| refuse(error.to_string()))?;
        }
        Ok(shaders)
    }

    /// The WGSL of one kernel.
    pub fn render(&self, kernel: &str, problem: &Problem, layout: &Layout) -> Result<String> {
        let constants = context! {
            d => problem.source.d,
            width => problem.width(),
            quads => layout.quads,
            group_size => problem.group_size,
            halves => layout.halves,
            tile_quads => layout.tile_quads,
            team => layout.team,
            team_threads => layout.team_threads(),
            draw_threads => DRAW_THREADS,
            memory => problem.settings.method.memory(),
            sign_labels => problem.source.labels == Labels::Sign,
            tie_column => problem.source.tie_column(),
            tie => TIE,
        };
        let template = self.0.get_template(&format!("{kernel}.wgsl")).map_err(Error::device)?;
        template.render(constants).map_err(Error::device)
    }
}
