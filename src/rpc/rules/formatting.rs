//! `FormatPgn`.

use prost::Message;
use tokio::sync::Semaphore;

use crate::notation::pgn::{MAX_TAGS, SetupFault, Tree, TreeError, initial_position, write_tree};
use crate::proto::{FormatPgnResponse, PgnGame, PgnNode};
use crate::rpc::lists::{EncodedList, ListLimit};
use crate::rpc::refusals::reason_name;
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, Result, input, times};
use crate::text::quoted;

const LISTS: [ListLimit; 2] = [ListLimit::Items("tags", MAX_TAGS), ListLimit::Items("nodes", 100_000)];
/// Leaves room for the field's number and length.
const MAX_PGN_BYTES: usize = MAX_MESSAGE_BYTES - 8;
const NODES_A_TURN: usize = 512;
/// A game can take a hundred times its bytes while it is written, so longer ones wait for room.
const SHORT_GAME_BYTES: usize = 16 << 10;

pub(super) async fn format(games: &EncodedList, room_for_long_games: &Semaphore) -> Result<FormatPgnResponse> {
    let mut pgn = String::new();
    for (index, game) in games.items("games").enumerate() {
        if index > 0 {
            tokio::task::yield_now().await;
        }
        let game = game?;
        let _room = if game.len() > SHORT_GAME_BYTES { room_for_long_games.acquire().await.ok() } else { None };
        pgn += &write(game).await.map_err(|error| error.within(format_args!("games[{index}]")))?;
        if pgn.len() > MAX_PGN_BYTES {
            let cause = format_args!("with games[{index}], the PGN passes the limit of 4 MiB on a reply; send fewer");
            return Err(CallError::over_limit("games", cause));
        }
    }
    Ok(FormatPgnResponse { pgn })
}

async fn write(encoded: &[u8]) -> Result<String> {
    LISTS.iter().try_for_each(|list| list.check::<PgnGame>(encoded))?;
    let PgnGame { tags, comment, nodes, result, .. } = PgnGame::decode(encoded)?;
    let value = |name: &str| tags.iter().rfind(|tag| tag.name.eq_ignore_ascii_case(name)).map(|tag| tag.value.as_str());
    let mut tree = Tree::new(initial_position(value("Variant"), value("FEN")).map_err(|fault| match fault {
        SetupFault::Variant(_) => CallError::invalid("tags", fault),
        SetupFault::Fen(_, error) => CallError::from(error).within("tags"),
    })?);
    tree.comment = comment;
    for (index, node) in nodes.into_iter().enumerate() {
        if index % NODES_A_TURN == NODES_A_TURN - 1 {
            tokio::task::yield_now().await;
        }
        add(&mut tree, node).map_err(|error| error.within(format_args!("nodes[{index}]")))?;
    }
    let tags = tags.iter().map(|tag| (tag.name.as_str(), tag.value.as_str()));
    write_tree(tags, &tree, input::result("result", result)?).map_err(|error| match error {
        TreeError::Limit(..) => CallError::over_limit("tags", error),
        _ => CallError::invalid("tags", error),
    })
}

fn add(tree: &mut Tree, wire: PgnNode) -> Result<()> {
    let number = tree.nodes().len() + 1;
    let (field, text) = if wire.uci.is_empty() { ("san", &wire.san) } else { ("uci", &wire.uci) };
    let wrong = |cause: &dyn std::fmt::Display, rejection| {
        CallError::invalid_history(
            format_args!("{field}: node {number}, {}, is refused{cause}", quoted(text)),
            rejection,
        )
    };
    let node = tree.add(usize::try_from(wire.parent).unwrap_or(usize::MAX), text).map_err(|error| match error {
        TreeError::Parent(_) => CallError::invalid_history(
            format_args!("parent: node {number} has {}, which is neither 0 nor an earlier node", wire.parent),
            None,
        ),
        TreeError::Refused(why) => wrong(&format_args!(" ({}): {why}", reason_name(why.reason)), Some(why)),
        TreeError::Limit(..) => CallError::over_limit("parent", error),
        _ => wrong(&format_args!(": {error}"), None),
    })?;
    node.comment_before = wire.comment_before;
    node.comment = wire.comment;
    for nag in wire.nags {
        let nag =
            u8::try_from(nag).map_err(|_| CallError::invalid("nags", format_args!("{nag} is not from 0 to 255")))?;
        if !node.nags.contains(&nag) {
            node.nags.push(nag);
        }
    }
    times::read_duration("clock", wire.clock)?.into_iter().for_each(|time| node.add_clock(time));
    Ok(())
}
