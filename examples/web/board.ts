// A stored game between two tabs. It knows no chess: GameService has the position, the legal moves and the clocks.

import type { MessageInitShape } from "@bufbuild/protobuf";
import { durationFromMs, type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import { ConnectError, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { ask, element, write } from "./dom.js";
import {
  EndReason,
  type Game,
  GameService,
  OfferKind,
  type StartRequestSchema,
} from "./gen/chessrules/v1/game_service_pb.js";
import { Color, RejectionSchema, Ruleset, RulesetSchema } from "./gen/chessrules/v1/types_pb.js";
import { showClocks, showPockets, showRecord, showState } from "./panel.js";
import * as squares from "./squares.js";
import { capital, other, sideName, words } from "./words.js";

type StartRequest = MessageInitShape<typeof StartRequestSchema>;

const CALL = { timeoutMs: 10_000 };
const RETRY_MS = 1000;
// Time to send the link. No clock runs until both sides have moved.
const FIRST_MOVE_MS = 600_000;
const PASSING = ["OVERLOADED", "SHUTTING_DOWN", "STORE_UNAVAILABLE", "DEADLINE_EXCEEDED"];

const query = new URLSearchParams(location.search);
const server = query.get("server") ?? "http://127.0.0.1:50051";
const games = createClient(GameService, createConnectTransport({ baseUrl: server }));
/** Unspecified for a player of both sides. */
const side = { white: Color.WHITE, black: Color.BLACK }[query.get("as") ?? ""] ?? Color.UNSPECIFIED;

let game: Game | undefined;
/** The server's clock, less ours. */
let offset = 0;
/** A square, or a piece in a pocket such as "N@". */
let selected: string | undefined;
let problem: { message: string; fault?: string[]; tried?: string[] } | undefined;
let queue = Promise.resolve();
let queued = 0;

function render(): void {
  const last = problem?.tried ? undefined : game?.lastMove;
  const targets = game?.legalMoves.filter((uci) => uci.slice(0, 2) === selected).map((uci) => uci.slice(2, 4));
  squares.draw(game, side === Color.BLACK, {
    last: [last?.source, last?.target],
    selected: [selected],
    target: targets ?? [],
    tried: problem?.tried ?? [],
    fault: problem?.fault ?? [],
  });
  write("#message", problem?.message ?? "");
  element("#board").ariaBusy = String(queued > 0);
  element("#waiting").hidden = queued === 0;
  if (!game) return;
  showState(game, side);
  showPockets(game, selected, (drop) => act(() => select(drop)));
  showClocks(game, performance.now() + offset);
}

/** Replies and the watch overtake each other. */
function accept(newer: Game | undefined, serverTime?: Timestamp): void {
  if (serverTime) offset = timestampMs(serverTime) - performance.now();
  // The same revision is taken again, because after an outage `Status` has its true clocks.
  if (!newer || (game && newer.revision < game.revision)) return;
  if (newer.ply !== game?.ply) problem = undefined;
  game = newer;
  render();
}

/** Shows an error, and says whether it may pass. */
function report(caught: unknown): boolean {
  const error = ConnectError.from(caught);
  const reason = error.metadata.get("chess-reason");
  // A browser does not tell a page whether the server is down or has refused its origin.
  const advice = `No answer. Is chess-server running at ${server} with --cors-origin ${location.origin}?`;
  const stale = reason === "REVISION_MISMATCH" ? "The game had just changed. Try again." : undefined;
  const [rejection] = error.findDetails(RejectionSchema);
  problem = { message: reason ? (stale ?? capital(error.rawMessage)) : advice, fault: rejection?.squares };
  render();
  return !reason || PASSING.includes(reason);
}

/** Clicks wait their turn, so that none is lost and none is judged on an old position. */
function act(action: (game: Game) => Promise<unknown> | void): void {
  queued++;
  render();
  queue = queue.then(async () => {
    try {
      if (game) {
        problem = undefined;
        await action(game);
      }
    } catch (caught) {
      report(caught);
    }
    queued--;
    render();
  });
}

function select(source: string): void {
  selected = source === selected ? undefined : source;
}

async function pick({ gameId, revision, board, legalMoves }: Game, square: string): Promise<void> {
  const colorOn = (at: string): Color | undefined => board?.pieces.find((piece) => piece.square === at)?.color;
  const source = selected ?? "";
  const fitting = legalMoves.filter((uci) => selected && uci.startsWith(source + square));
  const mover = source.endsWith("@") ? board?.turn : colorOn(source);
  if (!mover || (colorOn(square) === mover && fitting.length === 0)) {
    return colorOn(square) ? select(square) : undefined;
  }
  selected = undefined;
  const letters = fitting.map((uci) => uci.slice(4)).filter(Boolean);
  const promotion = letters.length > 0 ? await squares.choosePromotion(letters, mover) : "";
  if (letters.length > 0 && !promotion) return;
  try {
    const move = { text: source + square + promotion };
    accept((await games.move({ gameId, move, expectedRevision: revision, player: side }, CALL)).game);
  } catch (caught) {
    report(caught);
    problem = problem && { ...problem, tried: [source, square] };
  }
}

/** Has a button make a call for us, or else for the side that is to answer or to move. */
function onPress(
  id: string,
  call: (
    request: { gameId: string; expectedRevision: number; player: Color },
    game: Game,
  ) => Promise<{ game?: Game }> | undefined,
): void {
  element(id).onclick = () =>
    act(async (game) => {
      const offerer = ["#draw", "#decline"].includes(id) && (game.drawOffer || game.takebackOffer);
      const player = side || (offerer ? other(offerer) : (game.board?.turn ?? Color.WHITE));
      accept((await call({ gameId: game.gameId, expectedRevision: game.revision, player }, game))?.game);
    });
}

function linkTo(gameId: string, as: string): string {
  const parameters = Object.entries({ server: query.get("server") ?? "", game: gameId, as });
  return new URL(`?${new URLSearchParams(parameters.filter(([, value]) => value)).toString()}`, location.href).href;
}

/** With an id of our own, Start is safe to repeat. */
function newId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(36)).join("");
}

