//! Where a performance query may begin and end.

use super::buffers::CommandBuffer;
use super::commands::{Op, record};
use super::device::Device;
use super::performance::Scope;
use super::queries::Slots;
use super::state::{Handle, Outcome, known};

impl CommandBuffer {
    /// The place of the begin of the active query, and its slots.
    pub fn active_query(&self) -> Option<(usize, Slots)> {
        let edge = |op: &Op| matches!(op, Op::BeginQuery(_) | Op::EndQuery(_));
        let last = self.ops.iter().rposition(edge)?;
        match self.ops[last] {
            Op::BeginQuery(slots) => Some((last, slots)),
            _ => None,
        }
    }
}

impl Device {
    /// Checks `op`, which is about to be added to a command buffer.
    pub fn check_scopes(&self, handle: u64, op: Op) -> Outcome {
        let buffer = &self.command_buffers[&handle];
        let pool = |slots: Slots| known(self.performance_pools.get(&slots.pool), "counter pool");
        if let Some(&Op::EndQuery(slots)) = buffer.ops.last() {
            let last = pool(slots)?.has_scope(Scope::COMMAND_BUFFER);
            rule!(!last, "a command follows the end of the query (03227)");
        }
        let in_pass = buffer.pass.is_some();
        match op {
            Op::BeginQuery(slots) => {
                let pool = pool(slots)?;
                let at_home = pool.family == buffer.pool.family_index;
                rule!(at_home, "the pool is of another family (07289)");
                rule!(buffer.begun_under_lock, "the lock was not held (03223)");
                rule!(buffer.active_query().is_none(), "queries nest (01922)");
                let late = pool.has_scope(Scope::COMMAND_BUFFER) && !buffer.ops.is_empty();
                rule!(!late, "it is not the first command (03224)");
                let inside = pool.has_scope(Scope::RENDER_PASS) && in_pass;
                rule!(!inside, "it is inside a render pass (03225)");
            }
            Op::EndQuery(slots) => {
                let inside = pool(slots)?.has_scope(Scope::RENDER_PASS) && in_pass;
                rule!(!inside, "it is inside a render pass (03228)");
                let (begin, _) = known(buffer.active_query(), "active query (01923)")?;
                let boundary = |op: &Op| matches!(op, Op::BeginPass(_) | Op::EndPass(_));
                let crossed = buffer.ops[begin..].iter().any(boundary);
                rule!(!(in_pass && crossed), "it began outside this pass (07007)");
            }
            Op::EndPass(_) => {
                let since = buffer.active_query().map(|(begin, _)| &buffer.ops[begin..]);
                let encloses = |ops: &[Op]| ops.iter().any(|op| matches!(op, Op::BeginPass(_)));
                let whole = since.is_none_or(encloses);
                rule!(whole, "a query of the pass is still active (06999)");
            }
            Op::Execute(_) => {
                let active = buffer.active_query().is_some();
                rule!(!active, "a query is active (07594)");
            }
            Op::CopyResults { slots, .. } => {
                let counts = self.performance_pools.contains_key(&slots.pool);
                rule!(!counts, "counters may not be copied (03232)");
            }
            _ => {}
        }
        Ok(())
    }

    /// Checks a command buffer that ends, together with its secondaries.
    pub fn check_counter_pools(&self, handle: u64) -> Outcome {
        let buffer = &self.command_buffers[&handle];
        let active = buffer.active_query().is_some();
        rule!(!active, "a query is left active (00061)");
        let ops = Vec::from_iter(buffer.ops.iter().flat_map(|op| {
            match op {
                Op::Execute(secondary) => self
                    .command_buffers
                    .get(secondary)
                    .map_or(&[][..], |s| &s.ops),
                op => std::slice::from_ref(op),
            }
        }));
        let mut first_pool = None;
        for op in &ops {
            let Op::BeginQuery(begun) = op else { continue };
            let same = *first_pool.get_or_insert(begun.pool) == begun.pool;
            rule!(same, "two pools of counters are used (03226)");
            let resets = |op: &&Op| {
                matches!(op, Op::Reset(reset) if reset.pool == begun.pool
                    && (reset.first..reset.first + reset.count).contains(&begun.first))
            };
            let reset = ops.iter().any(resets);
            rule!(!reset, "it resets a query that it begins (02862, 02863)");
        }
        Ok(())
    }
}

pub extern "system" fn begin_query(cmd: &Handle, pool: u64, first: u32, flags: u32) {
    record(cmd, "vkCmdBeginQuery", |buffer| {
        buffer.require_shaders()?;
        rule!(flags == 0, "only occlusion queries are precise (00800)");
        let count = buffer.pass.map_or(0, |p| p.view_mask).count_ones().max(1);
        Ok(Op::BeginQuery(Slots { pool, first, count }))
    });
}

pub extern "system" fn end_query(cmd: &Handle, pool: u64, first: u32) {
    record(cmd, "vkCmdEndQuery", |buffer| {
        let active = buffer.active_query().map(|(_, slots)| slots);
        let named = active.filter(|slots| (slots.pool, slots.first) == (pool, first));
        known(named, "active query (01923)").map(Op::EndQuery)
    });
}
