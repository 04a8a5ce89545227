//! Every variant of every kernel is valid WGSL, and the portable ones translate for DirectX and Metal. No GPU is needed.

use flipfit::internals::Design;
use flipfit::internals::gpu::{Layout, Limits, Shaders, Units};
use flipfit::solver::Method;
use flipfit::{Estimator, FeatureKind, Interrupt, Labels, Loss, Noise, Spec};
use naga::Module;
use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use strum::VariantArray;

const LIMITS: Limits = Limits { binding_bytes: 1 << 27, fused_width: 76 };

fn validate(source: &str) -> (Module, ModuleInfo) {
    let module =
        naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let info = Validator::new(
        ValidationFlags::all(),
        Capabilities::default() | Capabilities::SHADER_FLOAT16 | Capabilities::COOPERATIVE_MATRIX,
    )
    .validate(&module)
    .unwrap();
    let shared = module.global_variables.iter().filter(|(_, variable)| variable.space == naga::AddressSpace::WorkGroup);
    let bytes: u32 = shared.map(|(_, variable)| module.types[variable.ty].inner.size(module.to_ctx())).sum();
    assert!(bytes <= 24 << 10, "{bytes} bytes of workgroup memory in {source}");
    (module, info)
}

fn translate(source: &str) {
    let (module, info) = validate(source);
    let (mut text, options) = (String::new(), hlsl::Options::default());
    let written = hlsl::Writer::new(&mut text, &options, &Default::default()).write(&module, &info, None).unwrap();
    assert!(written.entry_point_names[0].is_ok() && text.contains("[numthreads("), "{source}");
    let options = msl::Options { lang_version: (2, 1), ..Default::default() };
    let (text, written) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    assert!(written.entry_point_names[0].is_ok() && text.contains("kernel void"), "{source}");
}

#[test]
fn every_variant_validates_and_fits_in_workgroup_memory() {
    let widths = Spec { n: vec![10], d: vec![2, 50, 76, 77, 129, 256, 1025, 16_384], ..Spec::default() };
    let losses = Spec { d: vec![2, 80, 200], loss: Loss::VARIANTS.into(), ..widths.clone() };
    let specs = [
        Spec { rho: vec![0.1], labels: Labels::Sign, method: Method::Gd, ..widths.clone() },
        widths,
        losses.clone(),
        Spec { estimator: Estimator::VARIANTS.into(), ..losses.clone() },
        Spec { features: FeatureKind::Uniform, noise: Noise::Boundary, ..losses.clone() },
        Spec { test_size: Some(1), clean_fraction: 0.5, noisy_weight: 0.5, ..losses },
        Spec::long_servedio(),
        Spec::threshold(),
    ];
    let shaders = Shaders::default();
    for design in specs.iter().map(|spec| Design::new(spec).unwrap()) {
        for (shape, &loss) in
            design.shapes.iter().flat_map(|shape| design.spec().loss.iter().map(move |loss| (shape, loss)))
        {
            let problem = design.problem(shape, &Interrupt::default());
            let layout = Layout::new(&problem, LIMITS, None);
            let drawing: &[_] = if problem.source().is_some() { &["features", "labels"] } else { &[] };
            let evaluating: &[_] = if layout.fused { &["fused"] } else { &["scores", "gradients"] };
            [drawing, evaluating, &["arrive", "step", "report"]]
                .concat()
                .iter()
                .for_each(|kernel| translate(&shaders.render(kernel, &problem, &layout, loss).unwrap()));

            // The units of NVIDIA's cards, and of lavapipe.
            for units in [Units { side: 16, lanes: 32 }, Units { side: 8, lanes: 8 }] {
                let layout = Layout::new(&problem, LIMITS, Some(units));
                let evaluating: &[_] =
                    if layout.fused { &["matrix/fused"] } else { &["matrix/scores", "matrix/gradients"] };
                for kernel in
                    [&["features", "labels", "step"], evaluating].concat().iter().filter(|_| layout.blocks.is_some())
                {
                    validate(&shaders.render(kernel, &problem, &layout, loss).unwrap());
                }
            }
        }
    }
    translate(&shaders.render_plain("similarity").unwrap());
}
