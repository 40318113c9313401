//! The per-frame log: a row for each frame, then one for each of its paths and its unzoned work.
//!
//! A frame's `ms` covers zones only, as in every release, and its `gpu_ms` all work.

use std::io;
use std::time::Duration;

use crate::analysis::{FrameStatus, PathTotals, unzoned_time};
use crate::files::as_text;
use crate::model::{Frame, UNZONED};
use crate::sink::append_file::FileFormat;

pub(super) const FORMAT: FileFormat = FileFormat {
    noun: "the log",
    header: "frame,status,kind,path,count,ms,self_ms,gpu_ms\n",
    trailer: "",
    end_mark_len: 0,
};

pub(super) fn rows(frame: &Frame, status: FrameStatus, totals: &PathTotals) -> io::Result<Vec<u8>> {
    let mut rows = csv::Writer::from_writer(Vec::new());
    let (index, status) = (&*frame.index().to_string(), status.word());
    let (whole, zoned) = (
        ms(frame.gpu_time()),
        ms(frame.gpu_time() - frame.unzoned_time()),
    );
    rows.write_record([index, status, "frame", "", "1", &zoned, "", &whole])?;
    for total in &totals.paths {
        rows.write_record([
            index,
            status,
            total.self_time.map_or("mark", |_| "zone"),
            &as_text(&total.path),
            &total.samples.len().to_string(),
            &ms(total.time()),
            &total.self_time.map(ms).unwrap_or_default(),
            "",
        ])?;
    }
    if let Some(unzoned) = unzoned_time(frame) {
        rows.write_record([index, status, "unzoned", UNZONED, "1", &ms(unzoned), "", ""])?;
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
        let rows = rows(&frame, FrameStatus::WarmUp, &PathTotals::punctual(&frame)).unwrap();
        let expected = r#"4,warm_up,frame,,1,1.500000,,1.500000
4,warm_up,zone,'=1+1,1,1.500000,1.500000,
4,warm_up,zone,' -2,1,1.500000,1.500000,
4,warm_up,zone,''a,1,1.500000,1.500000,
4,warm_up,zone,"say ""hi"",
影",1,1.500000,1.500000,
"#;
        assert_eq!(String::from_utf8(rows).unwrap(), expected);
    }
}
