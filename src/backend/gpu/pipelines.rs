//! Compiles kernels, several at once, and keeps the driver's work on disk for the next run.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use etcetera::BaseStrategy;
use wgpu::ComputePipeline;

use super::{Adapter, Gpu};
use crate::{Error, Result};

/// Kernels are specialised to their shapes, so the cache would grow for ever. Beyond this size it starts afresh.
const MOST_CACHE_BYTES: usize = 64 << 20;

pub struct Pipelines {
    by_source: Mutex<HashMap<String, ComputePipeline>>,
    /// `None` where the graphics API keeps its own.
    cache: Option<(wgpu::PipelineCache, PathBuf)>,
}

impl Pipelines {
    pub fn new(device: &wgpu::Device, adapter: &Adapter) -> Self {
        let has_cache = device.features().contains(wgpu::Features::PIPELINE_CACHE);
        let name = wgpu::util::pipeline_cache_key(&adapter.handle.get_info()).filter(|_| has_cache);
        let cache = name.zip(etcetera::choose_base_strategy().ok()).map(|(name, folders)| {
            let path = folders.cache_dir().join("flipfit").join(name);
            let stored = std::fs::read(&path).unwrap_or_default();
            let is_sound = |(checksum, data): &(&[u8; 4], &[u8])| crc32fast::hash(data).to_le_bytes() == **checksum;
            let data = stored.split_first_chunk().filter(is_sound).map(|(_, data)| data);
            let data = data.filter(|data| !data.is_empty() && data.len() < MOST_CACHE_BYTES);
            // SAFETY: by its checksum the data is what `get_data` gave, for an adapter with this key.
            let cache = unsafe {
                device.create_pipeline_cache(&wgpu::PipelineCacheDescriptor { label: None, data, fallback: true })
            };
            (cache, path)
        });
        Self { by_source: Mutex::default(), cache }
    }

    /// The cache only saves time, so a folder that cannot be written is no error.
    fn save(&self) -> Option<()> {
        let (cache, path) = self.cache.as_ref()?;
        replace(path, &cache.get_data()?).ok()
    }
}

/// Writes the checksum and then `data`, so that other processes see all of the file or none.
fn replace(path: &Path, data: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().expect("the cache is in a folder");
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&crc32fast::hash(data).to_le_bytes())?;
    file.write_all(data)?;
    Ok(file.persist(path).map(drop)?)
}

impl Gpu {
    /// The pipelines of these kernels, given by name and source. Each is compiled once, on a thread of its own.
    pub(super) fn compile(&self, kernels: &[(&str, String)]) -> Result<Vec<ComputePipeline>> {
        let mut by_source = self.pipelines.by_source.lock().expect("no holder panics");
        self.check()?;
        let new = Vec::from_iter(kernels.iter().filter(|(_, source)| !by_source.contains_key(source)));
        let compiled = std::thread::scope(|scope| {
            let threads =
                Vec::from_iter(new.iter().map(|(name, source)| scope.spawn(|| self.compile_one(name, source))));
            let panicked = || Err(Error::device("the compiler of its kernels crashed"));
            Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap_or_else(|_| panicked())))
        });
        for ((_, source), pipeline) in new.iter().zip(compiled) {
            by_source.insert(source.clone(), pipeline?);
        }
        if !new.is_empty() {
            self.pipelines.save();
        }
        Ok(kernels.iter().map(|(_, source)| by_source[source].clone()).collect())
    }

    fn compile_one(&self, name: &str, source: &str) -> Result<ComputePipeline> {
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: Some(name), source: wgpu::ShaderSource::Wgsl(source.into()) };
        // Loop bounding makes the kernels twenty times slower.
        let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        // SAFETY: every loop in the shaders counts up to a bound that is fixed before it starts.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        let messages = pollster::block_on(module.get_compilation_info()).messages;
        let error = messages.iter().find(|message| message.message_type == wgpu::CompilationMessageType::Error);
        self.check_compiled(error.map(|error| &error.message))?;
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: self.pipelines.cache.as_ref().map(|(cache, _)| cache),
        });
        self.check_compiled(None).map(|()| pipeline)
    }
}
