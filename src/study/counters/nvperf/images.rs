//! NVIDIA's raw images, kept to be written beside the report.

use crate::study::Results;

const MOST_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Images {
    files: Vec<(String, Vec<u8>)>,
    bytes: usize,
    bursts: usize,
    left_out: usize,
}

impl Images {
    pub(super) fn add_data(&mut self, group: usize, pass: usize, data: Vec<u8>) {
        self.bursts += 1;
        if self.bytes + data.len() > MOST_BYTES {
            self.left_out += 1;
            return;
        }
        self.bytes += data.len();
        let name = format!("nvperf-{group}-pass-{pass}-data-{}.bin", self.bursts);
        self.files.push((name, data));
    }

    pub(super) fn attach(self, configs: impl Iterator<Item = Vec<u8>>, results: &mut Results) {
        let named = |(group, config)| (format!("nvperf-{group}-config.bin"), config);
        (results.attachments).extend(configs.enumerate().map(named).chain(self.files));
        if self.left_out > 0 {
            results.notes.push(format!(
                "{} counter-data images were left out, past {} MiB in all; use fewer repeats or a longer interval",
                self.left_out,
                MOST_BYTES >> 20
            ));
        }
    }
}
