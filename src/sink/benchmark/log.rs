//! The per-frame log: a row for each frame, then one for each of its paths.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::analysis::{Standing, Totals};
use crate::files::as_text;
use crate::model::Error;
use crate::model::Frame;

const HEADER: &[u8] = b"frame,status,kind,path,count,ms,self_ms\n";

#[derive(Debug)]
pub(super) struct FrameLog {
    path: PathBuf,
    file: File,
    /// Where the last whole frame ends.
    len: u64,
}

impl FrameLog {
    pub(super) fn create(path: PathBuf) -> Result<Self, Error> {
        let open = || {
            if let Some(directory) = path.parent() {
                fs::create_dir_all(directory)?;
            }
            let mut file = File::create(&path)?;
            file.write_all(HEADER).map(|()| file)
        };
        let file = open().map_err(|source| Error::Io {
            action: format!("create the log {}", path.display()),
            source,
        })?;
        let len = HEADER.len() as u64;
        Ok(Self { path, file, len })
    }

    pub(super) fn write(
        &mut self,
        frame: &Frame,
        standing: Standing,
        totals: &Totals,
    ) -> Result<(), Error> {
        let written = rows(frame, standing, totals).and_then(|rows| self.append(&rows));
        written.map_err(|source| Error::Io {
            action: format!("write the log {}", self.path.display()),
            source,
        })
    }

    fn append(&mut self, rows: &[u8]) -> io::Result<()> {
        if let Err(error) = self.file.write_all(rows) {
            // Half a row would run into the next. If this fails too, the first error says why.
            let _ = self.file.set_len(self.len);
            let _ = io::Seek::seek(&mut self.file, io::SeekFrom::Start(self.len));
            return Err(error);
        }
        self.len += rows.len() as u64;
        Ok(())
    }
}

fn rows(frame: &Frame, standing: Standing, totals: &Totals) -> io::Result<Vec<u8>> {
    let mut rows = csv::Writer::from_writer(Vec::new());
    let (index, status) = (&*frame.index().to_string(), standing.word());
    rows.write_record([index, status, "frame", "", "1", &ms(frame.gpu_time()), ""])?;
    for total in &totals.0 {
        rows.write_record([
            index,
            status,
            total.self_time.map_or("mark", |_| "zone"),
            &as_text(&total.path),
            &total.samples.len().to_string(),
            &ms(total.time()),
            &total.self_time.map(ms).unwrap_or_default(),
        ])?;
    }
    rows.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn ms(time: Duration) -> String {
    format!(
        "{}.{:06}",
        time.as_millis(),
        time.subsec_nanos() % 1_000_000
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fixture;

    #[test]
    fn names_stay_text_and_times_keep_every_digit() {
        let names = ["=1+1", " -2", "'a", "say \"hi\",\n影"];
        let zones: Vec<_> = names.iter().map(|name| (0, *name, 0, 1500)).collect();
        let frame = fixture::frame(4, &zones);
        let rows = rows(&frame, Standing::WarmUp, &Totals::punctual(&frame)).unwrap();
        let expected = r#"4,warm_up,frame,,1,1.500000,
4,warm_up,zone,'=1+1,1,1.500000,1.500000
4,warm_up,zone,' -2,1,1.500000,1.500000
4,warm_up,zone,''a,1,1.500000,1.500000
4,warm_up,zone,"say ""hi"",
影",1,1.500000,1.500000
"#;
        assert_eq!(String::from_utf8(rows).unwrap(), expected);
    }
}
