//! The WGSL templates, and the constants that specialise them to a problem.

use std::path::Path;

use minijinja::value::{Serde, merge_maps};
use minijinja::{Environment, UndefinedBehavior, Value, context};
use strum::VariantArray;

use super::Layout;
use super::layout::DRAW_THREADS;
use super::units::Blocks;
use crate::data::{FeatureKind, Labels, Source, TIE};
use crate::objective::Loss;
use crate::objective::loss::Growth;
use crate::solver::Problem;
use crate::{Error, Result};

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../shaders/", $name)))),*] };
}

const BUILT_IN: &[(&str, &str)] = &built_in![
    "arrive.wgsl",
    "chacha.wgsl",
    "common.wgsl",
    "entries.wgsl",
    "features.wgsl",
    "fused.wgsl",
    "gradients.wgsl",
    "inputs.wgsl",
    "labels.wgsl",
    "matrix/common.wgsl",
    "matrix/fused.wgsl",
    "matrix/gradients.wgsl",
    "matrix/lane.wgsl",
    "matrix/scores.wgsl",
    "matrix/slopes.wgsl",
    "matrix/store.wgsl",
    "matrix/weights.wgsl",
    "objective.wgsl",
    "report.wgsl",
    "scores.wgsl",
    "similarity.wgsl",
    "step.wgsl",
    "team.wgsl"
];

fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    let losses = Loss::VARIANTS.iter().map(|loss| loss.shader());
    BUILT_IN.iter().copied().chain(losses).chain(FeatureKind::VARIANTS.iter().map(|kind| kind.shader()))
}

#[derive(Clone)]
pub struct Shaders(Environment<'static>);

impl Default for Shaders {
    fn default() -> Self {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        for (name, source) in files() {
            templates.add_template(name, source).expect("the built-in templates parse");
        }
        Self(templates)
    }
}

impl Shaders {
    /// The built-in shaders, but for those that have a file of the same name in `folder`.
    pub fn edited(folder: &Path) -> Result<Self> {
        let refuse = |reason: String| Error::input("shaders", folder.display(), reason);
        let edited: Vec<_> = files().map(|(name, _)| name).filter(|name| folder.join(name).exists()).collect();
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
    pub fn render(&self, kernel: &str, problem: &Problem, layout: &Layout, loss: Loss) -> Result<String> {
        let constants = context! {
            width => problem.width,
            quads => layout.quads,
            group_size => problem.group_size,
            matrix_stride => u32::from(!layout.shared),
            halves => layout.halves,
            tile_quads => layout.tile_quads,
            team => layout.team,
            team_threads => layout.team_threads(),
            draw_threads => DRAW_THREADS,
            memory => problem.settings.method.memory(),
            loss => loss.shader().0,
            growth => loss.properties().growth.unwrap_or(Growth::Balanced).to_string(),
            weighted => problem.weighted,
            two_sided => problem.two_sided,
            row_weights => problem.has_row_weights,
            tilted => problem.certify && loss.vanishes(),
            extras => Layout::has_extras(problem, loss),
        };
        let optional = [problem.source().map(source_constants), layout.blocks.map(block_constants)];
        self.render_with(kernel, merge_maps(optional.into_iter().flatten().chain([constants])))
    }

    /// The WGSL of a kernel that is the same for every problem.
    pub fn render_plain(&self, kernel: &str) -> Result<String> {
        self.render_with(kernel, context! {})
    }

    fn render_with(&self, kernel: &str, constants: Value) -> Result<String> {
        let template = self.0.get_template(&format!("{kernel}.wgsl")).map_err(Error::device)?;
        template.render(constants).map_err(Error::device)
    }
}

fn block_constants(Blocks { units, columns, fits, .. }: Blocks) -> Value {
    context! { side => units.side, lanes => units.lanes, column_blocks => columns, fit_blocks => fits }
}

fn source_constants(source: &Source) -> Value {
    context! {
        d => source.d,
        distribution => source.features.kind.shader().0,
        constants => Serde(source.features.shader_constants()),
        one_word_per_row => !source.features.atoms().is_empty(),
        factors => super::buffers::factors(source).len(),
        sign_labels => source.labels == Labels::Sign,
        near_boundary => source.boundary_width.is_some(),
        tie_column => source.tie_column(),
        tie => TIE,
    }
}
