// For the kernels that work on a fit's vectors. A team of threads takes one request,
// and thread `lane` of it the quads lane, lane + TEAM, and so on.

const TEAM = {{ team }}u;
const THREADS = {{ team_threads }}u;
const SHARE = (QUADS + TEAM - 1u) / TEAM;
const MEMORY = {{ memory }}u;

// A fit's stored vectors: these three, then MEMORY past moves, then their changes in gradient.
const BASE = 0u;
const BASE_GRADIENT = 1u;
const DIRECTION = 2u;
const VECTORS = 3u + 2u * MEMORY;

// The codes of `Action`, from src/backend/gpu/wire.rs.
const BEGIN = 0u;
const ACCEPT = 1u;
const RETRY = 2u;
const EVALUATE = 3u;
const SAVE_AND_TILT = 4u;
const RESTORE_AND_TILT = 5u;

struct Request {
    real: bool, // false for a team past the last request, which must still reach every barrier
    index: u32,
    slot: u32,
    rank: u32, // among its group's live fits
    action: u32,
    moves: u32,
    amount: f32,
}

fn request_for(workgroup: u32, thread: u32) -> Request {
    let index = (workgroup * THREADS + thread) / TEAM;
    let entry = round.entries[round.groups + min(index, round.requests - 1u)];
    let real = index < round.requests;
    return Request(real, index, entry.x >> 13u, (entry.x >> 8u) & 31u, entry.x & 7u, (entry.x >> 3u) & 31u, bitcast<f32>(entry.y));
}

fn stored(slot: u32, vector: u32, quad: u32) -> u32 {
    return (slot * VECTORS + vector) * QUADS + quad;
}

fn penalties(slot: u32, quad: u32) -> vec4f {
    return fits[slot].l2 * unit_penalties[slot / GROUP_SIZE * QUADS + quad];
}

var<workgroup> shares: array<vec4f, THREADS>;

{% for name, rule in [["team_sum", "mine + other"], ["team_max", "max(mine, other)"]] %}
// Combines `value` over the team in a fixed order. Every thread of the workgroup must call it.
fn {{ name }}(value: vec4f, thread: u32) -> vec4f {
    workgroupBarrier();
    shares[thread] = value;
    workgroupBarrier();
    // A tree with four branches has half the barriers of one with two. Its root is formed by every thread.
    var mine = value;
    var other: vec4f;
    {% for reach in [team // 4, team // 16, team // 64] if reach > 1 %}
    if thread % TEAM < {{ reach }}u {
        {% for branch in range(1, 4) %}
        other = shares[thread + {{ branch * reach }}u];
        mine = {{ rule }};
        {% endfor %}
        shares[thread] = mine;
    }
    workgroupBarrier();
    {% endfor %}
    mine = shares[thread - thread % TEAM];
    {% for branch in range(1, 4 if team in [4, 16, 64, 256] else [team, 2] | min) %}
    other = shares[thread - thread % TEAM + {{ branch }}u];
    mine = {{ rule }};
    {% endfor %}
    return mine;
}
{% endfor %}
