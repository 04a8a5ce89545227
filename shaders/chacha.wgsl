// ChaCha8 at the addresses of src/data/stream.rs.

const D = {{ d }}u;
const FEATURES = 0u;
const LABELS = 1u;
const FLIPS = 2u;

// The 16 words of one block. `address` is (trial, rate).
fn random_block(purpose: u32, address: vec2u, block: u32) -> array<vec4u, 4> {
    let constants = vec4u(0x61707865u, 0x3320646eu, 0x79622d32u, 0x6b206574u);
    let key_low = vec4u(slab.seed, purpose, slab.n);
    let key_high = vec4u(D, address.y, 0u, 0u);
    let place = vec4u(block, 0u, address.x, 0u);
    var a = constants;
    var b = key_low;
    var c = key_high;
    var d = place;
    {% for round in range(8) %}
    a += b; d = rotate(d ^ a, 16u);
    c += d; b = rotate(b ^ c, 12u);
    a += b; d = rotate(d ^ a, 8u);
    c += d; b = rotate(b ^ c, 7u);
    {% if round % 2 == 0 %}
    b = b.yzwx; c = c.zwxy; d = d.wxyz; // diagonals become columns
    {% else %}
    b = b.wxyz; c = c.zwxy; d = d.yzwx;
    {% endif %}
    {% endfor %}
    return array(a + constants, b + key_low, c + key_high, d + place);
}

fn rotate(words: vec4u, by: u32) -> vec4u {
    return (words << vec4u(by)) | (words >> vec4u(32u - by));
}
