const form = document.getElementById("upload");
const dropZone = form.querySelector(".drop-zone");
const button = form.querySelector("button.primary");
const errorElement = document.getElementById("problem");
const { files, clauses } = form.elements;

// While the custom clauses section is open, a second file is expected, so the form is not submitted automatically.
const submitIfReady = () => {
  if (files.files.length && !form.querySelector("details").open) form.requestSubmit();
};

files.addEventListener("change", submitIfReady);

// A file dropped beside the zone would otherwise replace the page.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  dropZone.classList.toggle("over", event.target !== clauses);
});
document.addEventListener("dragleave", () => dropZone.classList.remove("over"));
document.addEventListener("drop", (event) => {
  dropZone.classList.remove("over");
  if (event.target === clauses) return;
  event.preventDefault();
  files.files = event.dataTransfer.files;
  submitIfReady();
});

form.addEventListener("submit", (event) => {
  const totalBytes = [...files.files, ...clauses.files].reduce((sum, file) => sum + file.size, 0);
  const maxBytes = Number(form.dataset.mostBytes);
  errorElement.hidden = totalBytes <= maxBytes;
  if (totalBytes > maxBytes) {
    event.preventDefault();
    errorElement.textContent = `One upload may hold ${maxBytes / 2 ** 20} MB. Send the files in several.`;
  } else {
    button.disabled = true;
    button.textContent = "Uploading…";
  }
});

window.addEventListener("pageshow", () => {
  button.disabled = false;
  button.textContent = "Preview";
});
