//! Plain data: frames, zones, queues and health. Nothing here knows Vulkan or a viewer.

mod callsite;
#[cfg(any(feature = "reports", feature = "tracy-custom"))]
mod color;
mod creation;
mod error;
mod field;
#[cfg(test)]
pub(crate) mod fixture;
pub(crate) mod fork;
mod frame;
mod frame_builder;
mod gap;
mod health;
mod joined;
mod math;
mod path;
mod queue;
mod text;
mod verdict;
mod wait;
mod work;
mod zone;

pub(crate) use callsite::{Callsite, CallsiteIndex, CallsiteInfo};
#[cfg(any(feature = "reports", feature = "tracy-custom"))]
pub(crate) use color::color_of_name;
pub(crate) use creation::{Creation, Creations};
pub use error::{Error, ErrorKind, SinkError};
pub use field::Value;
pub(crate) use field::{FieldKey, PackedFields};
pub use frame::Frame;
#[cfg(feature = "reports")]
pub(crate) use frame::RunEnding;
pub(crate) use frame::{Ending, FrameData, SubmissionData, covered, total_time};
pub use frame_builder::{FrameBuilder, ZoneBuilder};
pub use gap::{GapCause, QueueGap};
pub use health::{DeviceSupport, Health, LossReason, Notice, NoticeKind};
pub(crate) use math::{median, merge_overlaps, uncovered};
pub(crate) use path::{join_path, numbered_paths};
pub use queue::{Queue, QueueId, QueueKind, Submission};
pub(crate) use queue::{QueueInfo, UNZONED};
pub(crate) use text::OneLine;
pub use verdict::{Bottleneck, FrameVerdict};
pub use wait::{Wait, WaitKind};
pub use work::Work;
pub(crate) use zone::{Bytes, MarkData, ZoneData};
pub use zone::{Mark, SpanId, Zone};
