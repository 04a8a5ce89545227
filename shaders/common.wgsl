// What every kernel knows. Templates take numbers only: no user's text reaches a shader.

const QUADS = {{ quads }}u; // columns / 4, rounded up
const MATRIX_STRIDE = {{ matrix_stride }}u; // zero when all groups share one matrix
const GROUP_SIZE = {{ group_size }}u; // fit k of the group in place g has slot g * GROUP_SIZE + k
const FAR = 3e38;

// The rows that one binding holds, of every group. Sums run over spans, which the shape alone fixes.
struct Slab {
    first_row: u32,
    rows: u32,
    n: u32,
    span_rows: u32,
    spans: u32, // of the whole matrix
    partial_sums: u32, // per fit, over the whole matrix
    seed: vec2u,
    clean_rows: u32,
    boundary_width: f32,
}

struct Fit {
    flip_thresholds: vec2u, // by clean class
    own: vec2f, // by observed class
    mirrored: vec2f,
    l2: f32,
    curvature: f32,
    smoothing: f32,
    tilt: f32,
}

// A group that is being loaded.
struct Arrival {
    address: vec2u, // the trial and the rate, if it is drawn
    place: u32,
    has_starts: u32,
}

struct Round {
    number: u32,
    groups: u32,
    requests: u32,
    // (place, mask of its live fits) for each live group, then (packed request, amount) for each live fit,
    // then (whether any of its points is not zero, 0) for each live group.
    entries: array<vec2u>,
}

// One fit's results over some rows. The round's number shows that the work was really done.
struct PartialSums {
    sums: vec4f, // loss, gap, growth, least margin
    rows: u32,
    round: u32,
}

const NO_SUMS = vec4f(0.0, 0.0, 0.0, FAR);

fn merge(a: vec4f, b: vec4f) -> vec4f {
    {% if extras %}
    return vec4f(a.xyz + b.xyz, min(a.w, b.w));
    {% else %}
    return vec4f(a.x + b.x, 0.0, 0.0, min(a.w, b.w));
    {% endif %}
}

// Among a group's live fits, the one of this `rank`, or the last.
fn member_at(mask: u32, rank: u32) -> u32 {
    var remaining = mask;
    for (var skipped = 0u; skipped < min(rank, countOneBits(mask) - 1u); skipped++) {
        remaining &= remaining - 1u;
    }
    return firstTrailingBit(remaining);
}
