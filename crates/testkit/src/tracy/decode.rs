//! Tracy's event stream. The numbers are those of `QueueType` and `ServerQuery` in its headers.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::capture::{Capture, Location, Message, Track, Zone};

const ASK_STRING: u8 = 1;
const ASK_THREAD: u8 = 2;
const ASK_LOCATION: u8 = 3;
const ASK_PLOT: u8 = 4;
const ASK_FRAME_SET: u8 = 5;

/// Few enough that neither side blocks in writing.
const MAX_UNANSWERED: usize = 2048;

pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, length: usize) -> &'a [u8] {
        self.0.split_off(..length).unwrap()
    }

    pub fn int(&mut self, length: usize) -> u64 {
        let mut bytes = [0; 8];
        bytes[..length].copy_from_slice(self.bytes(length));
        u64::from_le_bytes(bytes)
    }

    pub fn signed(&mut self) -> i64 {
        self.int(8).cast_signed()
    }

    fn text(&mut self, length_bytes: usize, bias: u64) -> String {
        let length = self.int(length_bytes) + bias;
        String::from_utf8(self.bytes(length as usize).to_vec()).unwrap()
    }

    /// A CPU zone's step in time, in the first, second or third of its three sizes.
    fn step(&mut self, size: u64) -> i64 {
        match size {
            0 => match self.signed() {
                back @ ..0 => back,
                step => step + (1 << 16) + (1 << 32),
            },
            1 => self.int(4).cast_signed() + (1 << 16),
            _ => self.int(2).cast_signed(),
        }
    }
}

/// A thread or a GPU track. Each zone comes with its location's address, or with 0.
#[derive(Default)]
struct Lane {
    zones: Vec<(u64, Zone)>,
    open: Vec<usize>,
}

impl Lane {
    fn begin(&mut self, address: u64, at: Location, start: i64) -> usize {
        let zone = Zone {
            at,
            depth: self.open.len(),
            start,
            end: None,
            text: String::new(),
            own_name: None,
            own_color: None,
        };
        self.open.push(self.zones.len());
        self.zones.push((address, zone));
        self.zones.len() - 1
    }

    fn innermost(&mut self) -> &mut Zone {
        let zone = *self
            .open
            .last()
            .expect("a text, name or colour with no zone");
        &mut self.zones[zone].1
    }

    fn end(&mut self) -> usize {
        self.open.pop().expect("an end with no begin")
    }
}

#[derive(Default)]
struct Context {
    name: String,
    thread: u64,
    lane: Lane,
    offset: i64,
    reached: i64,
    /// The zone that waits for each query, and whether for its end.
    queries: HashMap<u64, (usize, bool)>,
}

#[derive(Default)]
pub struct Decoder {
    /// How many zone edges, messages and plot points have come.
    pub events: usize,
    first_tick: i64,
    nanos_per_tick: f64,
    thread: u64,
    thread_tick: i64,
    gpu_time: i64,
    text: String,
    inline_location: Location,
    threads: BTreeMap<u64, Lane>,
    thread_names: HashMap<u64, String>,
    /// Each with its thread and its colour.
    messages: Vec<(u64, String, Option<u32>)>,
    contexts: BTreeMap<u64, Context>,
    frames: HashMap<u64, Vec<i64>>,
    plots: HashMap<u64, Vec<f64>>,
    stepped_plots: HashSet<u64>,
    strings: HashMap<u64, String>,
    /// The addresses of a name, a function and a file, then the line and the colour.
    locations: HashMap<u64, [u64; 5]>,
    asked: HashSet<(u8, u64)>,
    to_ask: VecDeque<(u8, u64)>,
    awaited_locations: VecDeque<u64>,
    unanswered: usize,
}

impl Decoder {
    pub fn new(first_tick: i64, nanos_per_tick: f64) -> Self {
        Self {
            first_tick,
            nanos_per_tick,
            ..Self::default()
        }
    }

    pub fn block(&mut self, block: &[u8]) {
        let mut fields = Fields(block);
        while !fields.0.is_empty() {
            match fields.int(1) {
                kind @ (0..=3 | 7 | 19..=21 | 25..=27 | 57 | 75 | 81 | 83) => {
                    self.cpu(kind, &mut fields);
                }
                kind @ (50 | 54 | 60 | 61 | 77 | 95) => self.gpu(kind, &mut fields),
                kind => self.other(kind, &mut fields),
            }
        }
    }

