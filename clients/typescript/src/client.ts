// The client, apart from how Node or a browser connects.

import { create, type DescMessage, type MessageInitShape } from "@bufbuild/protobuf";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { Call } from "./call.js";
import { required } from "./errors.js";
import { GameHandle, type MoveInit, toMove } from "./game.js";
import { follow, listGames, type ListInit, type Listing, type Selection } from "./listing.js";
import { viewOf } from "./moves.js";
import type { CallOptions, Options, Platform } from "./options.js";
import { callUnary } from "./rpcs.js";
import { createService, type Service } from "./services.js";
import { Session } from "./session.js";
import { Standing } from "./standing.js";
import type { Source } from "./streams.js";
import { readTimeControl } from "./time-control.js";
import * as pb from "./v1/game_service_pb.js";
import { RulesService, type ValidateMoveRequestSchema, type ValidateMoveResponse } from "./v1/rules_service_pb.js";
import { Color, TimeControlSchema } from "./v1/types_pb.js";

const SEATS: Record<string, Color> = { white: Color.WHITE, black: Color.BLACK };
const CHUNK_BYTES = 256 * 1024;

/** A request's fields, beside the options of its call. */
type Fields<Request extends DescMessage, Without extends string = never> = CallOptions &
  Omit<Extract<MessageInitShape<Request>, { $typeName?: undefined }>, Without>;

export interface StartOptions extends Fields<typeof pb.StartRequestSchema, "timeControl"> {
  /** Such as "5+3". */
  clock?: string | MessageInitShape<typeof TimeControlSchema>;
  firstMoveTimeMs?: number;
  maxLagMs?: number;
  leaveTimeMs?: number;
  /** The side that the caller plays. */
  player?: Color;
}

function timeControlOf({ clock, firstMoveTimeMs, maxLagMs, leaveTimeMs }: StartOptions) {
  const control = typeof clock === "string" ? readTimeControl(clock) : clock && { ...create(TimeControlSchema, clock) };
  const extras = [
    ["firstMoveTime", firstMoveTimeMs],
    ["maxLag", maxLagMs],
    ["leaveTime", leaveTimeMs],
  ] as const;
  for (const [name, millis] of extras) {
    if (millis === undefined) continue;
    if (!control) throw new TypeError(`\`${name}Ms\` needs a \`clock\``);
    control[name] = durationFromMs(millis);
  }
  return control;
}

function checkPlayer(player: unknown): void {
  if (![undefined, Color.UNSPECIFIED, Color.WHITE, Color.BLACK].includes(player as Color)) {
    throw new TypeError("`player` is Color.WHITE or Color.BLACK");
  }
}

export class BaseClient {
  readonly rules: Service<typeof RulesService>;
  readonly games: Service<typeof pb.GameService>;
  private readonly session: Session;

  constructor(platform: Platform, address: string | readonly string[] = "127.0.0.1:50051", options: Options = {}) {
    this.session = new Session(platform, address, options);
    this.rules = createService(this.session, RulesService);
    this.games = createService(this.session, pb.GameService);
  }

  /** Ends every call, stream and background job. */
  close(): void {
    this.session.close();
  }

  /** Judges a move. An illegal one is an answer, and not an error. */
  validate(
    move: MoveInit,
    options: Fields<typeof ValidateMoveRequestSchema, "move"> = {},
  ): Promise<ValidateMoveResponse> {
    return this.rules.validateMove({ ...options, move: toMove(move) }, options);
  }

  /** Starts one game. */
  async start(options: StartOptions = {}): Promise<GameHandle> {
    checkPlayer(options.player);
    const { session } = this;
    const call = new Call(session, options);
    const request = { ...options, timeControl: timeControlOf(options) };
    const { game, replayed, warnings } = await callUnary(call, pb.GameService.method.start, request);
    const state = required(game);
    const standing = new Standing(session.serverTime, state.gameId, options.player);
    if (replayed || state.ply > 0) {
      return new GameHandle(session, standing, viewOf(await call.repeat(() => standing.read(call, true))), warnings);
    }
    session.serverTime.note(required(state.updateTime), call.sentAt);
    standing.note(state, session.serverTime.now());
    return new GameHandle(session, standing, { state, moves: [] }, warnings);
  }

  /** Opens a game that exists. With a player's ticket, `player` is its seat. */
  async game(gameId: string, options: CallOptions & { player?: Color } = {}): Promise<GameHandle> {
    checkPlayer(options.player);
    const { session } = this;
    const call = new Call(session, options);
    const standing = new Standing(session.serverTime, gameId);
    const status = await call.repeat(() => standing.read(call, true));
    standing.player = options.player || (SEATS[session.credentials.claims.seat ?? ""] ?? Color.UNSPECIFIED);
    return new GameHandle(session, standing, viewOf(status));
  }

  /** Gives the games of every page. */
  listGames(request: ListInit = {}, options?: CallOptions): AsyncGenerator<pb.Game, void> {
    return listGames(new Call(this.session, options), request);
  }

  /** Gives each event once, bookmarks too. `fromStart` counts only while there is no `afterCursor`. */
  feed(options: Fields<typeof pb.WatchGamesRequestSchema> = {}): AsyncGenerator<pb.WatchGamesResponse, void> {
    return this.games.watchGames({ ...options, fromStart: options.fromStart && !options.afterCursor }, options);
  }

  /** Lists these games, and gives them again after each event. It lists afresh if its cursor is lost. */
  follow(options: Selection & CallOptions = {}): AsyncGenerator<Listing, void> {
    return follow(this.session, options, options);
  }

  /** Stores the games of a file, such as `() => createReadStream(path)`, and tells what became of each. */
  async *importPgn(
    file: Uint8Array | Source<Uint8Array>,
    options: Fields<typeof pb.ImportPgnRequestSchema, "data"> = {},
  ): AsyncGenerator<pb.ImportedGame, void> {
    if (typeof file !== "function" && !(file instanceof Uint8Array)) {
      throw new TypeError("give the file as its bytes, or as a function that opens it");
    }
    async function* requests() {
      let first: object = { labels: options.labels, encoding: options.encoding };
      for await (const part of typeof file === "function" ? file() : [file]) {
        for (let start = 0; start < part.length; start += CHUNK_BYTES) {
          yield { ...first, data: part.subarray(start, start + CHUNK_BYTES) };
          first = {};
        }
      }
    }
    for await (const { games } of this.games.importPgn(requests, options)) yield* games;
  }
}
