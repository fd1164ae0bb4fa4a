// Retries idempotent requests with exponential backoff until the server responds.

import { HttpError, post } from "../http.js";

const MAX_RETRY_DELAY_SECONDS = 15;
const offlineBanner = document.getElementById("offline");

export async function postWithRetry(url, body) {
  for (let delaySeconds = 1; ; delaySeconds = Math.min(2 * delaySeconds, MAX_RETRY_DELAY_SECONDS)) {
    try {
      const response = await post(url, body);
      offlineBanner.hidden = true;
      return response;
    } catch (error) {
      const isRejected = error instanceof HttpError && error.status < 500 && ![408, 429].includes(error.status);
      offlineBanner.hidden = isRejected;
      if (isRejected) throw error;
    }
    await waitBeforeRetry(delaySeconds);
  }
}

function waitBeforeRetry(delaySeconds) {
  const abortController = new AbortController();
  return new Promise((resolve) => {
    // Jitter prevents all clients from retrying at the same time after a server restart.
    setTimeout(resolve, 1000 * delaySeconds * (0.75 + Math.random() / 2));
    addEventListener("online", resolve, { signal: abortController.signal });
    offlineBanner.querySelector("button").addEventListener("click", resolve, { signal: abortController.signal });
  }).finally(() => abortController.abort());
}
