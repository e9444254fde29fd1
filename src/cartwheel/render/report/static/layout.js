// Where the nodes of a tree go. Nothing recurses, since a tree can be thousands of levels deep.

export const CARD = { width: 128, height: 76, across: 138, down: 130 };

/**
 * Place the nodes that show when only the splits for which `isOpen` holds are open.
 * Sibling branches are pushed together until their outlines meet, so a lopsided tree stays narrow.
 */
export function layOut(root, isOpen) {
  const order = [];
  for (const waiting = [root]; waiting.length; ) {
    const node = waiting.pop();
    order.push(node);
    if (isOpen(node)) waiting.push(node.children[1], node.children[0]);
  }

  const outlines = new Map();
  const reaches = new Map(); // from a split to either child
  for (const node of order.toReversed()) {
    const outline = { left: [0], right: [0] };
    if (isOpen(node)) {
      const [first, second] = node.children.map((child) => outlines.get(child));
      node.children.forEach((child) => outlines.delete(child));
      let reach = 0;
      for (let level = 0; level < Math.min(first.left.length, second.left.length); level++) {
        reach = Math.max(reach, (first.right[level] - second.left[level] + CARD.across) / 2);
      }
      for (let level = 0; level < Math.max(first.left.length, second.left.length); level++) {
        outline.left.push(level < first.left.length ? first.left[level] - reach : second.left[level] + reach);
        outline.right.push(level < second.left.length ? second.right[level] + reach : first.right[level] - reach);
      }
      reaches.set(node, reach);
    }
    outlines.set(node, outline);
  }

  const { left, right } = outlines.get(root);
  const start = CARD.width / 2 - Math.min(...left);
  const places = new Map();
  for (const node of order) {
    const above = places.get(node.above);
    const side = node === node.above?.children[0] ? -1 : 1;
    places.set(node, above ? { x: above.x + side * reaches.get(node.above), y: above.y + CARD.down } : { x: start, y: 0 });
  }
  return {
    places,
    width: start + Math.max(...right) + CARD.width / 2,
    height: (left.length - 1) * CARD.down + CARD.height,
  };
}
