// What the matrix-unit kernels share. A workgroup is one subgroup, and everything is stored in square f16 blocks.
// Features are exact in f16. Weights and slopes are scaled into its range and split into a high and a low half.
enable f16;
enable wgpu_cooperative_matrix;
{% include "common.wgsl" %}

alias Left = coop_mat{{ side }}x{{ side }}<f16, A>;
alias Right = coop_mat{{ side }}x{{ side }}<f16, B>;
alias Sum = coop_mat{{ side }}x{{ side }}<f32, C>;

const SIDE = {{ side }}u;
const AREA = SIDE * SIDE;
const LANES = {{ lanes }}u;
const COLUMN_BLOCKS = {{ column_blocks }}u;
const FIT_BLOCKS = {{ fit_blocks }}u;

// Each group's rows are padded with zeros to a multiple of four blocks.
fn row_blocks(rows: u32) -> u32 {
    return (rows + 4u * SIDE - 1u) / (4u * SIDE) * 4u;
}

// The power of two that takes `bound` to just under 2^15.
fn scale_for(bound: f32) -> f32 {
    return bitcast<f32>((268u - clamp(bitcast<u32>(bound) >> 23u, 20u, 254u)) << 23u);
}

// Two halves whose sum is `value` to about 21 bits. Masked, since drivers fold `value - f32(f16(value))` to zero.
fn split(value: f32) -> vec2<f16> {
    let high = bitcast<f32>(bitcast<u32>(value) & 0xffffe000u);
    return vec2(f16(high), f16(value - high));
}
