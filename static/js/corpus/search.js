// One request searches a bounded part of a corpus. While there are no matches, continue with the next part.
const continueLink = document.querySelector("[data-search-on]");
if (continueLink) location.replace(continueLink.href);
