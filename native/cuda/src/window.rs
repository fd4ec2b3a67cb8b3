//! Slides a fixed-size window over raw values, so that their device memory does not follow the row count.

use emberwood_data::{Buffer, Phase, Piece, Result};
use emberwood_kernels::abi::{self, Strip, WindowColumn};

use crate::CudaDevice;
use crate::memory::DeviceArray;

/// Every column starts on a multiple of the widest value.
const ALIGNMENT: usize = size_of::<f64>();
/// The tables have room for columns of this many bytes on average. With shorter ones a window ends early.
const BYTES_PER_COLUMN: usize = 1024;

/// A full window, ready for a kernel.
pub struct Filled {
    pub window: abi::Window,
    pub strips: usize,
    pub longest_strip: usize,
}

pub struct Window {
    bytes: DeviceArray<u8>,
    columns: DeviceArray<WindowColumn>,
    strips: DeviceArray<Strip>,
    staged_bytes: Buffer<u8>,
    used_bytes: usize,
    staged_columns: Vec<WindowColumn>,
    staged_strips: Vec<Strip>,
}

impl Window {
    /// A window for about `values` values, in strips of up to `widest` columns, or as much as fits.
    pub fn new(device: &CudaDevice, values: usize, widest: usize, phase: Phase) -> Result<Window> {
        let purpose = "the window of raw values";
        let room = device.max_window_bytes.min(device.free_bytes()? / 2).min(device.host.working_room() / 4);
        let bytes = (values * ALIGNMENT).min(room).max(widest.max(1) * ALIGNMENT) / ALIGNMENT * ALIGNMENT;
        let columns = widest + bytes.div_ceil(BYTES_PER_COLUMN);
        Ok(Window {
            bytes: device.allocate(bytes, phase, purpose)?,
            columns: device.allocate(columns, phase, purpose)?,
            strips: device.allocate(columns, phase, purpose)?,
            staged_bytes: device.host.zeroed(bytes, phase, purpose)?,
            used_bytes: 0,
            staged_columns: Vec::new(),
            staged_strips: Vec::new(),
        })
    }

    /// Passes every run through the device, calling `launch` each time that the window is full.
    pub fn slide<'a>(
        &mut self,
        runs: impl Iterator<Item = Run<'a>>,
        mut launch: impl FnMut(Filled) -> Result<()>,
    ) -> Result<()> {
        // An earlier call may have failed with strips staged.
        self.reset();
        for run in runs {
            let mut done = 0;
            while done < run.rows {
                let rows = self.rows_that_fit(&run.columns).min(run.rows - done);
                if rows == 0 {
                    launch(self.upload()?)?;
                } else {
                    self.stage(&run, done, rows);
                    done += rows;
                }
            }
        }
        if self.staged_strips.is_empty() { Ok(()) } else { launch(self.upload()?) }
    }

    fn rows_that_fit(&self, columns: &[Piece]) -> usize {
        if self.staged_columns.len() + columns.len() > self.columns.len()
            || self.staged_strips.len() == self.strips.len()
        {
            return 0;
        }
        let room = self.bytes.len() - self.used_bytes;
        let row_bytes: usize = columns.iter().map(|piece| piece.encoding.bytes()).sum();
        // A multiple of the alignment needs no padding. Failing that, count every value at full width.
        let unpadded = room / row_bytes.max(1) / ALIGNMENT * ALIGNMENT;
        unpadded.max(room / (columns.len().max(1) * ALIGNMENT))
    }

    fn stage(&mut self, run: &Run, start: usize, rows: usize) {
        let (first_column, first_row) = (self.staged_columns.len() as u32, (run.first_row + start) as u32);
        self.staged_strips.push(Strip { first_column, first_row, rows: rows as u32, tag: run.tag as u32 });
        for piece in &run.columns {
            let bytes = piece.slice(start..start + rows).bytes;
            self.staged_columns
                .push(WindowColumn { first_byte: self.used_bytes as u32, encoding: piece.encoding as u32 });
            self.staged_bytes[self.used_bytes..][..bytes.len()].copy_from_slice(bytes);
            self.used_bytes += bytes.len().next_multiple_of(ALIGNMENT);
        }
    }

    /// The stream orders these copies after the kernel that read the last window.
    fn upload(&mut self) -> Result<Filled> {
        assert!(!self.staged_strips.is_empty(), "a window holds at least one row");
        self.bytes.upload(&self.staged_bytes[..self.used_bytes])?;
        self.columns.upload(&self.staged_columns)?;
        self.strips.upload(&self.staged_strips)?;
        let filled = Filled {
            window: abi::Window {
                bytes: self.bytes.input(),
                columns: self.columns.input(),
                strips: self.strips.input(),
            },
            strips: self.staged_strips.len(),
            longest_strip: self.staged_strips.iter().map(|strip| strip.rows as usize).max().unwrap_or(0),
        };
        self.reset();
        Ok(filled)
    }

    fn reset(&mut self) {
        self.used_bytes = 0;
        self.staged_columns.clear();
        self.staged_strips.clear();
    }
}

/// The same rows of a few columns. It becomes one strip, or more where a window ends.
pub struct Run<'a> {
    pub tag: usize,
    pub first_row: usize,
    pub rows: usize,
    pub columns: Vec<Piece<'a>>,
}

impl Filled {
    /// A grid with a thread for each row of each strip.
    pub fn thread_per_row(&self) -> [usize; 2] {
        [self.strips, self.longest_strip.div_ceil(abi::BLOCK as usize)]
    }
}
