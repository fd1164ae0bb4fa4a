// Refreshes the preview whenever an import option changes, and preserves the name, the scroll position and the focus.
const form = document.getElementById("preview");
let latestRequestId = 0;

form.addEventListener("change", async (event) => {
  if (!event.target.closest("#reading")) return;
  const requestId = ++latestRequestId;
  const response = await fetch(location.href, { method: "POST", body: new FormData(form) }).catch(() => null);
  const newDocument = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  if (requestId !== latestRequestId) return;
  if (!newDocument.getElementById("sample")) return form.submit();
  const focusedId = document.activeElement.id;
  for (const id of ["sample", "reading"]) document.getElementById(id).replaceChildren(...newDocument.getElementById(id).childNodes);
  document.getElementById(focusedId)?.focus({ preventScroll: true });
});
