// A box that asks the server about one move, and shows the verdict on a board.

/** @import { Ruleset } from "#schema" */
/** @import { Session } from "./api.js" */
import { asCallError, call } from "./api.js";
import { board } from "./board.js";
import { fill, html } from "./dom.js";
import { capitalized, outcomeWords, plain } from "./words.js";

/** @type {Ruleset[]} */
const RULESETS = [
  "RULESET_STANDARD",
  "RULESET_CHESS960",
  "RULESET_KING_CAPTURE",
  "RULESET_CRAZYHOUSE",
  "RULESET_ATOMIC",
  "RULESET_ANTICHESS",
  "RULESET_HORDE",
  "RULESET_THREE_CHECK",
  "RULESET_KING_OF_THE_HILL",
  "RULESET_RACING_KINGS",
];
/** It is refused, so that a newcomer's first sight is a reason. */
const FIRST_MOVE = "Bc4";
const TYPED_EXACTLY = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/**
 * @param {URLSearchParams} place It may give `fen`, `ruleset` and `move`.
 * @param {Session} session
 */
export function tryMove(place, { signal }) {
  const move = html("input", { id: "move", value: place.get("move") ?? FIRST_MOVE, ...TYPED_EXACTLY });
  const fen = html("input", {
    id: "fen",
    value: place.get("fen") ?? "",
    placeholder: "The initial position",
    ...TYPED_EXACTLY,
  });
  const choices = RULESETS.map((value) => html("option", { value }, capitalized(plain(value, "RULESET_"))));
  const ruleset = html("select", {}, ...choices);
  ruleset.selectedIndex = Math.max(
    0,
    RULESETS.findIndex((value) => value === place.get("ruleset")),
  );
  const picture = html("div");
  const verdict = html("p", { id: "verdict", role: "status" });
  const goOn = html("button", { type: "button", hidden: "" }, "Go on from here");
  let latest = 0;
  let fenAfter = "";

  async function judge() {
    const number = ++latest;
    const text = move.value.trim();
    // With no move yet, one that cannot be read still brings the position back.
    const request = { ruleset: RULESETS[ruleset.selectedIndex], fen: fen.value.trim(), move: { text: text || "?" } };
    const answer = await call("RulesService/ValidateMove", request, signal).catch(asCallError);
    if (number !== latest) return;
    goOn.hidden = answer instanceof Error || !answer.legal;
    if (answer instanceof Error) {
      fill(picture);
      return fill(verdict, html("strong", { class: "refused" }, answer.reason || "No answer"), ` ${answer.message}`);
    }
    const { rejection, played, outcome } = answer;
    fenAfter = answer.fen;
    fill(picture, board(answer.fen, { lastMove: played, attempt: rejection && text, faults: rejection?.squares }));
    if (!text) return fill(verdict, "Type a move, or click two squares.");
    const reason = rejection?.reason.replace("REJECTION_REASON_", "");
    const legal = `${played?.san ?? ""} is legal.${outcome ? ` ${outcomeWords(outcome)}.` : ""}`;
    fill(
      verdict,
      html("strong", { class: reason ? "refused" : "legal" }, reason ?? "Yes"),
      ` ${rejection?.message ?? legal}`,
    );
  }

  function playOn() {
    fen.value = fenAfter;
    move.value = "";
    goOn.hidden = true;
  }

  goOn.addEventListener("click", () => {
    playOn();
    move.focus();
    void judge();
  });
  picture.addEventListener("click", ({ target }) => {
    const square = target instanceof SVGElement ? target.dataset.square : undefined;
    if (!square) return;
    if (!goOn.hidden) playOn();
    const isSecond = picture.dataset.source !== undefined;
    move.value = (picture.dataset.source ?? "") + square;
    if (isSecond) {
      delete picture.dataset.source;
      return void judge();
    }
    picture.dataset.source = square;
    fill(picture, board(fenAfter, { attempt: square }));
    fill(verdict, "Now click where it goes.");
  });
  const form = html(
    "form",
    { class: "card try" },
    html("h2", {}, "Try a move"),
    html(
      "div",
      { class: "fields" },
      html("label", {}, "Move", move),
      html("label", {}, "Rules", ruleset),
      html("button", {}, "Try"),
    ),
    html("label", {}, "Position, as FEN", fen),
    verdict,
    picture,
    goOn,
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    delete picture.dataset.source;
    void judge();
  });
  void judge();
  return form;
}
