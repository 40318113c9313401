//! The hook by itself, with the real client.

use testkit::tracy::{Viewer, alone};

use super::*;
use crate::engine::frames::{CpuHook, CpuSpan};
use crate::model::fixture::pack;
use crate::model::{CallsiteInfo, FieldKey, PackedFields, SpanId, Value};

fn span(packed_fields: &[u8]) -> CpuSpan<'_> {
    let callsite = tracing::subscriber::with_default(tracing_subscriber::registry(), || {
        CallsiteInfo::of(tracing::info_span!("cull", kept = 0).metadata().unwrap())
    });
    CpuSpan {
        id: SpanId(1),
        callsite,
        packed_fields: PackedFields(packed_fields),
    }
}

fn kept(count: u64) -> (FieldKey, Value<'static>) {
    (FieldKey::Field(0), Value::U64(count))
}

#[test]
fn each_of_nested_zones_shows_its_last_fields_once() {
    alone(false, || {
        let mut viewer = Viewer::connect();
        let (_, hook) = start(Coverage::Everything);
        hook.begin(span(&pack(&[kept(1)])));
        hook.begin(span(&pack(&[kept(2)])));
        hook.begin(span(&[]));
        hook.end(None);
        hook.begin(span(&[]));
        hook.end(Some(span(&pack(&[kept(4)]))));
        hook.end(Some(span(&pack(&[kept(3)]))));
        hook.end(None);

        let capture = viewer.catch_up();
        let texts: Vec<_> = capture.cpu_zones().iter().map(|zone| &zone.text).collect();
        assert_eq!(texts, ["kept = 1", "kept = 3", "", "kept = 4"]);
    });
}

#[test]
fn a_late_name_and_colour_reach_the_zone() {
    alone(false, || {
        let mut viewer = Viewer::connect();
        let (_, hook) = start(Coverage::Everything);
        let late = [
            (FieldKey::Name, Value::Text("shadows")),
            (FieldKey::Color, Value::U64(0xff8800)),
        ];
        hook.begin(span(&[]));
        hook.end(Some(span(&pack(&late))));

        let capture = viewer.catch_up();
        let zone = capture.cpu_zones()[0];
        assert_eq!(zone.own_name.as_deref(), Some("shadows"));
        assert_eq!((zone.own_color, &*zone.text), (Some(0xff8800), ""));
    });
}
