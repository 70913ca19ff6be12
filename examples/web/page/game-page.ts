// The page of one game: joins its parts, and draws them whenever one has changed.

import type { Game } from "../gen/chessrules/v1/game_service_pb.js";
import { Color } from "../gen/chessrules/v1/types_pb.js";
import { Actions } from "./actions.js";
import { gameAddress } from "./addresses.js";
import { drawBoard } from "./board.js";
import { element, offerCopy, write } from "./dom.js";
import { follow } from "./follow.js";
import { targetsOf } from "./gestures.js";
import { LiveGame } from "./live-game.js";
import { listenToSteps, showMoves } from "./move-list.js";
import { Mover } from "./mover.js";
import { showPanel } from "./panel.js";
import { showLiveClocks, showPlayers, showPockets, showRecordedClocks } from "./players.js";
import { listenToPointer } from "./pointer.js";
import { kingSquare, type Position, readFen } from "./position.js";
import { Problem } from "./problems.js";
import { promptFor } from "./prompt.js";
import { Sender } from "./sender.js";
import { Tickets } from "./tickets.js";
import { kindText, sideName } from "./words.js";

export class GamePage {
  private readonly live: LiveGame;
  private readonly sender: Sender;
  private readonly mover: Mover;
  /** The ply that is being looked at, unless it is the latest. */
  private pastPly: number | undefined;
  private dragged: string | undefined;
  /** It is shown until the player tries something else, or the position changes. */
  private refusal: { problem: Problem; tried: string[] } | undefined;
  private drawnFen: string | undefined;
  private actionsUnderWay = 0;

  constructor(gameId: string) {
    this.live = new LiveGame(new Tickets(gameId));
    this.sender = new Sender(this.live, () => this.draw());
    this.mover = new Mover(this.live, this.sender, (problem, tried = []) => {
      if (problem) this.refusal = { problem, tried };
      this.draw();
    });
  }

  open(): void {
    element("#game").hidden = false;
    element<HTMLInputElement>("#link").value = gameAddress(this.live.tickets.gameId);
    offerCopy(element("#copy-link"), element("#link"));
    offerCopy(element("#copy-pgn"), element("#pgn"));
    this.listenToBoard();
    this.listenToButtons();
    this.live.addEventListener("change", () => this.noteChange());
    setInterval(() => this.drawClocks(), 100);
    follow(this.live);
  }

  /** What leaving now would mean, if it matters. */
  leavingWarning(): string | undefined {
    const { game, tickets } = this.live;
    if (!game || game.outcome || tickets.sides.length === 0) return undefined;
    return `You are still in this game${game.clock ? ", and its clock will not stop" : ""}.`;
  }

  /** The backend writes the visitor's name on their seats whenever it gives out tickets. */
  rename(): void {
    this.act(() => this.live.tickets.renew());
  }

  private listenToBoard(): void {
    const gesture = (handle: () => void): void => {
      this.refusal = undefined;
      // A click on an earlier position only brings back the present one.
      if (this.pastPly === undefined) handle();
      else this.goTo(Infinity);
    };
    listenToPointer({
      pick: (place) => gesture(() => this.mover.pick(place)),
      drop: (source, target) => gesture(() => this.mover.drop(source, target)),
      lift: (place) => {
        this.dragged = place;
        this.draw();
      },
    });
    addEventListener("keydown", (event) => event.key === "Escape" && this.mover.letGo());
    listenToSteps((ply) => this.goTo(ply));
  }

  private listenToButtons(): void {
    const actions = new Actions(this.live, this.sender);
    const reply = (game: Game, accept: boolean): Promise<void> | undefined => {
      const prompt = promptFor(game, this.live.tickets.sides);
      return prompt && (prompt.offer ? actions.answer(game, prompt.offer, accept) : actions.claimDraw(game));
    };
    element("#yes").onclick = () => this.act((game) => reply(game, true));
    element("#no").onclick = () => this.act((game) => reply(game, false));
    element("#takeback").onclick = () => this.act((game) => actions.takeBack(game));
    element("#draw").onclick = () => this.act((game) => actions.offerDraw(game));
    element("#resign").onclick = () => this.act((game) => actions.resign(game));
    element("#export").onclick = () => this.act((game) => this.showPgn(game));
  }

