// Where the kernels that draw keep X. For matrix units that is in f16 blocks, whose padding stays zero.
{% if side is defined %}
{% include "matrix/common.wgsl" %}

alias Entry = f16; // [group][row block][column block][row][column]

fn entry_at(group: u32, row: u32, column: u32) -> u32 {
    let block = (group * row_blocks(slab.rows) + row / SIDE) * COLUMN_BLOCKS + column / SIDE;
    return block * AREA + row % SIDE * SIDE + column % SIDE;
}
{% else %}
{% include "common.wgsl" %}

alias Entry = f32; // [group][row][4 * QUADS]

fn entry_at(group: u32, row: u32, column: u32) -> u32 {
    return (group * slab.rows + row) * 4u * QUADS + column;
}
{% endif %}
