//! Finds the GPUs of this machine.

use wgpu::DeviceType;

use super::{Limits, Units, visible};
use crate::{Error, Result};

const NVIDIA: u32 = 0x10de;
const AMD: u32 = 0x1002;
/// Of lavapipe, a software adapter.
const MESA: u32 = 0x10005;

/// From most to least wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// A card with memory of its own.
    Discrete,
    Integrated,
    Virtual,
    Other,
    Software,
}

#[derive(Clone, Debug)]
pub struct Adapter {
    pub name: String,
    pub kind: Kind,
    pub api: String,
    pub driver: String,
    /// Its PCI address, or empty if the driver gives none.
    pub bus: String,
    /// Its number among the adapters that have the same name, API and bus id. DirectX gives identical cards one id.
    pub(super) twin: usize,
    pub limits: Limits,
    /// The size of a card's own memory, if its API tells.
    pub memory: Option<u64>,
    pub units: Option<Units>,
    pub(super) handle: wgpu::Adapter,
}

impl Adapter {
    fn new(handle: wgpu::Adapter, earlier: &[Self]) -> Self {
        let (info, limits) = (handle.get_info(), handle.limits());
        let kind = match info.device_type {
            DeviceType::DiscreteGpu => Kind::Discrete,
            DeviceType::IntegratedGpu => Kind::Integrated,
            DeviceType::VirtualGpu => Kind::Virtual,
            DeviceType::Other => Kind::Other,
            DeviceType::Cpu => Kind::Software,
        };
        // The fused kernel takes a little over three registers for each column. A thread has 255 on NVIDIA's cards, 256
        // on AMD's, whose compiler takes more, and 128 on most others.
        let fused_width = match info.vendor {
            NVIDIA | MESA => 76,
            AMD => 64,
            _ => 32,
        };
        let (name, api, bus) = (info.name, info.backend.to_string(), info.device_pci_bus_id);
        Self {
            twin: earlier.iter().filter(|other| [&other.name, &other.api, &other.bus] == [&name, &api, &bus]).count(),
            name,
            kind,
            api,
            driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
            bus,
            limits: Limits {
                binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
                fused_width,
            },
            memory: own_memory(&handle).filter(|_| kind == Kind::Discrete),
            units: Units::of(&handle),
            handle,
        }
    }

    /// What tells it from every other adapter of this machine, in any process.
    pub fn identity(&self) -> String {
        format!("{} {} {} {}", self.api, self.bus, self.name, self.twin)
    }

    /// Whether `--device all` takes it beside `best`. Windows lists each card once for each API.
    pub fn is_peer_of(&self, best: &Self) -> bool {
        (self.kind, &self.api) == (best.kind, &best.api)
    }

    fn is_nvidia(&self) -> bool {
        self.handle.get_info().vendor == NVIDIA
    }
}

/// The largest heap that is on the device.
#[cfg(not(target_vendor = "apple"))]
fn own_memory(handle: &wgpu::Adapter) -> Option<u64> {
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: the handles are live, and are only asked for properties.
    let memory = unsafe {
        let adapter = handle.as_hal::<wgpu::hal::api::Vulkan>()?;
        adapter.shared_instance().raw_instance().get_physical_device_memory_properties(adapter.raw_physical_device())
    };
    let on_the_device = memory.memory_heaps_as_slice().iter().filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0);
    on_the_device.map(|heap| heap.size).max()
}

#[cfg(target_vendor = "apple")]
fn own_memory(_: &wgpu::Adapter) -> Option<u64> {
    None
}

/// Every adapter that this process may use, best first.
pub fn adapters() -> Vec<Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let (descriptor, mut all) = (descriptor.with_env(), Vec::new());
    let backends = descriptor.backends;
    for handle in pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends)) {
        all.push(Adapter::new(handle, &all));
    }
    let visible = std::env::var(visible::VARIABLE).ok();
    let rank = |adapter: &Adapter| match &visible {
        Some(value) if adapter.is_nvidia() => rank_in_list(value, adapter, &all),
        _ => Some(0),
    };
    let mut ranked: Vec<_> = all.iter().filter_map(|adapter| Some((rank(adapter)?, adapter.clone()))).collect();
    ranked.sort_by_key(|(rank, adapter)| (adapter.kind, *rank));
    ranked.into_iter().map(|(_, adapter)| adapter).collect()
}

/// Where `CUDA_VISIBLE_DEVICES`, which has this `value`, lists one of NVIDIA's cards.
fn rank_in_list(value: &str, card: &Adapter, all: &[Adapter]) -> Option<usize> {
    let mut cards: Vec<_> = all.iter().filter(|other| other.is_nvidia() && other.api == card.api).collect();
    cards.sort_by_key(|card| &card.bus);
    let uuids: Vec<_> = cards.iter().map(|card| visible::uuid(&card.bus)).collect();
    visible::named_cards(value, &uuids).into_iter().position(|number| cards[number].identity() == card.identity())
}

/// The adapters that `--device` names: by numbers in `adapters`, by a bus id or part of a name, or `all` that are of the
/// best one's kind. Without it, the best.
pub fn choose(wanted: Option<&str>) -> Result<Vec<Adapter>> {
    let adapters = adapters();
    let best = adapters.first().ok_or(Error::NoAdapter)?;
    let Some(wanted) = wanted else { return Ok(vec![best.clone()]) };
    let text = wanted.trim().to_lowercase();
    let number = |entry: &str| entry.trim().parse::<usize>().ok().filter(|&number| number < 100);
    let found = if text == "all" {
        Some(adapters.iter().filter(|other| other.is_peer_of(best)).cloned().collect())
    } else if let Some(numbers) = text.split(',').map(number).collect::<Option<std::collections::BTreeSet<_>>>() {
        numbers.into_iter().map(|number| adapters.get(number).cloned()).collect()
    } else {
        let is_named = |adapter: &&Adapter| adapter.name.to_lowercase().contains(&text) || adapter.bus == text;
        adapters.iter().find(is_named).map(|adapter| vec![adapter.clone()])
    };
    found.ok_or_else(|| Error::input("device", wanted, "no such adapter: `flipfit devices` lists them"))
}
