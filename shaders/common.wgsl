// What every kernel knows. Templates take numbers only: no user's text reaches a shader.

const D = {{ d }}u;
const WIDTH = {{ width }}u; // D, and one more with an intercept
const QUADS = {{ quads }}u; // WIDTH / 4, rounded up
const GROUP_SIZE = {{ group_size }}u; // fit k of group g has slot g * GROUP_SIZE + k
const FAR = 3e38;

// The rows that one binding holds, of every group. Sums run over spans, which the shape alone fixes.
struct Slab {
    first_row: u32,
    rows: u32,
    n: u32,
    span_rows: u32,
    spans: u32, // of the whole matrix
    tallies: u32, // per fit, over the whole matrix
    seed: vec2u,
}

struct Fit {
    flip_threshold: u32,
    l2: f32,
}

struct Round {
    number: u32,
    groups: u32,
    orders: u32,
    // (group, mask of its live fits) for each live group, then (packed order, step) for each live fit.
    entries: array<vec2u>,
}

// One fit's results over some rows. The round's number shows that the work was really done.
struct Tally {
    loss: f32,
    least_margin: f32,
    rows: u32,
    round: u32,
}
