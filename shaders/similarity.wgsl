// Gaussian-kernel sums for 64 queries x 64 label vectors over one span of points, without storing the kernel matrix.
// Workgroups are (tile of queries, tile of label vectors). A thread holds 4 queries x 4 label vectors.

struct Shape {
    queries: u32,
    points: u32,
    quads: u32, // columns / 4, rounded up
    label_quads: u32, // label vectors / 4, rounded up to whole tiles
}

@group(0) @binding(0) var<uniform> shape: Shape;
@group(0) @binding(1) var<storage> queries: array<vec4f>; // [query][quad], scaled so that the kernel is exp(-distance^2)
@group(0) @binding(2) var<storage> points: array<vec4f>; // [point][quad]
@group(0) @binding(3) var<storage> coefficients: array<vec4f>; // [point][label quad]
@group(0) @binding(4) var<storage> query_shifts: array<f32>; // [query]: taken off the exponent, so that nothing underflows
@group(0) @binding(5) var<storage, read_write> sums: array<vec4f>; // [query][label quad], added to

var<workgroup> kernel_tile: array<vec4f, 16 * 16>; // [point][4 queries]
var<workgroup> coefficient_tile: array<vec4f, 16 * 16>; // [point][4 label vectors]

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    let mine = min(4u * id.x + vec4u(0u, 1u, 2u, 3u), vec4u(shape.queries - 1u));
    let shifts = vec4f(query_shifts[mine.x], query_shifts[mine.y], query_shifts[mine.z], query_shifts[mine.w]);
    var total = mat4x4f();
    for (var first = 0u; first < shape.points; first += 16u) {
        let point = min(first + thread.y, shape.points - 1u);
        var distances = vec4f();
        for (var quad = 0u; quad < shape.quads; quad++) {
            let x = points[point * shape.quads + quad];
            {% for k in range(4) %}
            let apart{{ k }} = queries[mine[{{ k }}] * shape.quads + quad] - x;
            distances[{{ k }}] += dot(apart{{ k }}, apart{{ k }});
            {% endfor %}
        }
        kernel_tile[thread.y * 16u + thread.x] = exp(min(shifts - distances, vec4f(20.0))) * f32(first + thread.y < shape.points);
        coefficient_tile[thread.y * 16u + thread.x] = coefficients[point * shape.label_quads + id.y - thread.y + thread.x];
        workgroupBarrier();
        {% for point in range(16) %}
        let k{{ point }} = kernel_tile[{{ 16 * point }}u + thread.x];
        let c{{ point }} = coefficient_tile[{{ 16 * point }}u + thread.y];
        total += mat4x4f(k{{ point }}.x * c{{ point }}, k{{ point }}.y * c{{ point }}, k{{ point }}.z * c{{ point }}, k{{ point }}.w * c{{ point }});
        {% endfor %}
        workgroupBarrier();
    }
    {% for k in range(4) %}
    if 4u * id.x + {{ k }}u < shape.queries {
        sums[mine[{{ k }}] * shape.label_quads + id.y] += total[{{ k }}];
    }
    {% endfor %}
}
