//! `flipfit devices`.

use bytesize::ByteSize;

use super::output;
use crate::Result;
use crate::backend::gpu;
use crate::runtime::Engine;

pub fn run() -> Result<bool> {
    let adapters: Vec<_> = gpu::adapters().into_iter().enumerate().collect();
    let listing = output::table(
        &adapters,
        &[
            ("device", &|(index, _)| index.to_string()),
            ("name", &|(_, adapter)| adapter.name.clone()),
            ("kind", &|(_, adapter)| adapter.kind.into()),
            ("api", &|(_, adapter)| adapter.api.clone()),
            ("driver", &|(_, adapter)| adapter.driver.clone()),
            ("largest binding", &|(_, adapter)| ByteSize(adapter.binding_bytes).to_string()),
            ("matrix units", &|(_, adapter)| {
                adapter.units.map_or("none".into(), |units| format!("{0} x {0}", units.side))
            }),
        ],
    );
    output::print(&match Engine::automatic_adapter() {
        Some(adapter) => {
            format!("{listing}\n--backend auto takes {} for large jobs, and cpu for small ones.\n", adapter.name)
        }
        None if adapters.is_empty() => "No GPU adapter was found, so --backend auto takes cpu.\n".into(),
        None => format!("{listing}\n--backend auto takes cpu, which is faster than a software adapter.\n"),
    })?;
    Ok(true)
}
