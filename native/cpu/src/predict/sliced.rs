//! Runs a [`SlicedForest`] on blocks of rows.

use emberwood_data::Instructions;

use super::mask::{BLOCK_ROWS, Mask};
use super::program::{Column, Program, SlicedForest};

impl SlicedForest {
    /// Fills row-major `margins`. `read(place, first_row, values)` supplies a run of one used feature.
    pub fn predict(
        &self,
        instructions: Instructions,
        read: impl Fn(usize, usize, &mut [f64]),
        margins: &mut [f64],
    ) {
        let outputs = self.base_margins.len();
        let (mut table, mut reach) = (vec![Mask::NONE; self.table_masks], vec![Mask::ALL; self.most_nodes]);
        let mut values = [0.0; BLOCK_ROWS];
        for (block, margins) in margins.chunks_mut(BLOCK_ROWS * outputs).enumerate() {
            let rows = margins.len() / outputs;
            for (place, column) in self.columns.iter().enumerate() {
                read(place, block * BLOCK_ROWS, &mut values[..rows]);
                instructions.run(
                    #[inline(always)]
                    || column.fill(&values[..rows], &mut table),
                );
            }
            let mut programs = self.programs.iter().peekable();
            for (output, base) in self.base_margins.iter().enumerate() {
                let sums = &mut [0.0; BLOCK_ROWS][..rows];
                while let Some(program) = programs.next_if(|program| program.output == output) {
                    instructions.run(
                        #[inline(always)]
                        || {
                            program.route(&mut table, self.first_set, &mut reach);
                            program.add_leaves(&reach, sums);
                        },
                    );
                }
                // The base comes last, as in a walk.
                margins.chunks_exact_mut(outputs).zip(sums).for_each(|(row, sum)| row[output] = *sum + base);
            }
        }
    }
}

impl Column {
    #[inline(always)]
    fn fill(&self, values: &[f64], table: &mut [Mask]) {
        let masks = &mut table[self.first_mask..][..=self.lookup.thresholds().len()];
        masks.fill(Mask::NONE);
        let mut codes = [0; BLOCK_ROWS];
        self.lookup.count(values, &mut codes);
        codes[..values.len()].iter().enumerate().for_each(|(row, &code)| masks[code as usize].set(row));
        let mut above = Mask::NONE;
        for mask in masks[1..].iter_mut().rev() {
            above = above | *mask;
            *mask = above;
        }
    }
}

#[inline(always)]
fn exclusive_or(masks: &[Mask], chosen: &[u32]) -> Mask {
    chosen.iter().fold(Mask::NONE, |sum, &place| sum ^ masks[place as usize])
}

impl Program {
    /// Finds the rows that reach each node. The root's are all, and stay so.
    #[inline(always)]
    fn route(&self, table: &mut [Mask], first_set: usize, reach: &mut [Mask]) {
        for (set, terms) in self.sets.iter().enumerate() {
            table[first_set + set] = exclusive_or(table, terms);
        }
        for split in &self.splits {
            let (rows, [present, missing]) = (reach[split.node as usize], split.conditions);
            let right = rows & (table[present as usize] | table[missing as usize]);
            reach[split.left as usize..][..2].copy_from_slice(&[rows ^ right, right]);
        }
    }

    /// One byte of each row's leaf number.
    #[inline(always)]
    fn leaf_bytes(&self, reach: &[Mask], first_bit: usize) -> [u8; BLOCK_ROWS] {
        let mut planes = [Mask::NONE; 8];
        for (plane, nodes) in planes.iter_mut().zip(&self.bits[first_bit..]) {
            *plane = exclusive_or(reach, nodes);
        }
        Mask::transpose(planes)
    }

    #[inline(always)]
    fn add_leaves(&self, reach: &[Mask], sums: &mut [f64]) {
        let low = self.leaf_bytes(reach, 0);
        if self.bits.len() <= 8 {
            // A table that any byte can index needs no bounds check.
            let mut values = [0.0; 256];
            values.iter_mut().zip(&self.values).for_each(|(wide, &value)| *wide = f64::from(value));
            sums.iter_mut().zip(&low).for_each(|(sum, &leaf)| *sum += values[usize::from(leaf)]);
        } else {
            for ((sum, &low), &high) in sums.iter_mut().zip(&low).zip(&self.leaf_bytes(reach, 8)) {
                *sum += f64::from(self.values[usize::from(u16::from_le_bytes([low, high]))]);
            }
        }
    }
}
