//! Names and counts the reasons for which moves are refused.

use std::sync::LazyLock;

use prometheus::IntCounter;

use super::output::ToWire;
use crate::engine::Reason;
use crate::proto::RejectionReason;
use crate::telemetry::METRICS;

/// Indexed by the reason's number in the schema, because a look-up by name would cost as much as judging the move.
static COUNTERS: LazyLock<Vec<IntCounter>> = LazyLock::new(|| {
    let reasons = (1..).map_while(|number| RejectionReason::try_from(number).ok());
    reasons.map(|reason| METRICS.refusals.with_label_values(&[without_prefix(reason)])).collect()
});

fn without_prefix(reason: RejectionReason) -> &'static str {
    reason.as_str_name().trim_start_matches("REJECTION_REASON_")
}

pub(super) fn reason_name(reason: Reason) -> &'static str {
    without_prefix(reason.to_wire())
}

pub(super) fn count_refusal(reason: Reason) {
    if let Some(counter) = COUNTERS.get(reason.to_wire() as usize - 1) {
        counter.inc();
    }
}
