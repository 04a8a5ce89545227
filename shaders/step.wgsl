// Carries out the host's requests and forms each live fit's next point, as src/backend/cpu/iterate.rs does.
{% include "matrix/weights.wgsl" if side is defined else "common.wgsl" %}
{% include "team.wgsl" %}

@group(0) @binding(0) var<storage> round: Round;
@group(0) @binding(1) var<storage, read_write> fits: array<Fit>;
@group(0) @binding(2) var<storage> gradients: array<vec4f>; // [slot][quad]
@group(0) @binding(3) var<storage, read_write> points: array<vec4f>; // [slot][quad]
@group(0) @binding(4) var<storage, read_write> vectors: array<vec4f>; // [slot][vector][quad]
@group(0) @binding(5) var<storage> unit_penalties: array<vec4f>; // [group][quad]
@group(0) @binding(6) var<storage, read_write> saved: array<vec4f>; // [slot][quad]

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let request = request_for(id.y, thread);
    let slot = request.slot;
    let lane = thread % TEAM;
    let rebases = request.real && (request.action == BEGIN || request.action == ACCEPT);
    // Each thread touches only its own quads, so none waits for another's stores.
    let end = select(0u, QUADS, rebases);

    var direction: array<vec4f, SHARE>;
    for (var quad = lane; quad < end; quad += TEAM) {
        let point = points[slot * QUADS + quad];
        let gradient = gradients[slot * QUADS + quad];
        {% if memory %}
        if request.action == ACCEPT {
            let newest = pair(request, 0u);
            vectors[stored(slot, newest, quad)] = point - vectors[stored(slot, BASE, quad)];
            vectors[stored(slot, newest + MEMORY, quad)] = gradient - vectors[stored(slot, BASE_GRADIENT, quad)];
        }
        {% endif %}
        vectors[stored(slot, BASE, quad)] = point;
        vectors[stored(slot, BASE_GRADIENT, quad)] = gradient;
        direction[own(quad)] = -gradient;
    }

    var scale = 0.0;
    {% if memory %}
    make_conjugate(request, select(0u, end, request.action == ACCEPT && request.moves > 1u), thread);
    var weights: array<f32, MEMORY>;
    var multiples: array<f32, MEMORY>;
    for (var age = 0u; age < MEMORY; age++) {
        let known = select(0u, end, age < request.moves);
        let at = pair(request, age);
        var sums = vec4f();
        for (var quad = lane; quad < known; quad += TEAM) {
            let step = vectors[stored(slot, at, quad)];
            let change = vectors[stored(slot, at + MEMORY, quad)];
            let scaled = change * preconditioner(slot, quad);
            sums += vec4f(dot(step, direction[own(quad)]), dot(step, change), dot(change, scaled), 0.0);
        }
        sums = team_sum(sums, thread);
        weights[age] = 0.0; // a pair that shows no positive curvature is ignored
        if sums.y > 0.0 {
            weights[age] = 1.0 / sums.y;
            scale = select(scale, sums.y / sums.z, scale == 0.0);
        }
        multiples[age] = weights[age] * sums.x;
        for (var quad = lane; quad < known; quad += TEAM) {
            direction[own(quad)] -= multiples[age] * vectors[stored(slot, at + MEMORY, quad)];
        }
    }
    {% endif %}
    for (var quad = lane; quad < end; quad += TEAM) {
        direction[own(quad)] *= select(scale, 1.0, scale == 0.0) * preconditioner(slot, quad);
    }
    {% if memory %}
    for (var done = 0u; done < MEMORY; done++) {
        let age = MEMORY - 1u - done;
        let known = select(0u, end, age < request.moves);
        let at = pair(request, age);
        var sum = 0.0;
        for (var quad = lane; quad < known; quad += TEAM) {
            sum += dot(vectors[stored(slot, at + MEMORY, quad)], direction[own(quad)]);
        }
        let multiple = multiples[age] - weights[age] * team_sum(vec4f(sum), thread).x;
        for (var quad = lane; quad < known; quad += TEAM) {
            direction[own(quad)] += multiple * vectors[stored(slot, at, quad)];
        }
    }
    {% endif %}

    for (var quad = lane; quad < select(0u, QUADS, request.real && request.action <= RETRY); quad += TEAM) {
        if rebases {
            vectors[stored(slot, DIRECTION, quad)] = direction[own(quad)];
        }
        let base = vectors[stored(slot, BASE, quad)];
        points[slot * QUADS + quad] = fma(vec4f(request.amount), vectors[stored(slot, DIRECTION, quad)], base);
    }
    if request.real && request.action > RETRY {
        if lane == 0u {
            fits[slot].smoothing = select(0.0, request.amount, request.action == EVALUATE);
            fits[slot].tilt = select(request.amount, 0.0, request.action == EVALUATE);
        }
        for (var at = slot * QUADS + lane; at < (slot + 1u) * QUADS; at += TEAM) {
            if request.action == SAVE_AND_TILT {
                saved[at] = points[at];
            } else if request.action == RESTORE_AND_TILT {
                points[at] = saved[at];
            }
        }
    }
    {% if side is defined %}
    split_point(request, thread);
    {% endif %}
}

// A quad's place among this thread's. A constant where it can be, which keeps `direction` in registers.
fn own(quad: u32) -> u32 {
    return select(quad / TEAM, 0u, SHARE == 1u);
}

// The inverse Hessian at zero, for white features.
fn preconditioner(slot: u32, quad: u32) -> vec4f {
    return 1.0 / (fits[slot].curvature + penalties(slot, quad));
}

{% if memory %}
// Which stored vector holds the move made `age` moves ago.
fn pair(request: Request, age: u32) -> u32 {
    return DIRECTION + 1u + (request.moves + MEMORY - age) % MEMORY;
}

// Takes out of the newest pair the part that repeats the one before, where one parabola fits both.
fn make_conjugate(request: Request, end: u32, thread: u32) {
    let newest = stored(request.slot, pair(request, 0u), 0u);
    let previous = stored(request.slot, pair(request, 1u), 0u);
    let to_change = MEMORY * QUADS;
    var sums = vec4f(); // each pair's step times each pair's change
    for (var quad = thread % TEAM; quad < end; quad += TEAM) {
        let changes = mat2x4f(vectors[newest + to_change + quad], vectors[previous + to_change + quad]);
        sums += vec4f(vectors[newest + quad] * changes, vectors[previous + quad] * changes);
    }
    sums = team_sum(sums, thread);
    var weight = 0.0;
    if sums.w > 0.0 {
        weight = 1.0 / sums.w;
    }
    let multiple = sums.y * weight;
    let mismatch = (sums.y - sums.z) * weight * (sums.y - sums.z);
    if mismatch < 0.01 * sums.x && multiple * sums.z < 0.9 * sums.x {
        for (var quad = thread % TEAM; quad < end; quad += TEAM) {
            vectors[newest + quad] -= multiple * vectors[previous + quad];
            vectors[newest + to_change + quad] -= multiple * vectors[previous + to_change + quad];
        }
    }
}
{% endif %}