    fn cpu(&mut self, kind: u64, fields: &mut Fields<'_>) {
        match kind {
            // ZoneText
            0 => {
                let text = self.text.clone();
                self.thread_lane().innermost().text += &text;
            }
            // ZoneName
            1 => self.thread_lane().innermost().own_name = Some(self.text.clone()),
            // Message, MessageColor
            2 | 3 => {
                self.events += 1;
                fields.bytes(8);
                let color = (kind == 3).then(|| fields.int(3) as u32);
                fields.bytes(1);
                self.ask(ASK_THREAD, self.thread);
                self.messages.push((self.thread, self.text.clone(), color));
            }
            // ZoneBeginAllocSrcLoc
            7 => {
                let (start, at) = (self.advance(fields.signed()), self.inline_location.clone());
                self.thread_lane().begin(0, at, start);
            }
            // ZoneBegin
            19..=21 => {
                let (start, at) = (self.advance(fields.step(kind - 19)), fields.int(8));
                self.ask(ASK_LOCATION, at);
                self.thread_lane().begin(at, Location::default(), start);
            }
            // ZoneEnd
            25..=27 => {
                let end = self.advance(fields.step(kind - 25));
                let lane = self.thread_lane();
                let zone = lane.end();
                lane.zones[zone].1.end = Some(end);
            }
            // PlotDataDouble
            57 => {
                let name = fields.int(8);
                self.ask(ASK_PLOT, name);
                self.advance(fields.signed());
                let value = f64::from_bits(fields.int(8));
                self.plots.entry(name).or_default().push(value);
            }
            // ThreadContext
            75 => (self.thread, self.thread_tick) = (fields.int(4), 0),
            // ZoneColor
            81 => self.thread_lane().innermost().own_color = Some(fields.int(3) as u32),
            // FrameMarkMsg
            _ => {
                let (time, name) = (self.nanos(fields.signed()), fields.int(8));
                self.ask(ASK_FRAME_SET, name);
                self.frames.entry(name).or_default().push(time);
            }
        }
    }

    fn gpu(&mut self, kind: u64, fields: &mut Fields<'_>) {
        self.events += 1;
        match kind {
            // GpuZoneBeginSerial, GpuZoneEndSerial
            50 | 54 => {
                fields.bytes(12);
                let (query, id, is_end) = (fields.int(2), fields.int(1), kind == 54);
                let at = if is_end { 0 } else { fields.int(8) };
                self.ask(ASK_LOCATION, at);
                let context = self.context(id);
                let zone = if is_end {
                    context.lane.end()
                } else {
                    context.lane.begin(at, Location::default(), -1)
                };
                let taken = context.queries.insert(query, (zone, is_end));
                assert_eq!(taken, None, "a query in use");
            }
            // GpuTime
            60 => {
                self.gpu_time += fields.signed();
                let (time, query) = (self.gpu_time, fields.int(2));
                let context = self.context(fields.int(1));
                let (zone, is_end) = context.queries.remove(&query).expect("a stray time");
                assert!(time >= context.reached, "a track's time went back");
                context.reached = time;
                let (zone, time) = (&mut context.lane.zones[zone].1, time + context.offset);
                assert!(time >= 0, "a zone before the capture hides its track");
                match is_end {
                    true => zone.end = Some(time),
                    false => zone.start = time,
                }
            }
            // GpuContextName
            61 => self.context(fields.int(1)).name = std::mem::take(&mut self.text),
            // GpuTimeSync
            77 => {
                let (gpu, cpu) = (fields.signed(), self.nanos(fields.signed()));
                self.context(fields.int(1)).offset = cpu - gpu;
            }
            // GpuNewContext
            _ => {
                let offset = self.nanos(fields.signed()) - fields.signed();
                let thread = fields.int(4);
                assert_ne!(thread, 0, "ends would miss their begins' thread");
                assert_eq!(f32::from_bits(fields.int(4) as u32), 1.0, "the period");
                let id = fields.int(1);
                assert_eq!(fields.bytes(2), [0, 2], "uncalibrated Vulkan");
                assert!(!self.contexts.contains_key(&id), "a context came twice");
                let context = self.contexts.entry(id).or_default();
                (context.offset, context.thread) = (offset, thread);
            }
        }
    }

    fn other(&mut self, kind: u64, fields: &mut Fields<'_>) {
        match kind {
            // SourceLocation
            87 => {
                let location = [8, 8, 8, 4, 3].map(|length| fields.int(length));
                for &string in &location[..3] {
                    self.ask(ASK_STRING, string);
                }
                let address = self.awaited_locations.pop_front().unwrap();
                self.locations.insert(address, location);
                self.unanswered -= 1;
            }
            // PlotConfig
            106 => {
                let [name, _format, is_stepped, _fill, _color] =
                    [8, 1, 1, 1, 4].map(|length| fields.int(length));
                self.ask(ASK_PLOT, name);
                self.stepped_plots.extend((is_stepped != 0).then_some(name));
            }
            // SingleStringData, SingleStringData8
            112 => self.text = fields.text(2, 256),
            114 => self.text = fields.text(1, 0),
            // StringData, PlotName, FrameName
            119 | 121 | 125 => {
                self.strings.insert(fields.int(8), fields.text(2, 0));
                self.unanswered -= 1;
            }
            // ThreadName
            120 => {
                self.thread_names.insert(fields.int(8), fields.text(2, 0));
                self.unanswered -= 1;
            }
            // SourceLocationPayload
            122 => {
                fields.bytes(8);
                let length = fields.int(2) as usize;
                let name = fields.bytes(length)[8..].rsplit(|&byte| byte == 0).next();
                self.inline_location.name = String::from_utf8(name.unwrap().to_vec()).unwrap();
            }
            // Signs of life, and facts about the machine.
            _ => drop(fields.bytes(match kind {
                74 | 108 => 0,
                6 | 117 => 8,
                97 => 12,
                91 | 99 | 111 => 16,
                92 => 19,
                98 => 24,
                _ => panic!("an event of the unknown kind {kind}"),
            })),
        }
    }