  private act(action: (game: Game) => Promise<unknown> | undefined): void {
    const { game } = this.live;
    if (!game) return;
    this.refusal = undefined;
    this.actionsUnderWay++;
    this.draw();
    void Promise.resolve(action(game))
      .catch((caught) => (this.refusal = { problem: Problem.from(caught), tried: [] }))
      .finally(() => {
        this.actionsUnderWay--;
        this.draw();
      });
  }

  private async showPgn({ gameId }: Game): Promise<void> {
    const { pgn } = await this.live.tickets.call(undefined, new AbortController().signal, (games, options) =>
      games.exportPgn({ gameId }, options),
    );
    element<HTMLTextAreaElement>("#pgn").value = pgn;
    element<HTMLAnchorElement>("#download").href = `data:application/x-chess-pgn,${encodeURIComponent(pgn)}`;
    element<HTMLDialogElement>("#record").showModal();
  }

  private goTo(ply: number): void {
    const within = Math.max(0, ply);
    this.pastPly = within < this.live.moves.length ? within : undefined;
    this.refusal = undefined;
    this.draw();
  }

  private noteChange(): void {
    const fen = this.live.game?.board?.fen;
    if (fen !== this.drawnFen) {
      this.drawnFen = fen;
      this.refusal = undefined;
      // A player must see the move that they have to answer. A spectator may go on looking back.
      const isPastGone = (this.pastPly ?? 0) >= this.live.moves.length;
      if (this.live.tickets.sides.length > 0 || isPastGone) this.pastPly = undefined;
    }
    this.draw();
  }

  private draw(): void {
    const { game, moves, opening, trouble, tickets } = this.live;
    const outage = trouble && (trouble.mayPass ? `${trouble.message} Trying again…` : trouble.message);
    write("#alert", this.sender.notice ?? outage ?? this.refusal?.problem.message ?? "");
    element("#game").classList.toggle("stale", trouble !== undefined);
    element("#game").classList.toggle("empty", game === undefined);
    element("#board").ariaBusy = String(this.mover.isBusy);
    if (!game) return write("#headline", trouble?.mayPass === false ? "No game to show" : "Loading the game…");

    const ply = this.pastPly ?? moves.length;
    const move = moves[ply - 1];
    const position = readFen(move?.fen ?? game.initialFen);
    this.drawPosition(game, position, ply);
    showPlayers(game, position, tickets.sides);
    showPanel(game, tickets.sides, this.actionsUnderWay > 0);
    showMoves(moves, game.initialFen, ply);
    write("#spoken", move ? `${sideName(move.color)} played ${move.san}.` : "");
    write("#about", [kindText(game), opening && `${opening.eco} ${opening.name}`].filter(Boolean).join(" · "));
    this.drawClocks();
  }

  private drawPosition(game: Game, position: Position, ply: number): void {
    const { sides } = this.live.tickets;
    const move = this.live.moves[ply - 1];
    const isPresent = this.pastPly === undefined;
    const movers = isPresent && !game.outcome ? sides : [];
    const held = isPresent ? (this.dragged ?? this.mover.selected) : undefined;
    const pending = isPresent ? this.mover.pending : undefined;

    // A legal move is shown at once, so that a dragged piece does not jump back while the call is under way.
    const pieces = new Map(position.pieces);
    const travelling = pending?.isLegal ? pieces.get(pending.source) : undefined;
    if (pending && travelling) pieces.set(pending.target, travelling).delete(pending.source);

    const isFlipped = sides.length === 1 && sides[0] === Color.BLACK;
    const isCheck = isPresent ? game.board?.inCheck : move?.check;
    element("#game").classList.toggle("flipped", isFlipped);
    element("#game").classList.toggle("past", !isPresent);
    drawBoard(pieces, isFlipped, {
      last: [move?.source, move?.target],
      check: isCheck ? [kingSquare(position, position.turn)] : [],
      movable: [...pieces].filter(([, piece]) => movers.includes(piece.color)).map(([square]) => square),
      selected: [held],
      target: held ? targetsOf(game, position, held) : [],
      pending: [pending?.source, pending?.target],
      tried: this.refusal?.tried ?? [],
      fault: this.refusal?.problem.squares ?? [],
    });
    showPockets(position, movers.includes(position.turn) ? position.turn : undefined, held);
  }

  private drawClocks(): void {
    const { game, moves } = this.live;
    if (!game) return;
    // A player who looks back during the game still needs to see their time run.
    const showsPresent = this.pastPly === undefined || !game.outcome;
    if (game.clock && showsPresent) showLiveClocks(game, this.live.now());
    else showRecordedClocks(game, moves.slice(0, this.pastPly));
  }
}
