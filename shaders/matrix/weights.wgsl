// The end of `step.wgsl` for matrix units: scales and splits a fit's new point.
{% include "matrix/common.wgsl" %}
{% include "objective.wgsl" %}

@group(0) @binding(7) var<storage, read_write> halves: array<vec4<f16>>; // [group][half][fit block][column block][rank][quad]
@group(0) @binding(8) var<storage, read_write> scales: array<vec2f>; // [slot]: of the weights, and of the slopes

const BLOCK_QUADS = SIDE / 4u;

// Every thread of the workgroup must call it. Each reads only the quads that it has just written.
fn split_point(request: Request, thread: u32) {
    let end = select(0u, QUADS, request.real);
    var sizes = vec4f();
    for (var quad = thread % TEAM; quad < end; quad += TEAM) {
        sizes += abs(points[request.slot * QUADS + quad]);
    }
    let size = dot(team_sum(sizes, thread), vec4f(1.0));
    let scale = scale_for(size);
    if request.real && thread % TEAM == 0u {
        // No feature reaches 8 in size, and a slope that does is steepest at the lowest margin.
        scales[request.slot] = vec2f(scale, scale_for(max(8.0, abs(terms(-8.0 * size, 1.0).slope))));
    }
    let first_block = (2u * (request.slot / GROUP_SIZE) * FIT_BLOCKS + request.rank / SIDE) * COLUMN_BLOCKS;
    for (var quad = thread % TEAM; quad < end; quad += TEAM) {
        let scaled = scale * points[request.slot * QUADS + quad];
        {% for k in range(4) %}
        let parts{{ k }} = split(scaled[{{ k }}]);
        {% endfor %}
        let at = ((first_block + quad / BLOCK_QUADS) * SIDE + request.rank % SIDE) * BLOCK_QUADS + quad % BLOCK_QUADS;
        halves[at] = vec4(parts0.x, parts1.x, parts2.x, parts3.x);
        halves[at + FIT_BLOCKS * COLUMN_BLOCKS * SIDE * BLOCK_QUADS] = vec4(parts0.y, parts1.y, parts2.y, parts3.y);
    }
}
