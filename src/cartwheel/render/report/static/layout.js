// Where the nodes of a tree go. Nothing recurses, since a tree can be thousands of levels deep.

export const LEVEL = 66; // from one level to the next
export const QUESTION_HEIGHT = 24;
export const CARD_HEIGHT = 58; // at most
const GAP = 8;

/**
 * Place the nodes that show when only the splits for which `isOpen` holds are open.
 * Sibling branches are pushed together until their outlines meet, so a lopsided tree stays narrow.
 */
export function layOut(root, isOpen, widthOf) {
  const order = [];
  for (const waiting = [root]; waiting.length; ) {
    const node = waiting.pop();
    order.push(node);
    if (isOpen(node)) waiting.push(node.children[1], node.children[0]);
  }

  const outlines = new Map(); // how far a branch reaches to either side, level by level
  const spreads = new Map(); // from a split to either child
  for (const node of order.toReversed()) {
    const half = (widthOf(node, isOpen(node)) + GAP) / 2;
    const outline = { left: [-half], right: [half] };
    outlines.set(node, outline);
    if (!isOpen(node)) {
      outline.left.push(-half); // a card hangs down among the next level's branches
      outline.right.push(half);
      continue;
    }
    const [first, second] = node.children.map((child) => outlines.get(child));
    node.children.forEach((child) => outlines.delete(child));
    let spread = 0;
    for (let level = 0; level < Math.min(first.left.length, second.left.length); level++) {
      spread = Math.max(spread, (first.right[level] - second.left[level]) / 2);
    }
    for (let level = 0; level < Math.max(first.left.length, second.left.length); level++) {
      outline.left.push(level < first.left.length ? first.left[level] - spread : second.left[level] + spread);
      outline.right.push(level < second.left.length ? second.right[level] + spread : first.right[level] - spread);
    }
    spreads.set(node, spread);
  }

  const { left, right } = outlines.get(root);
  const start = -left.reduce((a, b) => Math.min(a, b));
  const positions = new Map();
  for (const node of order) {
    const above = positions.get(node.above);
    const side = node === node.above?.children[0] ? -1 : 1;
    positions.set(node, above ? { x: above.x + side * spreads.get(node.above), y: above.y + LEVEL } : { x: start, y: 0 });
  }
  return { positions, width: start + right.reduce((a, b) => Math.max(a, b)), height: (left.length - 2) * LEVEL + CARD_HEIGHT };
}