    fn nanos(&self, tick: i64) -> i64 {
        ((tick - self.first_tick) as f64 * self.nanos_per_tick) as i64
    }

    fn advance(&mut self, ticks: i64) -> i64 {
        self.events += 1;
        self.thread_tick += ticks;
        self.nanos(self.thread_tick)
    }

    fn thread_lane(&mut self) -> &mut Lane {
        self.ask(ASK_THREAD, self.thread);
        self.threads.entry(self.thread).or_default()
    }

    fn context(&mut self, id: u64) -> &mut Context {
        self.contexts.get_mut(&id).expect("an unknown context")
    }

    fn ask(&mut self, what: u8, address: u64) {
        if address != 0 && self.asked.insert((what, address)) {
            self.to_ask.push_back((what, address));
        }
    }

    /// The bytes to send to the client now.
    pub fn questions(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        while self.unanswered < MAX_UNANSWERED
            && let Some((what, address)) = self.to_ask.pop_front()
        {
            if what == ASK_LOCATION {
                self.awaited_locations.push_back(address);
            }
            self.unanswered += 1;
            bytes.push(what);
            bytes.extend(address.to_le_bytes());
            bytes.extend([0; 4]);
        }
        bytes
    }

    pub fn is_answered(&self) -> bool {
        self.unanswered == 0 && self.to_ask.is_empty()
    }

    /// How many of the viewer's own marks have come back.
    pub fn own_marks(&self) -> usize {
        let mut sets = self.frames.iter();
        sets.find(|set| self.string(*set.0) == "viewer")
            .map_or(0, |set| set.1.len())
    }

    /// How many marks of the main frame set lie after this time.
    pub fn frame_ends_after(&self, time: i64) -> usize {
        let marks = self.frames.get(&0).into_iter().flatten();
        marks.filter(|&&mark| mark > time).count()
    }

    /// The latest time on any GPU track.
    pub fn gpu_reached(&self) -> i64 {
        let times = self.contexts.values().map(|it| it.reached + it.offset);
        times.max().unwrap_or(i64::MIN)
    }

    fn string(&self, address: u64) -> String {
        self.strings.get(&address).cloned().unwrap_or_default()
    }

    fn thread_name(&self, thread: u64) -> String {
        let name = self.thread_names.get(&thread);
        name.map_or("???", String::as_str).to_owned()
    }

    fn zones(&self, lane: &Lane) -> Vec<Zone> {
        let locate = |(address, mut zone): (u64, Zone)| {
            if let Some(&[name, function, file, line, color]) = self.locations.get(&address) {
                zone.at = Location {
                    name: self.string(name),
                    function: self.string(function),
                    file: self.string(file),
                    line: line as u32,
                    color: color as u32,
                };
            }
            zone
        };
        lane.zones.iter().cloned().map(locate).collect()
    }

    fn named<T: Clone>(&self, series: &HashMap<u64, Vec<T>>) -> BTreeMap<String, Vec<T>> {
        let mut named = BTreeMap::<_, Vec<T>>::new();
        for (&name, points) in series {
            let all = named.entry(self.string(name)).or_default();
            all.extend_from_slice(points);
        }
        named.remove("viewer");
        named
    }

    pub fn capture(&self, on_demand: bool) -> Capture {
        let track = |context: &Context| {
            let whole = context.lane.open.is_empty() && context.queries.is_empty();
            assert!(whole, "a GPU zone was left unfinished");
            Track {
                name: context.name.clone(),
                thread: self.thread_name(context.thread),
                zones: self.zones(&context.lane),
            }
        };
        let message = |(thread, text, color): (u64, String, _)| Message {
            thread: self.thread_name(thread),
            text,
            color,
        };
        Capture {
            on_demand,
            tracks: self.contexts.values().rev().map(track).collect(),
            threads: self.threads.values().map(|lane| self.zones(lane)).collect(),
            thread_names: self
                .threads
                .keys()
                .map(|&id| self.thread_name(id))
                .collect(),
            messages: self.messages.iter().cloned().map(message).collect(),
            frames: self.named(&self.frames),
            plots: self.named(&self.plots),
            stepped_plots: self
                .stepped_plots
                .iter()
                .map(|&name| self.string(name))
                .collect(),
            source_locations: self.locations.len(),
        }
    }
}
