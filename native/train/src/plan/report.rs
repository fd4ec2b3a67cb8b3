//! A plan in a few readable lines.

use std::fmt;

use super::{Choices, Needs, Plan, Residence};

pub(super) struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.1} MiB", self.0 as f64 / f64::from(1 << 20))
    }
}

impl fmt::Display for Needs {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let used = self.0.iter().filter(|&&(_, bytes)| bytes > 0);
        let parts: Vec<String> =
            used.map(|&(purpose, bytes)| format!("{purpose} {}", Size(bytes as u64))).collect();
        write!(formatter, "{} ({})", Size(self.total()), parts.join(", "))
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Choices { layout, residence, slots, owned_slots, .. } = &self.choices;
        let (size, pages) = (Size(self.choices.codes_bytes() as u64), layout.pages().len());
        let place = match residence {
            Residence::Resident => "resident".to_owned(),
            Residence::Host => format!("in host memory in {pages} pages; more GPU memory would avoid paging"),
            Residence::Disk => format!("on disk in {pages} pages; a larger memoryBudget would avoid that"),
        };
        write!(
            formatter,
            "memory plan: {} kept histograms, and {size} of bins {place}",
            slots + owned_slots
        )?;
        for (name, needs) in [("host", &self.footprint.host), ("GPU", &self.footprint.gpu)] {
            if needs.total() > 0 {
                write!(formatter, "\n  {name}: {needs}")?;
            }
        }
        let (peak, disk) = (Size(self.peak_host_bytes()), Size(self.disk_bytes()));
        write!(
            formatter,
            "\n  at the peak, with raw values, labels and cuts: {peak} on the host and {disk} of disk"
        )?;
        if self.loading.raw_on_disk > 0 {
            let raw = Size(self.loading.raw_on_disk);
            write!(
                formatter,
                "\n  {raw} of raw values wait on disk; a larger memoryBudget would avoid that"
            )?;
        }
        Ok(())
    }
}
