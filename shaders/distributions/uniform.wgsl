// Uniform on [0, 1].
fn feature(word: u32, column: u32) -> f32 {
    return (f32(word >> 9u) + 0.5) * 0x1p-23f;
}
