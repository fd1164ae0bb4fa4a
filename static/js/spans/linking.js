// Decides which spans a new link joins, so that making one takes a single key.

import { endAcceptsMark } from "./layers.js";

// `selectedMarks` is ordered latest first; `spanCountSinceLink` counts the spans selected since the last link. Returns
// {ends}, the mark ids by end name, or {missingEnd} if an end has no eligible span.
export function chooseEnds(layer, selectedMarks, spanCountSinceLink) {
  const eligibleMarks = selectedMarks.filter((mark) => layer.ends.some((end) => endAcceptsMark(end, mark)));
  const requiredEnds = layer.ends.filter((end) => end.required);
  const expectedEndCount = Math.max(requiredEnds.length, 2, spanCountSinceLink);
  const optionalEnds = layer.ends.filter((end) => !end.required && eligibleMarks.slice(0, expectedEndCount).some((span) => endAcceptsMark(end, span)));
  const endsToFill = new Set([...requiredEnds, ...optionalEnds].slice(0, Math.min(expectedEndCount, Math.max(eligibleMarks.length, requiredEnds.length))));
  // Ends that allow the fewest layers are filled first; among equals, the last end gets the latest span.
  const countAllowedLayers = (end) => end.layers.length || Infinity;
  const sortedEnds = layer.ends.filter((end) => endsToFill.has(end)).reverse().sort((a, b) => countAllowedLayers(a) - countAllowedLayers(b) || 0);
  const ends = {};
  for (const end of sortedEnds) {
    const span = eligibleMarks.find((candidate) => endAcceptsMark(end, candidate) && !Object.values(ends).includes(candidate.id));
    if (span) ends[end.name] = span.id;
    else if (end.required) return { missingEnd: end };
  }
  return Object.keys(ends).length ? { ends } : { missingEnd: layer.ends[0] };
}

// Returns the first link layer whose ends the marks `from` and `to` can fill.
export const findLinkLayer = (layers, from, to) => [...layers.values()].find((layer) =>
  layer.kind === "link" && Object.keys(chooseEnds(layer, [to, from], 2).ends ?? {}).length === 2);
