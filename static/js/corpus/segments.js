// A split as the editor sees it: the sentence's words, each with the number of its clause, or 0 for none.
// Offsets count code points, as the server's do.

const WORD = /[\p{L}\p{N}\p{M}]+(?:['’.-][\p{L}\p{N}\p{M}]+)*/uy;
const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]/u;
const graphemeSegmenter = new Intl.Segmenter();

// Words are also split at each clause range's start and end, so that any split can be displayed.
export function splitIntoWords(text, clauses) {
  const boundaries = new Set(clauses.flat(2));
  const words = [];
  let offset = 0;
  let wordEnd = 0;
  for (const { segment, index } of graphemeSegmenter.segment(text)) {
    const start = offset;
    offset += [...segment].length;
    const lastWord = words.at(-1);
    if (!segment.trim()) {
      if (lastWord) lastWord.spaced = true;
    } else if (index < wordEnd && !boundaries.has(start) && !UNSPACED_SCRIPT.test(segment)) {
      lastWord.text += segment;
      lastWord.end = offset;
    } else {
      if (index >= wordEnd) {
        WORD.lastIndex = index;
        wordEnd = WORD.test(text) ? WORD.lastIndex : 0;
      }
      words.push({ text: segment, start, end: offset, spaced: false });
    }
  }
  return words;
}

const getClauseLength = (clause) => clause.reduce((sum, [start, end]) => sum + end - start, 0);

// Where custom clauses are nested, a word belongs to the innermost.
export function getClauseNumbers(words, clauses) {
  if (!clauses.length) return words.map(() => 1);
  const innermostFirst = clauses.map((clause, index) => [clause, index + 1]).sort(([a], [b]) => getClauseLength(a) - getClauseLength(b));
  const containsWord = (clause, word) => clause.some(([start, end]) => start <= word.start && word.start < end);
  return renumberClauses(words.map((word) => innermostFirst.find(([clause]) => containsWord(clause, word))?.[1] ?? 0));
}

export function hasOverlap(clauses) {
  const ranges = clauses.flat().sort(([a], [b]) => a - b);
  return ranges.some(([start], index) => index > 0 && start < ranges[index - 1][1]);
}

// Returns the runs of consecutive words with the same clause number, as {first, last, number}.
export function getSegments(numbers) {
  const segments = [];
  numbers.forEach((number, index) => {
    if (segments.at(-1)?.number === number) segments.at(-1).last = index;
    else segments.push({ first: index, last: index, number });
  });
  return segments;
}

export function buildClauses(words, numbers) {
  const clauses = [];
  for (const { first, last, number } of getSegments(numbers)) {
    if (number) (clauses[number - 1] ??= []).push([words[first].start, words[last].end]);
  }
  return clauses;
}

function renumberClauses(numbers) {
  const order = [...new Set([0, ...numbers])];
  return numbers.map((number) => order.indexOf(number));
}

const findSegment = (numbers, index) => getSegments(numbers).find((segment) => index <= segment.last);

export function assignSegment(numbers, index, number) {
  const { first, last } = findSegment(numbers, index);
  return renumberClauses([...numbers].fill(number, first, last + 1));
}

// Starts a new clause at word `index` or, if a segment already starts there, merges it with the previous one.
export function toggleBoundary(numbers, index) {
  const { first, last } = findSegment(numbers, index);
  if (index === 0) return numbers;
  return renumberClauses([...numbers].fill(index === first ? numbers[index - 1] : Math.max(...numbers) + 1, index, last + 1));
}
