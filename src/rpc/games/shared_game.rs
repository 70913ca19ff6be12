//! The game in a reply of the watch or the feed. All readers of one revision who have one view share its JSON.
//!
//! Splicing that into each reply, and not writing the whole reply anew, makes a delivery to a spectator 1.4× as fast.

use std::sync::Arc;

use serde::Serialize;

use super::output::{self, Detail};
use super::view::View;
use crate::games::SharedRevision;
use crate::proto;
use crate::rpc::{CallError, Result};

/// A game with no labels takes about this much in protobuf.
const GAME_BYTES: usize = 768;
const BRIEF_GAME_BYTES: usize = 320;
/// Room for the other fields and the end of an event, so that the buffer need not grow and copy the game again.
const JSON_BYTES_AROUND_GAME: usize = 256;

pub(super) struct SharedGame {
    pub(super) revision: Arc<SharedRevision>,
    pub(super) detail: Detail,
    pub(super) view: View,
}

impl SharedGame {
    pub(super) fn message(&self) -> proto::Game {
        output::game_in(self.detail, &self.view, &self.revision.game)
    }

    pub(super) fn rough_protobuf_len(&self) -> usize {
        let labels = self.revision.game.header.row.labels.iter().map(|(key, value)| key.len() + value.len());
        labels.sum::<usize>() + if self.detail == Detail::Brief { BRIEF_GAME_BYTES } else { GAME_BYTES }
    }

    /// Writes `reply`, whose own `game` is unset, with this game in that field.
    pub(super) fn write_json_within(&self, reply: &impl Serialize, out: &mut Vec<u8>) -> Result<()> {
        let of_view = match self.view {
            View::Backend => &self.revision.for_backends,
            View::Holder(_) => &self.revision.for_holders,
            View::Delayed(..) => &self.revision.for_delayed,
        };
        let shared = if self.detail == Detail::Brief { &of_view.brief } else { &of_view.full };
        let game = match shared.get() {
            Some(json) => json,
            None => {
                let json = serde_json::to_vec(&self.message()).map_err(CallError::bug)?;
                shared.get_or_init(|| json.into())
            }
        };
        out.reserve(game.len() + JSON_BYTES_AROUND_GAME);
        out.extend_from_slice(br#"{"game":"#);
        out.extend_from_slice(game);
        // The reply's own opening brace becomes the comma after the game.
        let brace = out.len();
        serde_json::to_writer(&mut *out, reply).map_err(CallError::bug)?;
        out[brace] = b',';
        Ok(())
    }
}
