// Only text is ever written, never HTML, because names and the server's messages come from strangers.

export function element<T extends HTMLElement>(selector: string, within: ParentNode = document): T {
  return within.querySelector(selector) as T;
}

export function make<K extends keyof HTMLElementTagNameMap>(tag: K, text = ""): HTMLElementTagNameMap[K] {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/** Leaves unchanged text alone, since a screen reader would say it again. */
export function write(selector: string, text: string, within: ParentNode = document): void {
  const target = element(selector, within);
  if (target.textContent !== text) target.textContent = text;
}

/** Unlike `disabled`, this lets a button keep the keyboard's focus. `guardButtons` swallows its clicks. */
export function enable(selector: string, isEnabled: boolean): void {
  element(selector).ariaDisabled = String(!isEnabled);
}

/** The second half of a double click, or a key held down, would press whatever the first had brought up. */
export function guardButtons(): void {
  const guard = (event: UIEvent, isRepeat: boolean): void => {
    const button = (event.target as Element).closest("button");
    if (!button) return;
    if (button.ariaDisabled === "true" || (isRepeat && !button.closest(".repeatable"))) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener("click", (event) => guard(event, event.detail > 1), { capture: true });
  addEventListener("keydown", (event) => event.key === "Enter" && guard(event, event.repeat), { capture: true });
}

/** Gives the value of the button that closes the dialog, or "" for Escape, or if `moot` is aborted first. */
export function ask(dialog: HTMLDialogElement, moot: AbortSignal): Promise<string> {
  dialog.returnValue = "";
  dialog.showModal();
  moot.onabort = () => dialog.close();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      moot.onabort = null;
      resolve(dialog.returnValue);
    };
  });
}

/** The browser's own `confirm` would stop the clocks and the board while it is open. */
export async function confirmThat(question: string, answer: string, moot: AbortSignal): Promise<boolean> {
  write("#question", question);
  write("#confirmed", answer);
  return (await ask(element("#confirmation"), moot)) === "yes";
}

/** Has `button` copy the text of `field`. Without HTTPS there is no clipboard to write to, so it selects the text. */
export function offerCopy(button: HTMLElement, field: HTMLInputElement | HTMLTextAreaElement): void {
  const label = button.textContent;
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(field.value);
      button.textContent = "Copied";
    } catch {
      field.select();
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = label), 2000);
  };
}
