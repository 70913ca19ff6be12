// Shows the page that the address names, and asks for a token or says that the server is away.

/** @import { CallError, Session } from "./api.js" */
import { poll, settings, token } from "./api.js";
import { addressOf, byId, fill, refill } from "./dom.js";
import { gamePage } from "./game-page.js";
import { homePage, labelPage } from "./home-page.js";

const page = byId("page", HTMLElement);
const away = byId("away", HTMLElement);
const signIn = byId("sign-in", HTMLFormElement);
const tokenField = byId("token", HTMLInputElement);
const forget = byId("forget", HTMLButtonElement);
let shown = new AbortController();

/** @param {CallError} [error] */
function report(error) {
  away.hidden = error === undefined || error.needsOtherToken;
  if (error?.needsOtherToken) return askForToken(token.get() ? `That token will not do: ${error.message}` : "");
  if (error?.isTransient) refill(away, `The server is away: ${error.message}. This page keeps trying.`);
  else if (error) refill(away, `The server refuses this page: ${error.message}`);
}

/** @param {string} why */
function askForToken(why) {
  shown.abort();
  fill(page);
  fill(byId("why-token", HTMLElement), why);
  signIn.hidden = false;
  tokenField.focus();
}

/**
 * @param {string | null} traceUrl
 * @param {Session} session
 */
function pageAtAddress(traceUrl, session) {
  const place = new URLSearchParams(location.hash.slice(1));
  const gameId = place.get("game");
  const label = place.get("label");
  document.title = [gameId ?? label, "chess-rules inspector"].filter(Boolean).join(" · ");
  if (gameId) return gamePage(gameId, traceUrl, session);
  return label ? labelPage(label, session) : homePage(place, session);
}

function show() {
  shown.abort();
  shown = new AbortController();
  const session = { signal: shown.signal, report };
  signIn.hidden = true;
  forget.hidden = token.get() === null;
  fill(page);
  const opened = new AbortController();
  void poll({ report, signal: AbortSignal.any([session.signal, opened.signal]) }, async () => {
    const { traceUrl } = await settings(session.signal);
    opened.abort();
    report();
    fill(page, pageAtAddress(traceUrl, session));
  });
}

byId("find", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  const field = byId("wanted", HTMLInputElement);
  const wanted = field.value.trim();
  const address = addressOf(wanted.includes("=") ? { label: wanted } : { game: wanted });
  // The arrow keys then step through the game, and do not move in the field.
  field.blur();
  if (location.hash === address) show();
  else location.hash = address;
});
signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = tokenField.value.trim();
  signIn.reset();
  if (/[^ -~]/.test(text)) return askForToken("That token has characters that a header cannot carry.");
  token.set(text);
  show();
});
forget.addEventListener("click", () => {
  token.forget();
  show();
});
window.addEventListener("hashchange", show);
show();
