// Draws spans and links behind a passage. A span is a highlight with a labelled bar below it; a link is an arc above.
// Shapes that would overlap on a line go to separate lanes, and the line height grows to fit them.

import { joinClassNames, createSvgElement, syncChildren } from "./dom.js";

const LANE_HEIGHT_PX = 15;
const MAX_LANES = 6;
const LABEL_CHARACTER_WIDTH_PX = 6.6; // at the font size that spans.css gives labels
const OVERSCAN_PX = 500;
const OVERHANG_PX = 12; // extension into the margin, for an arc that continues on another line

const computeLabelWidth = (label) => (label ? Math.round([...label].length * LABEL_CHARACTER_WIDTH_PX) + 8 : 0);

// Assigns a lane to each of `shapes`, narrowest first, so that nested shapes are nearest to the text. Returns the lane
// count.
function assignLanes(shapes) {
  const lines = new Map();
  let laneCount = 1;
  for (const shape of shapes.toSorted((a, b) => a.right - a.left - (b.right - b.left))) {
    const halfWidth = computeLabelWidth(shape.label) / 2;
    shape.middle = Math.max(halfWidth - OVERHANG_PX, Math.min((shape.left + shape.right) / 2, shape.paragraph.width + OVERHANG_PX - halfWidth));
    const [from, to] = [Math.min(shape.left, shape.middle - halfWidth), Math.max(shape.right, shape.middle + halfWidth)];
    if (!lines.has(shape.line)) lines.set(shape.line, []);
    const positionedShapes = lines.get(shape.line);
    const occupiedLanes = new Set(positionedShapes.filter((other) => other.from <= to + 1 && from <= other.to + 1).map(({ lane }) => lane));
    let lane = 0;
    while (occupiedLanes.has(lane)) lane++;
    positionedShapes.push({ from, to, lane });
    shape.lane = lane % MAX_LANES;
    laneCount = Math.max(laneCount, shape.lane + 1);
  }
  return laneCount;
}

const getBoxes = (passage, ranges) => ranges.flatMap((range) =>
  passage.getParagraphsInRange(range).flatMap((paragraph) => paragraph.getBoxes(range).map((box) => ({ paragraph, ...box }))));

// An arc between two lines is split into two segments, each of which extends to the margin of its line.
function computeArcs(passage, { anchors, label }) {
  const endpointBoxes = anchors.flatMap(({ ranges, name }) => getBoxes(passage, ranges).slice(0, 1).map((box) => ({ ...box, name })));
  return endpointBoxes.slice(1).flatMap((endpointBox) => {
    const text = endpointBoxes.length > 2 ? `${label} ${endpointBox.name}` : label;
    const createSegment = ({ paragraph, line }, from, to, legs) =>
      ({ paragraph, line, left: Math.min(from, to), right: Math.max(from, to), legs, label: text });
    const createLeg = (box, side) => ({ x: Math.round((box.left + box.right) / 2) + 4 * side, arrow: box === endpointBox });
    const [first, second] = [endpointBoxes[0], endpointBox].sort((a, b) => a.paragraph.start - b.paragraph.start || a.line - b.line || a.left - b.left);
    if (first.paragraph === second.paragraph && first.line === second.line) {
      const legs = [createLeg(first, first.left === second.left ? -2 : 1), createLeg(second, first.left === second.left ? 2 : -1)];
      return [createSegment(first, legs[0].x, legs[1].x, legs)];
    }
    return [[first, 1], [second, -1]].map(([box, direction]) => {
      const side = box.paragraph.isRightToLeft ? -direction : direction;
      return createSegment(box, createLeg(box, side).x, side > 0 ? box.paragraph.width + OVERHANG_PX : -OVERHANG_PX, [createLeg(box, side)]);
    });
  });
}

function createLabel({ label, middle }, top) {
  const width = computeLabelWidth(label);
  return label && [
    createSvgElement("rect", { class: "spans-tag", x: middle - width / 2, y: top, width, height: LANE_HEIGHT_PX - 2, rx: 4 }),
    createSvgElement("text", { x: middle, y: top + LANE_HEIGHT_PX - 5 }, label),
  ];
}

const createHighlight = ({ left, right, top, height }, className) =>
  createSvgElement("rect", { class: className, x: left - 2, y: top, width: right - left + 4, height, rx: 4 });

