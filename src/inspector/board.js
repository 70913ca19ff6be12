// Draws a position from its FEN, with the server's own pieces.

/** @import { PlayedMove } from "#schema" */
import { svg } from "./dom.js";

const SQUARE = 100;
const FILES = "abcdefgh";

/** @param {string} square */
function corner(square) {
  return { x: FILES.indexOf(square.charAt(0)) * SQUARE, y: (8 - Number(square.charAt(1))) * SQUARE };
}

/**
 * @param {string} square
 * @param {string} kind
 */
function tile(square, kind) {
  return svg("rect", { ...corner(square), width: SQUARE, height: SQUARE, class: kind, "data-square": square });
}

/** @param {string} fen */
function pieces(fen) {
  const [placement = ""] = fen.split(/[ []/);
  const letters = placement.replace(/[/~]/g, "").replace(/\d/g, (count) => " ".repeat(Number(count)));
  return [...letters].flatMap((letter, place) => {
    const id = `${letter === letter.toUpperCase() ? "white" : "black"}-${letter.toUpperCase()}`;
    const at = { x: (place % 8) * SQUARE, y: Math.floor(place / 8) * SQUARE };
    return letter === " " ? [] : [svg("use", { href: `pieces.svg#${id}`, ...at })];
  });
}

/**
 * @param {string} fen
 * @param {object} marks
 * @param {PlayedMove} [marks.lastMove]
 * @param {string} [marks.attempt] A refused move as it was sent. The squares that it names are outlined.
 * @param {string[]} [marks.faults] The squares at fault.
 */
export function board(fen, { lastMove, attempt = "", faults = [] }) {
  const all = [...FILES].flatMap((file) => [1, 2, 3, 4, 5, 6, 7, 8].map((rank) => `${file}${rank}`));
  /** @param {string} square */
  const shade = (square) => (((corner(square).x + corner(square).y) / SQUARE) % 2 === 0 ? "light" : "dark");
  const moved = [lastMove?.source, lastMove?.target].filter((square) => !!square);
  const named = attempt.toLowerCase().match(/[a-h][1-8]/g) ?? [];
  const marked = faults.length > 0 ? ` Marked: ${faults.join(", ")}.` : "";
  return svg(
    "svg",
    {
      class: "board",
      viewBox: "0 0 800 800",
      role: "img",
      "aria-label": `The position ${fen}.${marked}`,
      "data-fen": fen,
    },
    ...all.map((square) => tile(square, shade(square))),
    ...moved.map((square) => tile(square ?? "", "moved")),
    ...faults.map((square) => tile(square, "fault")),
    ...named.map((square) => tile(square, "named")),
    ...[...FILES].map((file, place) => svg("text", { x: place * SQUARE + 84, y: 794 }, file)),
    ...[...FILES].map((_, place) => svg("text", { x: 4, y: place * SQUARE + 22 }, String(8 - place))),
    ...pieces(fen),
  );
}
