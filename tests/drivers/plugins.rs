//! Spans whose static description goes away, as when a plug-in is unloaded.

use std::mem::MaybeUninit;

use testkit::scripted::{App, Gpu};
use tracing::callsite::{DefaultCallsite, Identifier};
use tracing::field::{FieldSet, Value};
use tracing::metadata::Kind;
use tracing::{Level, Metadata, Span};
use tracing_vulkan::Frame;

/// The static data of a plug-in that has one callsite.
struct Image {
    text: [u8; 6],
    fields: [&'static str; 2],
    callsite: MaybeUninit<DefaultCallsite>,
    metadata: MaybeUninit<Metadata<'static>>,
}

/// Fills the image as a loader would, and records one zone from it.
///
/// # Safety
///
/// Nothing else uses the image during the call.
unsafe fn load_and_render(app: &App, image: *mut Image, text: &[u8; 6]) {
    // SAFETY: as the caller promises. The references are static only as a plug-in's are.
    let metadata: &'static Metadata<'static> = unsafe {
        (*image).text = *text;
        let text = str::from_utf8(&(*image).text).unwrap();
        (*image).fields = ["gpu", text];
        let callsite = &*(&raw const (*image).callsite).cast::<DefaultCallsite>();
        let fields = FieldSet::new(&(*image).fields, Identifier(callsite));
        let metadata = Metadata::new(
            text,
            text,
            Level::INFO,
            Some(text),
            Some(7),
            None,
            fields,
            Kind::SPAN,
        );
        let metadata = &*(*image).metadata.write(metadata);
        (*image).callsite.write(DefaultCallsite::new(metadata));
        metadata
    };
    app.seen.dispatch.register_callsite(metadata);
    app.render(|cmd| {
        let [gpu, other] = [0, 1].map(|index| metadata.fields().iter().nth(index).unwrap());
        let values = [
            (&gpu, Some(&true as &dyn Value)),
            (&other, Some(&1 as &dyn Value)),
        ];
        Span::new(metadata, &metadata.fields().value_set(&values)).in_scope(|| cmd.work(0, 5));
    });
}

#[test]
fn frames_outlive_a_plug_in_and_its_address_may_come_back_as_another_callsite() {
    let app = App::new(Gpu::default());
    let image = Box::into_raw(Box::<Image>::new_uninit()).cast::<Image>();
    let frames = [b"first.", b"second"].map(|text| {
        // SAFETY: the image is this test's own.
        unsafe { load_and_render(&app, image, text) };
        app.seen.frame()
    });
    // SAFETY: it came from a box, and no span of it is left.
    unsafe {
        image.write_bytes(0xff, 1);
        drop(Box::from_raw(image.cast::<MaybeUninit<Image>>()));
    }

    let texts = |frame: &Frame| {
        let zone = frame.zones().next().unwrap();
        let field = zone.fields().next().unwrap().0;
        [
            zone.name(),
            zone.target().unwrap(),
            zone.file().unwrap(),
            field,
        ]
        .join(" ")
    };
    assert_eq!(texts(&frames[0]), "first. first. first. first.");
    assert_eq!(texts(&frames[1]), "second second second second");
    assert_eq!(
        texts(&app.seen.profiler.latest_frame().unwrap()),
        texts(&frames[1])
    );
}
