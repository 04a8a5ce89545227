// From a tile of scores to losses and slopes.
{% include "objective.wgsl" %}

@group(0) @binding(4) var<storage> weights: array<f16>; // [group][half][fit block][column block][rank][column]
@group(0) @binding(5) var<storage> labels: array<u32>;
@group(0) @binding(6) var<storage> fit_settings: array<Fit>; // [slot]
@group(0) @binding(7) var<storage, read_write> partial_sums: array<PartialSums>;

var<workgroup> lane_sums: array<vec4f, LANES>;

fn weight_block(group: u32, half: u32, fit_block: u32, column_block: u32) -> u32 {
    return (((2u * group + half) * FIT_BLOCKS + fit_block) * COLUMN_BLOCKS + column_block) * AREA;
}

fn labels_at(group: u32, row: u32) -> u32 {
    return labels[group * slab.rows + min(row, slab.rows - 1u)];
}

// Counts a row of the tile into `sums`, unless it is padding, and returns its slope's halves.
fn slope_halves(sums: ptr<function, vec4f>, lane: Lane, fit: Fit, row: u32, bits: u32) -> vec2<f16> {
    var counted = *sums;
    let score = lane.score_scale * tile[row % SIDE * PITCH + lane.column];
    let slope = add_row(&counted, score, ((bits >> lane.member) & 1u) == 1u, fit, row);
    *sums = select(*sums, counted, row < slab.rows);
    return split(select(0.0, lane.slope_scale * slope, row < slab.rows));
}

fn store_partial_sums(lane: Lane, sums: vec4f, rows: u32, partial: u32) {
    lane_sums[lane.slice * SIDE + lane.column] = sums;
    workgroupBarrier();
    if lane.live && lane.slice == 0u {
        var total = sums;
        for (var slice = 1u; slice < SLICES; slice++) {
            total = merge(total, lane_sums[slice * SIDE + lane.column]);
        }
        partial_sums[lane.slot * slab.partial_sums + partial] = PartialSums(total, rows, round.number);
    }
    workgroupBarrier();
}
