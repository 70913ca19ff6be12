// A game's address is the same for its players and its spectators: it names no seat and holds no secret.

export function gameAddress(gameId: string): string {
  return new URL(`?${new URLSearchParams({ game: gameId }).toString()}`, location.href).href;
}