function createSpanElements(shape) {
  const y = shape.top + shape.height + 2 + shape.lane * LANE_HEIGHT_PX;
  return [
    createHighlight(shape, "spans-tint"),
    createSvgElement("path", { d: `M${shape.left} ${y + 1}H${shape.right}` }),
    createLabel(shape, y),
  ];
}

function createArcElements({ left, right, top, lane, legs, label, middle }) {
  const y = top - (lane + 1) * LANE_HEIGHT_PX;
  const cornerRadius = Math.min(8, (right - left) / 2);
  const hasLegAt = (x) => legs.some((leg) => leg.x === x);
  const from = hasLegAt(left) ? `M${left} ${top}V${y + cornerRadius}Q${left} ${y} ${left + cornerRadius} ${y}` : `M${left} ${y}`;
  const to = hasLegAt(right) ? `H${right - cornerRadius}Q${right} ${y} ${right} ${y + cornerRadius}V${top}` : `H${right}`;
  const arrows = legs.filter((leg) => leg.arrow).map(({ x }) => `M${x - 3} ${top - 4}L${x} ${top}L${x + 3} ${top - 4}`);
  return [createSvgElement("path", { d: from + to + arrows.join("") }), createLabel({ label, middle }, y - LANE_HEIGHT_PX / 2 + 1)];
}

function createShapeElement(shape) {
  if (!shape.id) return createHighlight(shape, "spans-cursor");
  return createSvgElement("g", { class: shape.className, "data-mark": shape.id }, shape.legs ? createArcElements(shape) : createSpanElements(shape));
}

function computeShapes(passage, { id, colorClass, states, ranges, anchors, label }) {
  const className = joinClassNames(colorClass, ...states);
  const shapes = anchors ? computeArcs(passage, { anchors, label }) : getBoxes(passage, ranges);
  return shapes.map((shape) => Object.assign(shape, { id, className, label: shape.label ?? label }));
}

// Returns draw(figures, selection). A figure is {id, label, tone, states} with `ranges` or with `anchors`.
export function createDrawing(passage, hasLinks) {
  const pane = passage.element;
  let shapes = new Map(); // by paragraph
  let paintedParagraphs = [];

  // Only lines within OVERSCAN_PX of the visible pane get elements, so the cost barely depends on the text length.
  function paintVisibleShapes() {
    const top = pane.scrollTop - OVERSCAN_PX;
    const bottom = pane.scrollTop + pane.clientHeight + OVERSCAN_PX;
    const visibleShapesByParagraph = new Map(paintedParagraphs.map((paragraph) => [paragraph, []]));
    for (const [paragraph, paragraphShapes] of shapes) {
      const offset = paragraph.element.offsetTop;
      const visibleShapes = paragraphShapes.filter(({ line }) => offset + paragraph.getTextTop(line) > top && offset + paragraph.getTextTop(line) < bottom);
      if (visibleShapes.length) visibleShapesByParagraph.set(paragraph, visibleShapes);
    }
    for (const [paragraph, visibleShapes] of visibleShapesByParagraph) {
      // Outer arcs go first, so that their legs pass behind the labels of inner ones.
      const positionedShapes = visibleShapes.sort((a, b) => (b.lane ?? -1) - (a.lane ?? -1))
        .map((shape) => ({ ...shape, paragraph: undefined, top: paragraph.getTextTop(shape.line), height: paragraph.textHeight }));
      syncChildren(paragraph.canvas, positionedShapes, createShapeElement);
    }
    paintedParagraphs = [...visibleShapesByParagraph.keys()].filter((paragraph) => visibleShapesByParagraph.get(paragraph).length);
  }

  pane.addEventListener("scroll", paintVisibleShapes);
  for (const paragraph of passage.paragraphs) paragraph.reserveLineSpacing(hasLinks ? LANE_HEIGHT_PX + 9 : 5, LANE_HEIGHT_PX + 2);
  return (figures, selection) => {
    const allShapes = [...figures.flatMap((figure) => computeShapes(passage, figure)), ...getBoxes(passage, selection ? [selection] : [])];
    shapes = Map.groupBy(allShapes, ({ paragraph }) => paragraph);
    for (const [paragraph, paragraphShapes] of shapes) {
      const arcs = paragraphShapes.filter((shape) => shape.legs);
      const laneCount = assignLanes(paragraphShapes.filter((shape) => shape.id && !shape.legs));
      paragraph.reserveLineSpacing(arcs.length ? assignLanes(arcs) * LANE_HEIGHT_PX + 9 : 0, laneCount * LANE_HEIGHT_PX + 2);
    }
    paintVisibleShapes();
  };
}
