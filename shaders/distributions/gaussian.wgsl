@group(0) @binding(3) var<storage> segments: array<vec2u>;

// The integer inverse distribution function of src/data/features/gaussian.rs.
fn feature(word: u32, column: u32) -> f32 {
    let odd = (word << 1u) | 1u;
    let octave = countLeadingZeros(odd);
    let fraction = odd << octave;
    let segment = segments[octave * 32u + ((fraction >> 26u) & 31u)];
    let place = (fraction >> 10u) & 0xffffu;
    let fall = (segment.y & 0xffffu) - (((segment.y >> 16u) * place) >> 16u);
    let units = max(i32(segment.x - ((fall * place) >> 16u)), 1);
    let rounded = (bitcast<u32>(f32(units) * 0x1p-21f) + 0x1000u) & ~0x1fffu;
    return bitcast<f32>(rounded | (word & 0x80000000u));
}
