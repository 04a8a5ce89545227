// What the portable kernels that evaluate a loss read. Bindings 5 and 6 are their own outputs.
{% include "common.wgsl" %}
{% include "objective.wgsl" %}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> round: Round;
@group(0) @binding(2) var<storage> features: array<vec4f>; // [group][row][quad]
@group(0) @binding(3) var<storage> labels: array<u32>;
@group(0) @binding(4) var<storage> points: array<vec4f>; // [slot][quad]
@group(0) @binding(7) var<storage> fit_settings: array<Fit>; // [slot]
