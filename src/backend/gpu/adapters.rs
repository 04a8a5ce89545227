//! Finds the GPUs of this machine.

use wgpu::DeviceType;

use super::Units;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Adapter {
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `other` or `software`.
    pub kind: &'static str,
    pub api: String,
    pub driver: String,
    /// The most bytes in one buffer binding.
    pub binding_bytes: u64,
    pub units: Option<Units>,
    pub(super) handle: wgpu::Adapter,
}

/// From most to least wanted.
const KINDS: [(DeviceType, &str); 5] = [
    (DeviceType::DiscreteGpu, "discrete"),
    (DeviceType::IntegratedGpu, "integrated"),
    (DeviceType::VirtualGpu, "virtual"),
    (DeviceType::Other, "other"),
    (DeviceType::Cpu, "software"),
];

impl Adapter {
    pub fn is_hardware(&self) -> bool {
        self.handle.get_info().device_type != DeviceType::Cpu
    }

    pub fn has_own_memory(&self) -> bool {
        self.handle.get_info().device_type == DeviceType::DiscreteGpu
    }
}

/// Every adapter, best first.
pub fn adapters() -> Vec<Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    // Allocations then fail while the driver still has room to work.
    descriptor.memory_budget_thresholds.for_resource_creation = Some(90);
    let descriptor = descriptor.with_env();
    let backends = descriptor.backends;
    let handles = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    let of_kind = |(device_type, kind)| {
        handles.iter().filter(move |handle| handle.get_info().device_type == device_type).map(move |handle| {
            let (info, limits) = (handle.get_info(), handle.limits());
            Adapter {
                name: info.name,
                kind,
                api: info.backend.to_string(),
                driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
                binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
                units: Units::of(handle),
                handle: handle.clone(),
            }
        })
    };
    KINDS.into_iter().flat_map(of_kind).collect()
}

/// The adapter with this number in `adapters`, or this text in its name. Without either, the best.
pub fn choose(wanted: Option<&str>) -> Result<Adapter> {
    let adapters = adapters();
    let Some(wanted) = wanted else { return adapters.into_iter().next().ok_or(Error::NoAdapter) };
    let found = match wanted.parse::<usize>() {
        Ok(index) if index < 100 => adapters.get(index),
        _ => adapters.iter().find(|adapter| adapter.name.to_lowercase().contains(&wanted.to_lowercase())),
    };
    found.cloned().ok_or_else(|| Error::input("device", wanted, "no such adapter: `flipfit devices` lists them"))
}