async function newGame(): Promise<void> {
  if (!(await ask(element("#setup")))) return;
  const chosen = (id: string): string => element<HTMLSelectElement>(id).value;
  const [time, increment] = chosen("#time")
    .split("+")
    .map((seconds) => durationFromMs(Number(seconds) * 1000));
  const timeControl = increment && { stages: [{ time, increment }], firstMoveTime: durationFromMs(FIRST_MOVE_MS) };
  const gameId = newId();
  await games.start({ gameId, ruleset: Number(chosen("#ruleset")), timeControl }, CALL);
  location.assign(linkTo(gameId, chosen("#side")));
}

async function load(gameId: string): Promise<number> {
  const status = await games.status({ gameId, includeMoves: true }, CALL);
  accept(status.game, status.serverTime);
  showRecord(status);
  return status.game?.revision ?? 0;
}

/** Until the game ends, through any outage. */
async function follow(gameId: string, start: StartRequest | undefined): Promise<void> {
  for (;;) {
    try {
      if (start) await games.start(start, CALL);
      if (start) history.replaceState(null, "", linkTo(gameId, query.get("as") ?? ""));
      start = undefined;
      let loaded = await load(gameId);
      problem = undefined;
      render();
      for await (const update of games.watch({ gameId, afterRevision: loaded })) {
        accept(update.game, update.serverTime);
        if ((update.game?.revision ?? 0) > loaded) loaded = await load(gameId);
      }
      return;
    } catch (caught) {
      if (!report(caught)) return;
      write("#message", `${problem?.message} Trying again…`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

squares.listen((square) => act((game) => pick(game, square)));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") act(() => void (selected = undefined));
});
onPress("#draw", (request) => games.offer({ ...request, kind: OfferKind.DRAW }, CALL));
onPress("#claim", (request) => games.end({ ...request, reason: EndReason.DRAW_CLAIM }, CALL));
onPress("#takeback", (request) =>
  side ? games.offer({ ...request, kind: OfferKind.TAKEBACK }, CALL) : games.takeBack(request, CALL),
);
onPress("#decline", (request, { drawOffer }) => {
  const kind = drawOffer && drawOffer !== side ? OfferKind.DRAW : OfferKind.TAKEBACK;
  return games.answerOffer({ ...request, kind }, CALL);
});
onPress("#resign", (request) =>
  confirm(`Resign for ${sideName(request.player)}?`)
    ? games.end({ ...request, reason: EndReason.RESIGNATION }, CALL)
    : undefined,
);
element("#export").onclick = () =>
  act(async ({ gameId }) => {
    const { pgn } = await games.exportPgn({ gameId }, CALL);
    write("#pgn", pgn);
    element<HTMLAnchorElement>("#download").href = `data:application/x-chess-pgn,${encodeURIComponent(pgn)}`;
    element<HTMLDialogElement>("#record").showModal();
  });
element("#new").onclick = () => newGame().catch(report);
for (const { number } of RulesetSchema.values.slice(1)) {
  element("#ruleset").append(new Option(capital(words(Ruleset[number])), String(number)));
}

const gameId = query.get("game") ?? newId();
const link = element<HTMLInputElement>("#link");
link.value = linkTo(gameId, words(Color[other(side)]));
link.onfocus = () => link.select();
element("#table").classList.toggle("flipped", side === Color.BLACK);
setInterval(() => game && showClocks(game, performance.now() + offset), 100);
render();
await follow(gameId, query.has("game") ? undefined : { gameId, fen: query.get("fen") ?? "" });
