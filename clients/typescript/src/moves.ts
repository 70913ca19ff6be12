// Keeps the list of a game's moves from its revisions, with no rules of chess.

import { required } from "./errors.js";
import type { Game, StatusReply } from "./v1/game_service_pb.js";
import type { PlayedMove } from "./v1/types_pb.js";

export type Moves = readonly PlayedMove[];

/** A revision, and the moves that stood at it. */
export interface View {
  state: Game;
  moves: Moves;
}

export function viewOf(status: StatusReply): View {
  return { state: required(status.game), moves: status.moves };
}

export function withLastMove(moves: Moves, state: Game): Moves {
  const { fen, positionKey } = required(state.board);
  return moves.concat({ ...required(state.lastMove), fen, positionKey });
}

/** The moves of the very next revision. They stop short if it has gained several, as a relayed game's can. */
export function movesAfter(view: View, state: Game): Moves {
  const count = Math.min(view.state.ply - (state.lastChange?.plies ?? 0), state.ply);
  const moves = count < view.moves.length ? view.moves.slice(0, count) : view.moves;
  return state.ply === moves.length + 1 ? withLastMove(moves, state) : moves;
}

/** The start of another revision's moves, if it leads to this one's position. */
export function movesUpTo(state: Game, moves: Moves): Moves | undefined {
  if (state.ply > 0 && moves[state.ply - 1]?.fen !== state.board?.fen) return undefined;
  return state.ply === moves.length ? moves : moves.slice(0, state.ply);
}

export function isSamePosition(one: Game, other: Game): boolean {
  return one.ply === other.ply && one.board?.fen === other.board?.fen;
}
