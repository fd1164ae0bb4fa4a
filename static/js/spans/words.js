// Splits text into the units that a selection snaps to. Ranges are [start, end) in code points.

const WORD_SEGMENTER = new Intl.Segmenter(undefined, { granularity: "word" });
const GRAPHEME_SEGMENTER = new Intl.Segmenter(undefined, { granularity: "grapheme" });

const BLANK = /^[\s\p{Cc}\p{Cf}]+$/u;
const PUNCTUATION = /^[\s\p{Cc}\p{Cf}\p{P}]+$/u;
const HYPHEN = /^[-‐‑]$/;
const INITIALS = /(?:\p{L}\.){2,}(?!\p{L})/uy; // U.S., which browsers segment differently
// Before an English clitic (man|'s, they|'re) and after an elided word (dell'|odio, qu'|il), but not in don't or O'Hara.
const CLITIC = /(?=['’](?:s|re|ve|ll|d|m)$)/i;
const ELISION = /(?<=(?:[b-df-hj-np-tv-zç]|qu)['’])(?=[aeiouhyà-æè-ïò-öù-üœ\d])/i;

function* iterateTokens(text) {
  const segments = Array.from(WORD_SEGMENTER.segment(text), ({ segment, index, isWordLike }) => ({ segment, index, isWordLike }));
  for (let index = 0; index < segments.length; index++) {
    let token = segments[index].segment;
    if (segments[index].isWordLike) {
      INITIALS.lastIndex = segments[index].index;
      const initials = INITIALS.exec(text)?.[0] ?? "";
      while (token.length < initials.length) token += segments[++index].segment;
      while (HYPHEN.test(segments[index + 1]?.segment) && segments[index + 2]?.isWordLike) {
        token += segments[++index].segment + segments[++index].segment;
      }
    }
    for (const part of token.split(CLITIC)) yield* part.split(ELISION);
  }
}

function computeRanges(tokens, start, skipPattern) {
  const ranges = [];
  for (const token of tokens) {
    const end = start + [...token].length;
    if (!skipPattern.test(token)) ranges.push([start, end]);
    start = end;
  }
  return ranges;
}

export const getWordRanges = (text, start = 0) => computeRanges(iterateTokens(text), start, PUNCTUATION);

export const getGraphemeRanges = (text, start = 0) =>
  computeRanges(Array.from(GRAPHEME_SEGMENTER.segment(text), ({ segment }) => segment), start, BLANK);

// Binary search: returns the first index below `length` for which the monotonic `predicate` is true, or else `length`.
export function findFirstIndex(length, predicate) {
  let low = 0;
  while (low < length) {
    const middle = (low + length) >> 1;
    if (predicate(middle)) length = middle;
    else low = middle + 1;
  }
  return low;
}
