// Proposed marks: the parser's suggestions or, in adjudication, each annotator's marks.

import { MAX_LINK_DEPTH, generateMarkId, parseAnswer, getIdentityKey, getPositionKey, findDuplicateLink, applyDefaults, mapEnds } from "./marks.js";

// Identical marks of several annotators become one proposal, with their names in `authors`, which is empty for a
// suggestion.
export function collectProposals(layers, suggestions, others) {
  const proposals = new Map();
  const proposalsByIdentity = new Map();
  for (const [sourceIndex, { name, answer }] of [...others, { answer: suggestions }].entries()) {
    const marks = parseAnswer(answer, layers, `offer ${sourceIndex} `);
    const proposalsByMarkId = new Map();
    for (const mark of marks.values()) {
      const identity = getIdentityKey(mark, marks);
      if (!proposalsByIdentity.has(identity)) proposalsByIdentity.set(identity, { ...mark, identity, position: getPositionKey(mark, marks), authors: [] });
      const proposal = proposalsByIdentity.get(identity);
      if (name !== undefined && !proposal.authors.includes(name)) proposal.authors.push(name);
      proposalsByMarkId.set(mark.id, proposal);
    }
    for (const proposal of proposalsByMarkId.values()) {
      if (!proposals.has(proposal.id)) proposals.set(proposal.id, mapEnds(proposal, (id) => proposalsByMarkId.get(id).id));
    }
  }
  return proposals;
}

// A suggestion is pending until its position is marked; an annotator's mark is pending while its values differ.
// Suggested spans that belong to a link are proposed only with that link.
export function getPendingProposals(proposals, marks, dismissed) {
  if (!proposals.size) return [];
  const existingKeys = new Set([...marks.values()].flatMap((mark) => [getPositionKey(mark, marks), getIdentityKey(mark, marks)]));
  const linkedIds = new Set([...proposals.values()].flatMap((proposal) => Object.values(proposal.ends)));
  return [...proposals.values()].filter((proposal) =>
    !dismissed.includes(proposal.identity) &&
    (proposal.authors.length ? !existingKeys.has(proposal.identity) : !existingKeys.has(proposal.position) && !linkedIds.has(proposal.id)));
}

// Adds `proposal` and its missing ends to a copy of `previousMarks`. An existing mark at the same position takes its
// values, unless `allowDuplicate` is set.
export function addProposedMark(proposal, proposals, previousMarks, allowDuplicate) {
  const marks = new Map(previousMarks);
  const findExistingMark = ({ identity, position }) =>
    [...marks.values()].find((mark) => getIdentityKey(mark, marks) === identity) ??
    [...marks.values()].find((mark) => getPositionKey(mark, marks) === position);
  const insertMark = ({ authors, identity, position, ...mark }, id) => {
    const copy = { ...mark, id: id ?? generateMarkId(marks, mark.layer) };
    marks.set(copy.id, authors.length ? copy : { ...applyDefaults(copy), suggested: true });
    return copy.id;
  };
  const resolveEnds = (mark, depth) => mapEnds(depth ? mark : { ...mark, ends: {} }, (id) =>
    findExistingMark(proposals.get(id))?.id ?? insertMark(resolveEnds(proposals.get(id), depth - 1)));
  const resolvedMark = resolveEnds(proposal, MAX_LINK_DEPTH);
  const isAdditional = allowDuplicate && proposal.layer.kind === "span";
  const replacedMark = proposal.layer.kind === "link" ? findDuplicateLink(resolvedMark, marks) : !isAdditional && findExistingMark(proposal);
  return { marks, id: insertMark(resolvedMark, replacedMark ? replacedMark.id : undefined) };
}
