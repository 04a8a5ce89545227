//! Every variant of every kernel is valid WGSL, with or without a GPU at hand.

use flipfit::Spec;
use flipfit::gpu::{Layout, Shaders};
use flipfit::model::Labels;
use flipfit::solver::{Method, Settings};
use flipfit::study::Design;
use naga::valid::{Capabilities, ValidationFlags, Validator};

#[test]
fn every_variant_validates_and_fits_in_workgroup_memory() {
    let shaders = Shaders::default();
    for (method, labels, rates) in [(Method::Lbfgs, Labels::Logistic, 21), (Method::Gd, Labels::Sign, 1)] {
        let (d, rho) = (vec![2, 50, 76, 77, 129, 256, 1025, 16_384], Spec::default().rho[..rates].to_vec());
        let spec =
            Spec { n: vec![10], d, rho, labels, solver: Settings { method, ..Settings::default() }, ..Spec::default() };
        for problem in Design::new(&spec).unwrap().problems {
            let layout = Layout::new(&problem, 1 << 27);
            for kernel in layout.kernels() {
                let source = shaders.render(kernel, &problem, &layout).unwrap();
                let module = naga::front::wgsl::parse_str(&source)
                    .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
                Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&module).unwrap();
                let shared = module
                    .global_variables
                    .iter()
                    .filter(|(_, variable)| variable.space == naga::AddressSpace::WorkGroup);
                let bytes: u32 =
                    shared.map(|(_, variable)| module.types[variable.ty].inner.size(module.to_ctx())).sum();
                assert!(bytes <= 24 << 10, "{kernel} takes {bytes} bytes at d = {}", problem.source.d);
            }
        }
    }
}
