// What a game's PGN tags say. The backend sorts by them too.

import type { Game } from "chessrules";

/** PGN writes what is not known as "?", or a date as "????.??.??", and what does not apply as "-". */
function known(text: string | undefined): string | undefined {
  return text && !/^[\s?.,-]*$/.test(text) ? text.trim() : undefined;
}

export function tagOf(game: Game, name: string): string | undefined {
  return known(game.labels[name]);
}

/** A `Round` of "3.12" is the twelfth board of round 3, unless the tag `Board` says otherwise. */
export function placeOf(game: Game): { round?: string; board?: string } {
  const whole = tagOf(game, "Round");
  const [round, ...rest] = whole?.split(".") ?? [];
  const board = tagOf(game, "Board");
  const isPartOfRound = board !== undefined && known(rest.join(".")) !== undefined && rest.join(".") !== board;
  return { round: isPartOfRound ? whole : known(round), board: board ?? known(rest.join(".")) };
}
