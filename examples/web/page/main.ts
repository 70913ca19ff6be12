// Opens the lobby or a game, whichever the address names, under a header that they share.

import { confirmThat, element, guardButtons } from "./dom.js";
import { GamePage } from "./game-page.js";
import { openLobby } from "./lobby-page.js";
import { prepareForm, showForm, showWarning, startFromAddress } from "./new-game.js";
import { recall, remember } from "./preferences.js";

const query = new URLSearchParams(location.search);
const gameId = query.get("game");
const gamePage = gameId ? new GamePage(gameId) : undefined;

guardButtons();
prepareForm();
element("#new").onclick = showForm;
gamePage?.live.addEventListener("change", () => showWarning(gamePage.leavingWarning()));

const home = element<HTMLAnchorElement>("#home");
home.onclick = async (event) => {
  const warning = gamePage?.leavingWarning();
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!gamePage || !warning || opensElsewhere) return;
  event.preventDefault();
  const confirm = (moot: AbortSignal): Promise<boolean> => confirmThat(warning, "Leave it", moot);
  if (await gamePage.live.until((game) => game.outcome !== undefined, confirm)) location.assign(home.href);
};

const name = element<HTMLInputElement>("#name");
// A page that comes back from the cache may have an older name.
addEventListener("pageshow", () => (name.value = recall("name") ?? ""));
name.onchange = () => {
  remember("name", name.value);
  gamePage?.rename();
};

if (gamePage) gamePage.open();
else openLobby();
if (!gamePage && (query.has("fen") || query.has("ruleset"))) await startFromAddress(query);
