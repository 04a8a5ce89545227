//! `CUDA_VISIBLE_DEVICES`, by which schedulers hand out NVIDIA's cards. Vulkan and DirectX ignore it.

pub const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

/// The cards that the variable's `value` names, in its order. `uuids` has each card's UUID, if that is known, in the
/// order of their bus ids. As in CUDA, the list ends at the first entry that names no card, or several.
pub fn named_cards(value: &str, uuids: &[Option<String>]) -> Vec<usize> {
    let card = |entry: &str| {
        let is_named = |&card: &usize| match entry.parse::<usize>() {
            Ok(number) => number == card,
            Err(_) => entry.starts_with("GPU-") && uuids[card].as_ref().is_some_and(|uuid| uuid.starts_with(entry)),
        };
        let mut named = (0..uuids.len()).filter(is_named);
        named.next().filter(|_| named.next().is_none())
    };
    value.split(',').map(str::trim).map_while(card).collect()
}

/// The UUID of the card on this bus, as NVIDIA's driver for Linux lists it.
pub fn uuid(bus: &str) -> Option<String> {
    let listing = std::fs::read_to_string(format!("/proc/driver/nvidia/gpus/{bus}/information")).ok()?;
    listing.lines().find_map(|line| Some(line.strip_prefix("GPU UUID:")?.trim().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_is_read_as_cuda_reads_it() {
        let uuids = ["GPU-ab12", "GPU-ab34", "GPU-ff00"].map(|uuid| Some(uuid.into()));
        for (value, cards) in [
            ("2,0", &[2, 0][..]),
            ("0, 2,-1,1", &[0, 2]),
            ("1,3,0", &[1]),
            ("GPU-ff00,GPU-ab3", &[2, 1]),
            ("GPU-ab", &[]),
            ("MIG-ab12", &[]),
            ("NoDevFiles", &[]),
            ("", &[]),
        ] {
            assert_eq!(named_cards(value, &uuids), cards, "{value}");
        }
    }
}
