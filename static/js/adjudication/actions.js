// An adjudication action is one API request followed by a navigation. On an error the page stays and shows it.

import { h } from "../dom.js";
import { request } from "../http.js";

let isBusy = false;

// Resolves to whether the lead accepts `effects`, the changes of gold that the server described.
function confirmEffects(effects) {
  const dialog = h("dialog", { role: "alertdialog", "aria-labelledby": "effects-title" },
    h("h2", { id: "effects-title" }, "This changes gold"),
    ...effects.map((effect) => h("p", { dir: "auto" }, effect)),
    h("form", { method: "dialog", class: "actions end" },
      h("button", { value: "cancel" }, "Cancel"),
      h("button", { value: "confirm", class: "primary" }, "Change the gold")));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "confirm");
  }));
}

// Saves an adjudication (PUT) or withdraws one (DELETE). Resolves to false if the lead declines its effects on gold.
async function sendAdjudication(method, url, body) {
  try {
    await (body ? request(method, url, { ...body, confirmed: false }) : request(method, `${url}?confirmed=false`));
  } catch (error) {
    if (!error.data?.effects) throw error;
    if (!(await confirmEffects(error.data.effects))) return false;
    await request(method, url, body);
  }
  return true;
}

export async function performRequest(method, url, body, nextUrl) {
  // A second key press before the next item loads must not overwrite the first decision.
  if (isBusy) return;
  isBusy = true;
  try {
    if (!url.endsWith("/ruling/")) {
      await request(method, url, body);
    } else if (!(await sendAdjudication(method, url, body))) {
      isBusy = false;
      return;
    }
    document.dispatchEvent(new Event("settled"));
    location.assign(nextUrl);
  } catch (error) {
    isBusy = false;
    const errorElement = document.getElementById("problem");
    errorElement.textContent = error.status ? error.message : "The server cannot be reached. Nothing was saved; try again.";
    errorElement.hidden = false;
    errorElement.scrollIntoView({ block: "nearest" });
  }
}

for (const button of document.querySelectorAll("[data-call]")) {
  const [method, url] = button.dataset.call.split(" ");
  button.addEventListener("click", () => performRequest(method, url, method === "POST" ? {} : undefined, button.dataset.then));
}

// The back button must show the item as it is now.
addEventListener("pageshow", (event) => event.persisted && location.reload());
