// The page of one game: joins its parts, and draws them whenever one has changed.

import { ChangeKind, Color, type Game } from "chessrules";
import { Actions } from "./actions.js";
import { gameAddress } from "./addresses.js";
import { visitGame } from "./backend.js";
import { drawBoard } from "./board.js";
import { element, offerCopy, write } from "./dom.js";
import { targetsOf } from "./gestures.js";
import { LiveGame } from "./live-game.js";
import { listenToSteps, showMoves } from "./move-list.js";
import { Mover } from "./mover.js";
import { showPanel } from "./panel.js";
import { showLiveClocks, showPlayers, showPockets, showRecordedClocks } from "./players.js";
import { listenToPointer } from "./pointer.js";
import { kingSquare, type Position, readFen } from "./position.js";
import { problemText, squaresAtFault } from "./problems.js";
import type { Reply } from "./prompt.js";
import { kindText, placeText, sideName } from "./words.js";

export class GamePage {
  readonly live: LiveGame;
  private readonly actions: Actions;
  private readonly mover: Mover;
  /** The ply that is being looked at, unless it is the latest. */
  private pastPly: number | undefined;
  private dragged: string | undefined;
  /** It is shown until the player tries something else, or there is news. */
  private refusal: { text: string; faults: string[]; tried: string[] } | undefined;
  private drawn: Game | undefined;
  private wasOpponentGone = false;
  private actionsUnderWay = 0;

  constructor(gameId: string) {
    this.live = new LiveGame(gameId);
    this.actions = new Actions(this.live);
    this.mover = new Mover(this.live, (error, tried) => {
      if (error) this.refuse(error, tried);
      this.draw();
    });
  }

  open(): void {
    element("#game").hidden = false;
    element<HTMLInputElement>("#link").value = gameAddress(this.live.gameId);
    offerCopy(element("#copy-link"), element("#link"));
    offerCopy(element("#copy-pgn"), element("#pgn"));
    this.listenToBoard();
    this.listenToButtons();
    this.live.addEventListener("change", () => this.noteChange());
    setInterval(() => this.tick(), 100);
    void this.live.follow();
  }

  /** What leaving now would mean, if it matters. */
  leavingWarning(): string | undefined {
    const { game, sides } = this.live;
    if (!game || game.outcome || sides.length === 0) return undefined;
    return `You are still in this game${game.clock ? ", and its clock will not stop" : ""}.`;
  }

  /** The backend writes the visitor's name on their seats whenever it gives out tickets. */
  rename(): void {
    this.act(() => visitGame(this.live.gameId));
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
    element("#takeback").onclick = () => this.act((actions, seen) => actions.takeBack(seen));
    element("#draw").onclick = () => this.act((actions, seen) => actions.offerDraw(seen));
    element("#resign").onclick = () => this.act((actions, seen) => actions.resign(seen));
    element("#export").onclick = () => this.act(() => this.showPgn());
  }

  private refuse(error: unknown, tried: string[] = []): void {
    this.refusal = { text: problemText(error), faults: squaresAtFault(error), tried };
  }

  private act(action: (...args: Parameters<Reply>) => Promise<unknown>): void {
    const { game } = this.live;
    if (!game) return;
    this.refusal = undefined;
    this.actionsUnderWay++;
    this.draw();
    void action(this.actions, game)
      .catch((error: unknown) => this.refuse(error))
      .finally(() => {
        this.actionsUnderWay--;
        this.draw();
      });
  }

  private async showPgn(): Promise<void> {
    const pgn = await this.live.pgn();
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
    const { game, moves, sides } = this.live;
    const isNews = game !== this.drawn && game?.lastChange?.kind !== ChangeKind.LABELS;
    const hasMoved = game?.board?.fen !== this.drawn?.board?.fen;
    if (isNews || hasMoved) this.refusal = undefined;
    // A player must see the move that they have to answer. A spectator may go on looking back.
    if (hasMoved && (sides.length > 0 || (this.pastPly ?? 0) >= moves.length)) this.pastPly = undefined;
    this.drawn = game;
    if (!this.mover.pending) this.mover.checkHold();
    this.draw();
  }

  /** No revision tells that the opponent has left or come back, so that is looked for as the clocks tick. */
  private tick(): void {
    if (this.live.opponentHasLeft === this.wasOpponentGone) return this.drawClocks();
    this.wasOpponentGone = this.live.opponentHasLeft;
    if (this.wasOpponentGone) this.refusal = undefined;
    this.draw();
  }

  private draw(): void {
    const { game, moves, opening, trouble, delays, sides } = this.live;
    const [delay] = delays.values();
    write("#alert", delay ?? trouble?.text ?? this.refusal?.text ?? "");
    element("#game").classList.toggle("stale", trouble !== undefined);
    element("#game").classList.toggle("empty", game === undefined);
    element("#board").ariaBusy = String(this.mover.pending !== undefined);
    if (!game) return write("#headline", trouble?.isFinal ? "No game to show" : "Loading the game…");

    const ply = this.pastPly ?? moves.length;
    const move = moves[ply - 1];
    const position = this.pastPly === undefined ? this.mover.position(game) : readFen(move?.fen ?? game.initialFen);
    this.drawPosition(game, position, ply);
    showPlayers(game, position, sides);
    // While a move is on its way, a button would act on a position that the player has not seen.
    const isBusy = this.actionsUnderWay > 0 || this.mover.pending !== undefined;
    showPanel(game, this.live, isBusy, (reply) => this.act(reply));
    showMoves(moves, game.initialFen, ply);
    write("#spoken", move ? `${sideName(move.color)} played ${move.san}.` : "");
    const about = [kindText(game), placeText(game), opening && `${opening.eco} ${opening.name}`];
    write("#about", about.filter(Boolean).join(" · "));
    this.drawClocks();
  }

  private drawPosition(game: Game, position: Position, ply: number): void {
    const { sides } = this.live;
    const move = this.live.moves[ply - 1];
    const isPresent = this.pastPly === undefined;
    const movers = isPresent ? this.mover.movers(game) : [];
    const held = isPresent ? (this.dragged ?? this.mover.selected) : undefined;
    const pending = isPresent ? this.mover.pending : undefined;
    const { pieces } = position;
    const isFlipped = sides.length === 1 && sides[0] === Color.BLACK;
    const isCheck = isPresent ? game.board?.inCheck : move?.check;
    element("#game").classList.toggle("flipped", isFlipped);
    element("#game").classList.toggle("past", !isPresent);
    drawBoard(pieces, isFlipped, {
      last: [move?.source, move?.target],
      check: isCheck ? [kingSquare(position, position.turn)] : [],
      movable: [...pieces].filter(([, piece]) => movers.includes(piece.color)).map(([square]) => square),
      selected: [held],
      target: held && !pending ? targetsOf(game, position, held) : [],
      pending: [pending?.source, pending?.target],
      tried: this.refusal?.tried ?? [],
      fault: this.refusal?.faults ?? [],
    });
    showPockets(position, movers.includes(position.turn) && !pending ? position.turn : undefined, held);
  }

  private drawClocks(): void {
    const { game, moves } = this.live;
    if (!game) return;
    // A player who looks back during the game still needs to see their time run.
    const showsPresent = this.pastPly === undefined || !game.outcome;
    const clocks = this.live.clocks();
    if (clocks && showsPresent) showLiveClocks(game, clocks);
    else showRecordedClocks(game, moves.slice(0, this.pastPly));
  }
}
