//! Buffers, and moving rows to and from them in bounded pieces.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytemuck::{Pod, cast_slice};
use wgpu::{Buffer, BufferUsages};

use super::buffers::{STAGING_BYTES, STORAGE};
use super::{Gpu, Layout};
use crate::data::Table;
use crate::{Error, Result};

/// The smallest and the largest buffer that free memory is counted in.
const PROBE_PIECES: (u64, u64) = (4 << 20, 512 << 20);

impl Gpu {
    pub(super) fn buffer(&self, usage: BufferUsages, size: u64) -> Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: size.max(64),
            usage,
            mapped_at_creation: false,
        })
    }

    pub(super) fn buffer_with(&self, usage: BufferUsages, contents: &[u8]) -> Buffer {
        let buffer = self.buffer(usage | BufferUsages::COPY_DST, contents.len() as u64);
        // A failure is kept, and the next wait reports it.
        self.write(&buffer, 0, contents).ok();
        buffer
    }

    /// Writes `bytes` to `buffer` from `offset` on, before the next submission. Whenever `STAGING_BYTES` have gathered,
    /// it waits for the device to take them.
    pub(super) fn write(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        for (offset, piece) in (offset..).step_by(STAGING_BYTES as usize).zip(bytes.chunks(STAGING_BYTES as usize)) {
            if self.staged.fetch_add(piece.len() as u64, Ordering::Relaxed) + piece.len() as u64 > STAGING_BYTES {
                self.wait(self.submit(self.encoder()))?;
                self.staged.fetch_add(piece.len() as u64, Ordering::Relaxed);
            }
            self.queue.write_buffer(buffer, offset, piece);
        }
        self.check()
    }

    /// How many bytes the device can still give, counted up to `wanted`. A card tells that only by refusing.
    pub fn free_bytes(&self, wanted: u64) -> Result<u64> {
        let (mut held, mut piece) = (Vec::<Buffer>::new(), PROBE_PIECES.1.min(self.adapter.limits.binding_bytes));
        let total = |held: &[Buffer]| held.iter().map(Buffer::size).sum::<u64>();
        while total(&held) < wanted {
            match self.if_room(|| self.buffer(STORAGE, piece.min(wanted - total(&held)))) {
                Some(buffer) => held.push(buffer),
                None if piece > PROBE_PIECES.0 => piece = (piece / 2).max(PROBE_PIECES.0),
                None => break,
            }
        }
        self.check().map(|()| total(&held))
    }

    /// What `allocate` returns, unless the device ran out of memory on the way.
    pub(super) fn if_room<T>(&self, allocate: impl FnOnce() -> T) -> Option<T> {
        // Writing to a buffer that could not be made is an error of its own, which is no news then.
        let scopes = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::OutOfMemory]
            .map(|filter| self.device.push_error_scope(filter));
        let (allocated, [invalid, out_of_memory]) = (allocate(), scopes);
        let errors = [out_of_memory, invalid].map(|scope| pollster::block_on(scope.pop()));
        errors.iter().all(Option::is_none).then_some(allocated)
    }

    /// Writes `values`, in rows of `width`, to `buffer` from its row `first_row` on. Its rows are `quads` long.
    pub(super) fn upload(
        &self,
        buffer: &Buffer,
        first_row: usize,
        values: &[f64],
        width: usize,
        quads: usize,
    ) -> Result<()> {
        let piece = STAGING_BYTES as usize / (16 * quads);
        for (index, values) in values.chunks(piece * width).enumerate() {
            let mut padded = vec![0f32; values.len() / width * 4 * quads];
            for (padded, row) in padded.chunks_mut(4 * quads).zip(values.chunks(width)) {
                padded.iter_mut().zip(row).for_each(|(stored, &value)| *stored = value as f32);
            }
            self.write(buffer, (16 * quads * (first_row + index * piece)) as u64, cast_slice(&padded))?;
        }
        Ok(())
    }

    /// Hands `take` the rows `rows` of `buffer`, each of `row_len` values.
    pub(super) fn download<T: Pod>(
        &self,
        buffer: &Buffer,
        staging: &Buffer,
        rows: Range<usize>,
        row_len: usize,
        mut take: impl FnMut(&[T]),
    ) -> Result<()> {
        let row_bytes = row_len * size_of::<T>();
        let piece = staging.size() as usize / row_bytes;
        rows.clone().step_by(piece).try_for_each(|first| {
            let bytes = (first * row_bytes) as u64..(rows.end.min(first + piece) * row_bytes) as u64;
            let read = |bytes: &[u8]| cast_slice(bytes).chunks_exact(row_len).for_each(&mut take);
            self.read_after(self.encoder(), &[(buffer, bytes)], staging, read)
        })
    }

    /// A buffer for each slab of `table`. It is uploaded once, and stays for as long as the table lives.
    pub(super) fn resident(&self, table: &Arc<Table>, layout: &Layout) -> Result<Vec<Buffer>> {
        let mut resident = self.tables.lock().map_err(Error::device)?;
        resident.retain(|(table, _)| table.strong_count() > 0);
        if let Some((_, slabs)) = resident.iter().find(|(held, _)| held.as_ptr() == Arc::as_ptr(table)) {
            return Ok(slabs.clone());
        }
        let upload = |rows: Range<usize>| {
            let slab = self.if_room(|| self.buffer(STORAGE, (16 * layout.quads * rows.len()) as u64));
            let slab = slab.ok_or_else(|| Error::device("it has no room for the data: try --backend cpu"))?;
            self.upload(
                &slab,
                0,
                &table.values[rows.start * table.width..rows.end * table.width],
                table.width,
                layout.quads,
            )
            .map(|()| slab)
        };
        let slabs = layout.slabs().map(upload).collect::<Result<Vec<_>>>()?;
        resident.push((Arc::downgrade(table), slabs.clone()));
        Ok(slabs)
    }
}
