// The form that starts a game, and the address `?fen=…&ruleset=…` that starts one without it.

import { gameAddress } from "./addresses.js";
import { type NewGameRequest, startGame } from "./backend.js";
import { element, enable, write } from "./dom.js";
import { recall, remember, visitorName } from "./preferences.js";
import { Objection, problemText } from "./problems.js";
import { RULESETS } from "./words.js";

const CHOICES = ["ruleset", "time", "side"] as const;
const SIDES: Record<string, NewGameRequest["sides"]> = { white: ["White"], black: ["Black"] };

const dialog = element<HTMLDialogElement>("#setup");
const field = (id: string): HTMLSelectElement | HTMLInputElement => element(`#${id}`);
/** It stays the same until the form changes, so that pressing Start again after a lost reply makes no second game. */
let key = "";

function renewKey(): void {
  key = Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(16).padStart(8, "0")).join("");
}

/** Also knows the schema's spelling, as in THREE_CHECK. */
function findRuleset(name: string): (typeof RULESETS)[number] | undefined {
  const letters = (text: string): string => text.toLowerCase().replace(/^ruleset|[^a-z0-9]/g, "");
  return RULESETS.find((each) => letters(each.key) === letters(name));
}

/** Gives the new game's address, or shows the form with what went wrong. */
async function start(): Promise<string | undefined> {
  const [time, increment] = field("time").value.split("+").map(Number);
  write("#setup-alert", "");
  enable("#start", false);
  try {
    const ruleset = findRuleset(field("ruleset").value)?.ruleset;
    if (!ruleset) throw new Objection("This site does not know those rules. Choose from the list.");
    const { gameId } = await startGame({
      key,
      name: visitorName(),
      sides: SIDES[field("side").value] ?? ["White", "Black"],
      ruleset,
      fen: field("fen").value.trim(),
      clock: time ? { time, increment: increment ?? 0 } : undefined,
    });
    dialog.close();
    return gameAddress(gameId);
  } catch (caught) {
    write("#setup-alert", problemText(caught));
    if (!dialog.open) dialog.showModal();
    // On a small screen the dialog scrolls, and the refusal may be below its edge.
    element("#start").scrollIntoView({ block: "nearest" });
    return undefined;
  } finally {
    enable("#start", true);
  }
}

export function prepareForm(): void {
  field("ruleset").append(...RULESETS.map((each) => new Option(each.name, each.key)));
  dialog.oninput = renewKey;
  element("#cancel-setup").onclick = () => dialog.close();
  element("form", dialog).onsubmit = async (event) => {
    event.preventDefault();
    for (const choice of CHOICES) remember(choice, field(choice).value);
    const address = await start();
    if (address) location.assign(address);
  };
}

export function showWarning(warning: string | undefined): void {
  write("#setup-warning", warning ?? "");
  write("#start", warning ? "Leave it and start" : "Start");
}

export function showForm(): void {
  renewKey();
  for (const choice of CHOICES) field(choice).value = recall(choice) ?? field(choice).value;
  write("#setup-alert", "");
  dialog.showModal();
}

/** Starts an untimed game in which the visitor has both sides. */
export async function startFromAddress(query: URLSearchParams): Promise<void> {
  renewKey();
  field("ruleset").value = findRuleset(query.get("ruleset") ?? "standard")?.key ?? "";
  // In an address, the "+" of Three-check's "3+3" reads as a space.
  field("fen").value = (query.get("fen") ?? "").replace(/( [-a-h]\d? \d) (\d \d+ \d+)$/, "$1+$2");
  field("time").value = "none";
  field("side").value = "both";
  const address = await start();
  if (address) location.replace(address);
}
