// A board that knows no chess: RulesService gives it the pieces, the legal moves and the refusals.

import { ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { type AnalyzePositionResponse, RulesService } from "./gen/chessrules/v1/rules_service_pb.js";
import {
  Color,
  Ending,
  GameResult,
  PieceType,
  type PlayedMove,
  RejectionReason,
} from "./gen/chessrules/v1/types_pb.js";

// Indexed by PieceType. U+FE0E keeps the pawn from being drawn as an emoji.
const GLYPHS = ["", "♟\uFE0E", "♞", "♝", "♜", "♛", "♚"];

interface Problem {
  reason: string;
  message: string;
  squares?: string[];
  tried?: string[];
}

const query = new URLSearchParams(location.search);
const fen = query.get("fen") ?? "";
const server = query.get("server") ?? "http://127.0.0.1:50051";
const rules = createClient(RulesService, createGrpcWebTransport({ baseUrl: server, defaultTimeoutMs: 10_000 }));

const squares = new Map<string, HTMLButtonElement>();
let moves: PlayedMove[] = [];
let analysis: AnalyzePositionResponse | undefined;
let selected: string | undefined;
let problem: Problem | undefined;

function element<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

function words(name: string | undefined): string {
  return (name ?? "unknown").toLowerCase().replaceAll("_", " ");
}

function headline({ board, outcome }: AnalyzePositionResponse): string {
  const text = outcome
    ? `${words(GameResult[outcome.result])}: ${words(Ending[outcome.ending])}`
    : `${board?.turn === Color.WHITE ? "white" : "black"} ${board?.inCheck ? "is in check" : "to move"}`;
  return text.charAt(0).toUpperCase() + text.slice(1);
}

// Only textContent is written, never HTML: the server's messages may echo input.
function render(): void {
  const last = moves.at(-1);
  const targets = analysis?.legalMoves.filter((move) => move.source === selected).map((move) => move.target) ?? [];
  for (const [square, button] of squares) {
    const piece = analysis?.board?.pieces.find((piece) => piece.square === square);
    button.textContent = GLYPHS[piece?.type ?? 0] ?? "?";
    button.ariaLabel = piece ? `${square}, ${words(Color[piece.color])} ${words(PieceType[piece.type])}` : square;
    button.classList.toggle("white", piece?.color === Color.WHITE);
    button.classList.toggle("last", !problem && (square === last?.source || square === last?.target));
    button.classList.toggle("selected", square === selected);
    button.classList.toggle("target", targets.includes(square));
    button.classList.toggle("tried", problem?.tried?.includes(square) ?? false);
    button.classList.toggle("fault", problem?.squares?.includes(square) ?? false);
  }
  element("turn").textContent = analysis ? headline(analysis) : "No position";
  element("white-score").textContent = String(analysis?.whiteScore?.points ?? "–");
  element("black-score").textContent = String(analysis?.blackScore?.points ?? "–");
  element("moves").textContent = moves.map((move) => move.san).join(" ");
  element("problem").hidden = !problem;
  element("reason").textContent = problem?.reason ?? "";
  element("message").textContent = problem?.message ?? "";
  element<HTMLButtonElement>("undo").disabled = moves.length === 0;
}

async function show(line: PlayedMove[]): Promise<void> {
  analysis = await rules.analyzePosition({ fen, history: line.map((move) => move.uci) });
  moves = line;
  selected = undefined;
}

function choosePromotion(): Promise<PieceType | undefined> {
  const dialog = element<HTMLDialogElement>("promotion");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(PieceType[dialog.returnValue as keyof typeof PieceType]);
  });
}

async function play(source: string, target: string, promotion?: PieceType): Promise<void> {
  const history = moves.map((move) => move.uci);
  const { played, rejection } = await rules.validateMove({ fen, history, move: { source, target, promotion } });
  if (played) {
    await show([...moves, played]);
  } else if (rejection?.reason === RejectionReason.PROMOTION_REQUIRED) {
    const choice = await choosePromotion();
    if (choice) await play(source, target, choice);
  } else if (rejection) {
    problem = { ...rejection, reason: RejectionReason[rejection.reason], tried: [source, target] };
  }
}

async function click(square: string): Promise<void> {
  const colorOn = (at?: string): Color | undefined => analysis?.board?.pieces.find((p) => p.square === at)?.color;
  const source = selected;
  selected = undefined;
  if (source === square) return;
  if (source && colorOn(source) !== colorOn(square)) await play(source, square);
  else if (colorOn(square)) selected = square;
}

/** Runs one action at a time, so that a slow answer never lands on a newer position. */
async function act(action: () => Promise<void>): Promise<void> {
  const board = element("board");
  if (board.ariaBusy === "true") return;
  board.ariaBusy = "true";
  problem = undefined;
  try {
    await action();
  } catch (caught) {
    const error = ConnectError.from(caught);
    const reason = error.metadata.get("chess-reason");
    // A browser does not tell a page whether the server is down or has refused its origin.
    const advice = `Is chess-server running at ${server} with --cors-origin ${location.origin}?`;
    problem = reason ? { reason, message: error.rawMessage } : { reason: "NO_ANSWER", message: advice };
  }
  render();
  board.ariaBusy = "false";
}

for (let rank = 8; rank >= 1; rank--) {
  for (const [file, letter] of [..."abcdefgh"].entries()) {
    const square = `${letter}${rank}`;
    const button = element("board").appendChild(document.createElement("button"));
    button.dataset.square = square;
    button.classList.toggle("dark", (file + rank) % 2 === 1);
    button.onclick = () => analysis && act(() => click(square));
    squares.set(square, button);
  }
}
element("undo").onclick = () => act(() => show(moves.slice(0, -1)));
await act(() => show([]));
