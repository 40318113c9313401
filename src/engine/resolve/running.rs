//! Connects a study to its device's recorders and resolver, and to the assembler.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use crate::engine::record::probe::{Event, Schedule};
use crate::engine::record::{Device, StudyLink};

/// While this lives, the device's frames are described to the study.
pub(crate) struct Running {
    device: Arc<Device>,
    link: Arc<StudyLink>,
}

impl Running {
    /// `None` if the device has a study already.
    pub(crate) fn start(
        device: &Arc<Device>,
        events: Sender<Event>,
        commands: bool,
    ) -> Option<Self> {
        let link = Arc::new(StudyLink {
            schedule: Schedule::new(commands),
            events,
        });
        device.set_study(&link).then_some(())?;
        let weak = Arc::downgrade(&link);
        device.profiler.frames.tap(Box::new(move |frame| {
            let event = Event::Frame {
                index: frame.index(),
                whole: !frame.0.overdue,
                untimed: frame.0.untimed,
            };
            weak.upgrade()
                .is_some_and(|link| link.events.send(event).is_ok())
        }));
        if device.gpu.while_alive(|| ()).is_none() || device.gpu.is_lost() {
            device.end_study();
        }
        Some(Self {
            device: device.clone(),
            link,
        })
    }

    pub(crate) fn open_frame(&self) -> u64 {
        self.device.profiler.frames.index()
    }

    pub(crate) fn schedule(&self) -> &Schedule {
        &self.link.schedule
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.device.clear_study();
        self.link.schedule.clear();
    }
}
